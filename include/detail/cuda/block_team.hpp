// The team (see lanes/team.hpp) in which a block of threads shares the work on one large matrix, and its launch.
#pragma once

#include <cstdint>
#include <limits>

#include "../lanes/team.hpp"
#include "launch.hpp"
#include "strided.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

struct block_team {
    static constexpr int size = 256;

    /// This thread's position in the block.
    int member;
    /// Shared memory, with a number for each member.
    double* board;

    REAM_INLINE static void wait() {
#if defined(__CUDA_ARCH__)
        __syncthreads();
#elif defined(REAM_BLOCK_BARRIER)
        REAM_BLOCK_BARRIER();
#endif
    }

    template <class Function>
    REAM_INLINE void each(index count, Function f) const {
        wait();
        for (index i = member; i < count; i += size) f(i);
        wait();
    }
    template <class Function>
    REAM_INLINE void each(index rows, index cols, Function f) const {
        each(rows * cols, [&](index flat) { f(flat / cols, flat % cols); });
    }
    template <class Function>
    REAM_INLINE void each_below(index rows, index diagonals, Function f) const {
        each(rows, rows, [&](index i, index j) {
            if (j < i + diagonals) f(i, j);
        });
    }

    [[nodiscard]] REAM_INLINE bool all_agree(bool own) const { return largest(own ? 0.0 : 1.0) == 0; }
    /// The largest `own` of all members, or NaN if any of them is NaN.
    template <class R>
    [[nodiscard]] REAM_INLINE R largest(R own) const {
        return static_cast<R>(fold(own, [](double a, double b) { return b != b ? b : lanes::larger(a, b); }));
    }
    template <class R>
    [[nodiscard]] REAM_INLINE R total(R own) const {
        return static_cast<R>(fold(own, [](double a, double b) { return a + b; }));
    }

private:
    /// Combines `own` over all members, in two rounds of 16. The order is fixed, so every member gets the same bits.
    template <class Function>
    [[nodiscard]] REAM_INLINE double fold(double own, Function f) const {
        constexpr int root = 16;
        static_assert(root * root == size);
        wait();
        board[member] = own;
        wait();
        for (int k = member + root; member < root && k < size; k += root) board[member] = f(board[member], board[k]);
        wait();
        double all = board[0];
        for (int k = 1; k < root; ++k) all = f(all, board[k]);
        return all;
    }
};

#ifdef __CUDACC__
template <class Body>
__global__ void __launch_bounds__(block_team::size) team_kernel(const __grid_constant__ Body body) {
    __shared__ double board[block_team::size];
    body(index{blockIdx.x}, block_team{static_cast<int>(threadIdx.x), board});
}
#endif

/// Runs `body(i, team)` in every thread of a block, for each i below `blocks`.
template <class Body>
void launch_teams(cudaStream_t stream, index blocks, const Body& body) {
    static_assert(std::is_trivially_copyable_v<Body>, "a kernel gets a copy of bytes");
    if (blocks > std::numeric_limits<int>::max()) fail_call("a launch", "it has too many blocks");
#ifdef __CUDACC__
    void* arguments[] = {const_cast<Body*>(&body)};
    check(cudaLaunchKernel(team_kernel<Body>, dim3(static_cast<unsigned>(blocks)), dim3(block_team::size), arguments, 0,
                           stream),
          "a launch");
#else
    check(REAM_LAUNCH_TEAMS<block_team>(stream, blocks, body), "a launch");
#endif
}

}  // namespace ream::inline REAM_TARGET::detail::cuda
