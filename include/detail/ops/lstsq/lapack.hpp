// Reveals the rank of a large least-squares problem with LAPACK. The inverse from trtri usually proves that the rank is
// full. Only if it does not are the singular values computed, by gesvd.
#pragma once

#include "../../host/fortran.hpp"
#include "op.hpp"

#ifdef REAM_HAS_LAPACK

namespace ream::inline REAM_TARGET::detail::host {
namespace lapack {
REAM_FORTRAN_ROUTINE(invert_triangle, strtri, dtrtri, ctrtri, ztrtri)
REAM_FORTRAN_ROUTINE(svd_of_triangle, sgesvd, dgesvd, cgesvd, zgesvd)
}  // namespace lapack

template <class T>
struct library<reveal_rank_op<T>> {
    using V = lanes::lane<T, 1>;
    static constexpr const char* routine = "trtri and gesvd, where needed";

    static bool accepts(const reveal_rank_op<T>& /*op*/, const lanes::matrix_layout* m) {
        const lanes::matrix_layout& r = m[reveal_rank_op<T>::r];
        return r.rows >= 32 && lapack::fits(r);
    }

    static int run(const reveal_rank_op<T>& op, const lanes::frame<V>& m) {
        return static_cast<int>(op.template run_with<library>(m));
    }

    static void invert_triangle(lanes::matrix<V> u) {
        const int k = static_cast<int>(u.rows);
        if (is_real<T> && k < 256) return lanes::own_rank_routines::invert_triangle(u);
        int info = 0;
        lapack::invert_triangle<T>('U', 'N', k, u.data, k, &info);
        if (info != 0) u.set(0, 0, lanes::poison<V>());
    }

    static bool decompose(lanes::matrix<V> u, lanes::matrix<V> values, lanes::matrix<V> right, real_t<T> /*norm*/,
                          real_t<T> /*floor*/) {
        const int k = static_cast<int>(u.rows), room = 68 * k;
        T* const work = lapack::workspace<T>(0, room);
        auto* const s = lapack::workspace<real_t<T>>(1, 6 * std::int64_t{k});
        int info = 0;
        // gesvd writes the transposed right vectors in column-major order, so row-major `right` reads as the vectors.
        if constexpr (is_complex<T>) {
            lapack::svd_of_triangle<T>('O', 'A', k, k, u.data, k, s, u.data, k, right.data, k, work, room, s + k,
                                       &info);
        } else {
            lapack::svd_of_triangle<T>('O', 'A', k, k, u.data, k, s, u.data, k, right.data, k, work, room, &info);
        }
        for (int i = 0; i < k; ++i) values.set(i, 0, V(s[i]));
        return info == 0;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host

#endif
