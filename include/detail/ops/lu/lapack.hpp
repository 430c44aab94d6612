// The LU factorisation of large matrices, by LAPACK's getrf.
#pragma once

#include "../../host/fortran.hpp"
#include "op.hpp"

#ifdef REAM_HAS_LAPACK

namespace ream::inline REAM_TARGET::detail::host {
namespace lapack {
REAM_FORTRAN_ROUTINE(getrf, sgetrf, dgetrf, cgetrf, zgetrf)
}

template <class T>
struct library<lu_factor_op<T>> {
    using slot = typename lu_factor_op<T>::slot;
    using V = lanes::lane<T, 1>;
    static constexpr const char* routine = "getrf";

    /// LAPACK has no LU without pivoting. The threshold for real matrices is high, because ream's real kernel is
    /// blocked too, and needs no column-major copy.
    static bool accepts(const lu_factor_op<T>& op, const lanes::matrix_layout* m) {
        return op.pivoting && std::min(m[slot::a].rows, m[slot::a].cols) >= (is_real<T> ? 200 : 24) &&
               lapack::fits(m[slot::a]);
    }

    static auto run(const lu_factor_op<T>& op, const lanes::frame<V>& m) {
        if (!lanes::all_finite(m[slot::a])) return op.judge(m, lanes::as_lane<V>(status_not_finite));
        const lapack::dense<T> f(0, m[slot::a]);
        const auto pivots = op.pivots_in(m);
        int* swaps = lapack::workspace<int>(1, pivots.rows);
        int info = 0;
        lapack::getrf<T>(f.rows, f.cols, f.data, f.leading, swaps, &info);
        // Some builds of LAPACK mishandle a subnormal pivot, whose reciprocal overflows.
        for (lanes::index k = 0; k < pivots.rows; ++k) {
            const auto size = lanes::largest_part(f.view()(k, k));
            if (size > 0 && size < lanes::smallest_normal<V>) return op(m);
        }
        if (!lanes::all_finite(f.view().transposed())) return op(m);
        lapack::dense<T>::copy(f.view(), m[slot::lu]);
        for (lanes::index k = 0; k < pivots.rows; ++k) pivots.set(k, 0, swaps[k] - 1);
        return op.judge(m, lanes::pivot_status(m[slot::lu]));
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host

#endif
