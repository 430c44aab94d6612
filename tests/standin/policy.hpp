// A Thrust policy that launches on the stand-in. Include it before any header of the CUDA back end.
#pragma once

#include <driver_types.h>
#include <thrust/for_each.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "call.hpp"
#include "cub.hpp"

#define REAM_THRUST_POLICY(stream) ::standin::policy(stream)
#define REAM_LAUNCH_TEAMS ::standin::launch_teams
#define REAM_BLOCK_BARRIER ::standin::barrier
#define REAM_NVRTC_SYMBOL ::standin::nvrtc_symbol

namespace standin {

/// As `dlsym` on NVRTC.
void* nvrtc_symbol(const char* name);

/// Calls `body` on a copy of the arguments' bytes, with device memory open. Throws thrust::system_error where a real
/// launch would.
void launch(cudaStream_t stream, std::int64_t threads, void (*body)(const void*), const void* arguments,
            std::size_t bytes);

/// Calls `body(arguments, block, thread)` likewise, in threads that may meet at a `barrier`.
cudaError_t launch_blocks(cudaStream_t stream, unsigned blocks, unsigned threads,
                          void (*body)(const void*, unsigned, unsigned), const void* arguments, std::size_t bytes);
void barrier();

template <class Team, class Body>
cudaError_t launch_teams(cudaStream_t stream, std::int64_t blocks, const Body& body) {
    const auto run = [](const void* bytes, unsigned block, unsigned thread) {
        static double board[Team::size];
        (*static_cast<const Body*>(bytes))(block, Team{static_cast<int>(thread), board});
    };
    return launch_blocks(stream, static_cast<unsigned>(blocks), Team::size, run, &body, sizeof body);
}

/// A digest of the matrices of one item of a launch that has a thread per matrix.
template <class Operands>
std::uint64_t digest_of_item(const Operands& operands, std::int64_t item) {
    char* at[std::extent_v<decltype(operands.layouts)>];
    operands.locate(item, at);
    std::uint64_t digest = 0;
    for (int k = 0; k < operands.count; ++k) {
        const auto& m = operands.layouts[k];
        for (std::int64_t e = 0; e < m.rows * m.cols; ++e) {
            digest =
                31 * digest + static_cast<unsigned char>(at[k][e / m.cols * m.row_stride + e % m.cols * m.col_stride]);
        }
    }
    return digest;
}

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
            // Threads that take turns would get away with scribbling on each other's workspaces.
            if constexpr (requires { given.f.operands.layouts; }) {
                if (i == 0 && given.n > 1) {
                    const std::uint64_t before = digest_of_item(given.f.operands, 1);
                    given.f(0);
                    return require(digest_of_item(given.f.operands, 1) == before, "a thread",
                                   "wrote to its neighbour's matrix");
                }
            }
            std::conditional_t<std::is_invocable_v<const Functor&, Size>, const Functor&, Functor> thread = given.f;
            thread(*(given.first + i));
        }
    };
    const arguments given{first, n, f};
    launch(on.stream, static_cast<std::int64_t>(n), run, &given, sizeof given);
    return first + n;
}

}  // namespace standin
