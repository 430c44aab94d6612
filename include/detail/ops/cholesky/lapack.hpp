// The Cholesky factorisation of large matrices, by LAPACK's potrf.
#pragma once

#include "../../host/fortran.hpp"
#include "op.hpp"

#ifdef REAM_HAS_LAPACK

namespace ream::inline REAM_TARGET::detail::host {
namespace lapack {
REAM_FORTRAN_ROUTINE(potrf, spotrf, dpotrf, cpotrf, zpotrf)
}

template <class T>
struct library<cholesky_op<T>> {
    using slot = typename cholesky_op<T>::slot;
    using V = lanes::lane<T, 1>;
    static constexpr const char* routine = "potrf";

    static bool accepts(const cholesky_op<T>& /*op*/, const lanes::matrix_layout* m) {
        return m[slot::a].rows >= 32 && lapack::fits(m[slot::a]);
    }

    static int run(const cholesky_op<T>& /*op*/, const lanes::frame<V>& m) {
        const auto a = m[slot::a], l = m[slot::l];
        int status = status_not_finite;
        if (lanes::hermitian_is_finite(a)) {
            // A row-major lower triangle is a column-major upper one, and needs no conjugation.
            lanes::copy(a, l);
            for (lanes::index i = 0; i < l.rows; ++i) l.set(i, i, V(lanes::real(l(i, i))));
            lapack::potrf<T>('U', static_cast<int>(l.rows), l.data, static_cast<int>(l.rows), &status);
            lanes::clear_above(l);
            // Some builds of LAPACK accept a pivot that overflow has made NaN.
            for (int i = 0; i < l.rows && status == 0; ++i) status = lanes::real(l(i, i)) > 0 ? 0 : i + 1;
        }
        if (status != 0) lanes::fill(l, lanes::poison<V>());
        return status;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host

#endif
