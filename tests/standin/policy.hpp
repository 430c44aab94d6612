// A Thrust policy that launches on the stand-in. Include it before any header of the CUDA back end.
#pragma once

#include <driver_types.h>
#include <thrust/for_each.h>

#include <cstdint>
#include <type_traits>

#define REAM_THRUST_POLICY(stream) ::standin::policy(stream)

namespace standin {

/// Calls `body(closure)` with device memory open. Throws thrust::system_error where a real launch would.
void launch(cudaStream_t stream, std::int64_t threads, void (*body)(void*), void* closure);

/// Belongs to no Thrust system, so an algorithm with no overload here cannot fall back to the host unnoticed.
struct policy : thrust::execution_policy<policy> {
    explicit policy(cudaStream_t on) : stream(on) {}
    cudaStream_t stream;
};

/// Runs the indices backwards, each on its own copy of `f`, to expose threads that rely on one another.
template <class Iterator, class Size, class Functor>
Iterator for_each_n(policy& on, Iterator first, Size n, Functor f) {
    static_assert(std::is_trivially_destructible_v<Functor>, "a kernel gets a copy of bytes, so it can own nothing");
    static_assert(sizeof(Functor) <= 32764, "a kernel's arguments must fit in 32764 bytes");
    auto threads = [&] {
        for (Size i = n; i-- > 0;) {
            Functor thread = f;
            thread(*(first + i));
        }
    };
    const auto run = [](void* closure) { (*static_cast<decltype(threads)*>(closure))(); };
    launch(on.stream, static_cast<std::int64_t>(n), run, &threads);
    return first + n;
}

}  // namespace standin
