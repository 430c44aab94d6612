// Large triangular systems, on trsm.
#pragma once

#include "../../host/fortran.hpp"
#include "op.hpp"

#ifdef REAM_HAS_LAPACK

namespace ream::inline REAM_TARGET::detail::host {
namespace lapack {
REAM_FORTRAN_ROUTINE(trsm, strsm, dtrsm, ctrsm, ztrsm)
}

template <class T>
struct library<solve_triangular_op<T>> {
    using slot = typename solve_triangular_op<T>::slot;
    using V = lanes::lane<T, 1>;
    static constexpr const char* routine = "trsm";

    /// With one right-hand side, trsm spends longer packing the triangle than the kernel does solving.
    static bool accepts(const solve_triangular_op<T>& /*op*/, const lanes::matrix_layout* m) {
        return m[slot::b].cols > 1 && m[slot::t].rows * m[slot::b].cols >= 256 && lapack::fits(m[slot::t]) &&
               lapack::fits(m[slot::b]);
    }

    static auto run(const solve_triangular_op<T>& op, const lanes::frame<V>& m) {
        const auto t = m[slot::t], x = m[slot::x];
        const auto [part, unit] = op.triangle;
        // trsm multiplies by reciprocals, which overflow for a subnormal pivot.
        for (lanes::index i = 0; i < t.rows && !unit; ++i) {
            if (lanes::largest_part(t(i, i)) < lanes::smallest_normal<V>) return op(m);
        }
        const auto status = lanes::triangle_status(t, part, unit);
        if (status != 0) {
            lanes::fill(x, lanes::poison<V>());
            return status;
        }
        // The row-major X is the column-major Xᵀ = Bᵀ T⁻ᵀ.
        lanes::copy(m[slot::b], x);
        const lapack::strided<T> tt(0, t.transposed());
        const bool stored_upper = (part == lanes::part::lower) == (tt.transposition == 'N');
        const int cols = static_cast<int>(x.cols);
        lapack::trsm<T>('R', stored_upper ? 'U' : 'L', tt.transposition, unit ? 'U' : 'N', cols,
                        static_cast<int>(x.rows), T(1), tt.data, tt.leading, x.data, cols);
        return status;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host

#endif
