// Unpacks LU factors, a thread per element, and runs the small steps of their adjoint.
#pragma once

#include "../ops/lu.hpp"
#include "../ops/lu/backward_op.hpp"
#include "per_matrix.hpp"
#include "../ops/row_swaps/cuda.hpp"
#include "staging.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class T>
struct lowering<lu_unpack_op<T>> {
    static void run(const lu_unpack_op<T>& /*op*/, job& j) {
        const auto packed_factors = input<T>(j, 0);
        j.launch(j.items(), swap_status_thread<T>{input<std::int64_t>(j, 1), packed_factors.rows, statuses(j)});
        copy_out(j, packed_factors, output<T>(j, 0), reading::unit_lower);
        copy_out(j, packed_factors, output<T>(j, 1), reading::upper);
    }
};

template <class T>
struct lowering<reverse_elimination_op<T>> : thread_per_matrix {};

template <class T>
struct lowering<pivot_guard_op<T>> : thread_per_matrix {};

}  // namespace ream::inline REAM_TARGET::detail::cuda
