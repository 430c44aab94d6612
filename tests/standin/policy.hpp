// A Thrust policy that launches on the stand-in. Include it before any header of the CUDA back end.
#pragma once

#include <driver_types.h>
#include <thrust/for_each.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#define REAM_THRUST_POLICY(stream) ::standin::policy(stream)

namespace standin {

/// Calls `body` on a copy of the arguments' bytes, with device memory open. Throws thrust::system_error where a real
/// launch would.
void launch(cudaStream_t stream, std::int64_t threads, void (*body)(const void*), const void* arguments,
            std::size_t bytes);

/// Belongs to no Thrust system, so an algorithm with no overload here cannot fall back to the host unnoticed.
struct policy : thrust::execution_policy<policy> {
    explicit policy(cudaStream_t on) : stream(on) {}
    cudaStream_t stream;
};

/// Runs the indices backwards, each on its own copy of an `f` that can change, to expose threads that rely on one
/// another.
template <class Iterator, class Size, class Functor>
Iterator for_each_n(policy& on, Iterator first, Size n, Functor f) {
    static_assert(std::is_trivially_destructible_v<Functor>, "a kernel gets a copy of bytes, so it can own nothing");
    static_assert(sizeof(Functor) <= 32764, "a kernel's arguments must fit in 32764 bytes");
    struct arguments {
        Iterator first;
        Size n;
        Functor f;
    };
    const auto run = [](const void* bytes) {
        const auto& given = *static_cast<const arguments*>(bytes);
        for (Size i = given.n; i-- > 0;) {
            std::conditional_t<std::is_invocable_v<const Functor&, Size>, const Functor&, Functor> thread = given.f;
            thread(*(given.first + i));
        }
    };
    const arguments given{first, n, f};
    launch(on.stream, static_cast<std::int64_t>(n), run, &given, sizeof given);
    return first + n;
}

}  // namespace standin
