// The rank of a large least-squares problem: trtri shows that it is full, and only failing that does gesvd count.
#pragma once

#include "op.hpp"
#include "../../host/fortran.hpp"

#ifdef REAM_HAS_LAPACK

namespace ream::inline REAM_TARGET::detail::host {
namespace lapack {
REAM_FORTRAN_ROUTINE(invert_triangle, strtri, dtrtri, ctrtri, ztrtri)
REAM_FORTRAN_ROUTINE(svd_of_triangle, sgesvd, dgesvd, cgesvd, zgesvd)
}  // namespace lapack

template <class T>
struct library<reveal_rank_op<T>> {
    using V = lanes::lane<T, 1>;
    static constexpr const char* routine = "trtri";

    static bool accepts(const reveal_rank_op<T>& /*op*/, const lanes::matrix_layout* m) {
        return m[1].rows >= 32 && lapack::fits(m[1]);
    }

    static int run(const reveal_rank_op<T>& op, const lanes::frame<V>& m) {
        return static_cast<int>(lanes::reveal_rank<library>(m, op.wide, op.rcond));
    }

    static void invert_triangle(lanes::matrix<V> u) {
        const int k = static_cast<int>(u.rows);
        int info = 0;
        lapack::invert_triangle<T>('U', 'N', k, u.data, k, &info);
        if (info != 0) u.set(0, 0, lanes::poison<V>());
    }

    static bool decompose(lanes::matrix<V> u, lanes::matrix<V> values, lanes::matrix<V> v, real_t<T> /*floor*/) {
        const int k = static_cast<int>(u.rows), room = 68 * k;
        T* const work = lapack::workspace<T>(0, room);
        auto* const s = lapack::workspace<real_t<T>>(1, 6 * std::int64_t{k});
        int info = 0;
        // Column-major Vᴴ is the conjugate of row-major V.
        if constexpr (is_complex<T>) {
            lapack::svd_of_triangle<T>('O', 'A', k, k, u.data, k, s, u.data, k, v.data, k, work, room, s + k, &info);
        } else {
            lapack::svd_of_triangle<T>('O', 'A', k, k, u.data, k, s, u.data, k, v.data, k, work, room, &info);
        }
        for (int i = 0; i < k; ++i) {
            values.set(i, 0, V(s[i]));
            for (int j = 0; j < k; ++j) v.set(i, j, lanes::conj(v(i, j)));
        }
        return info == 0;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host

#endif
