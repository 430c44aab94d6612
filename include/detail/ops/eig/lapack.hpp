// The general eigenproblem for large matrices, by LAPACK's geev.
#pragma once

#include "../schur/hseqr_lapack.hpp"
#include "op.hpp"

#ifdef REAM_HAS_LAPACK

namespace ream::inline REAM_TARGET::detail::host {
namespace lapack {
REAM_FORTRAN_ROUTINE(geev, sgeev, dgeev, cgeev, zgeev)
}

template <class T>
struct library<eig_op<T>> {
    using op = eig_op<T>;
    using V = lanes::lane<T, 1>;
    using R = real_t<T>;
    static constexpr const char* routine = "geev";

    static bool accepts(const eig_op<T>& /*op*/, const lanes::matrix_layout* m) {
        return lapack::suits_hseqr<T>(m[op::a]);
    }

    static int run(const eig_op<T>& options, const lanes::frame<V>& m) {
        const auto pairs = op::pairs_in(m);
        if (!lanes::all_finite(m[op::a])) return pairs.finish(status_not_finite);
        const lapack::dense<T> a(0, m[op::a]), vectors(1, m[op::a].rows, options.values_only ? 1 : m[op::a].rows);
        const char job = options.values_only ? 'N' : 'V';
        const int n = a.rows;
        R* reals = lapack::workspace<R>(2, 2 * std::int64_t{n});
        int unconverged = 0;
        const auto geev = [&](T* work, int size) {
            if constexpr (is_complex<T>) {
                lapack::geev<T>('N', job, n, a.data, n, pairs.values.data, vectors.data, 1, vectors.data, n, work, size,
                                reals, &unconverged);
            } else {
                lapack::geev<T>('N', job, n, a.data, n, reals, reals + n, vectors.data, 1, vectors.data, n, work, size,
                                &unconverged);
            }
        };
        T best_size{};
        geev(&best_size, -1);
        const int size = std::max(static_cast<int>(std::real(best_size)), 4 * n);
        geev(lapack::workspace<T>(3, size), size);
        if (unconverged != 0) return pairs.finish(status_not_converged);
        for (int j = 0; j < n; ++j) {
            if constexpr (!is_complex<T>) pairs.values.set(j, 0, {reals[j], reals[n + j]});
            pairs.unpack_column(vectors.view(), j);
        }
        return pairs.finish(0);
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host

#endif
