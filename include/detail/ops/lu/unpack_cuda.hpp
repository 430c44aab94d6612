// The CUDA lowering that unpacks LU factors, with a thread for each element.
#pragma once

#include "../../cuda/staging.hpp"
#include "../row_swaps/cuda.hpp"
#include "unpack_op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class T>
struct lowering<lu_unpack_op<T>> {
    using slot = typename lu_unpack_op<T>::slot;

    static void run(const lu_unpack_op<T>& /*op*/, job& j) {
        const auto packed_factors = operand<T>(j, slot::lu);
        j.launch(j.items(),
                 swap_status_thread<T>{operand<std::int64_t>(j, slot::pivots), packed_factors.rows, statuses(j)});
        copy_out(j, packed_factors, operand<T>(j, slot::l), reading::unit_lower);
        copy_out(j, packed_factors, operand<T>(j, slot::u), reading::upper);
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
