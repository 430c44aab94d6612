// Hermitian eigenproblems for large matrices, by LAPACK's syevd and heevd.
#pragma once

#include "../../host/fortran.hpp"
#include "op.hpp"

#ifdef REAM_HAS_LAPACK

namespace ream::inline REAM_TARGET::detail::host {
namespace lapack {

REAM_FORTRAN_ROUTINE(heevd, ssyevd, dsyevd, cheevd, zheevd)

/// Whether the size of the workspace, a little over 2 n² entries, fits in a 32-bit integer.
[[nodiscard]] inline bool heevd_fits(const lanes::matrix_layout& a) noexcept { return a.rows <= 32000; }

/// Does the work of `lanes::hermitian_eigenpairs`, and falls back on it if the matrix is not finite or LAPACK fails.
template <class T>
[[nodiscard]] int eigenpairs_of(const lanes::hermitian_operands<lanes::lane<T, 1>>& m, bool vectors) {
    using R = real_t<T>;
    const auto a = m.work;
    const auto w = m.values;
    const R scale = lanes::copy_hermitian_scaled(m.a, a);
    int info = status_not_finite;
    if (lanes::is_finite(scale)) {
        // The documented minimum, and room for blocks of 64 columns.
        const int n = static_cast<int>(a.rows), count = (vectors ? 2 * n * n : 0) + 70 * n + 1, integers = 5 * n + 3;
        T* const work = workspace<T>(0, count);
        int* const integer_work = workspace<int>(1, integers);
        // A row-major lower triangle is the column-major upper one of Aᵀ, whose eigenvectors read back as Vᴴ.
        const char job = vectors ? 'V' : 'N';
        if constexpr (is_complex<T>) {
            heevd<T>(job, 'U', n, a.data, n, w.data, work, count, workspace<R>(2, count), count, integer_work, integers,
                     &info);
        } else {
            heevd<T>(job, 'U', n, a.data, n, w.data, work, count, integer_work, integers, &info);
        }
    }
    if (info != 0) return static_cast<int>(lanes::hermitian_eigenpairs(m, vectors));
    for (lanes::index i = 0; i < w.rows; ++i) w.set(i, 0, w(i, 0) * scale);
    return 0;
}

}  // namespace lapack

template <class T>
struct library<eigh_op<T>> {
    using op = eigh_op<T>;
    static constexpr const char* routine = is_complex<T> ? "heevd" : "syevd";

    // Against OpenBLAS, ream's kernel takes 0.75 of the time at n = 32, and 1.1 to 1.4 times as long at 48.
    static bool accepts(const eigh_op<T>& /*op*/, const lanes::matrix_layout* m) {
        return m[op::a].rows >= 44 && lapack::heevd_fits(m[op::a]);
    }

    static int run(const eigh_op<T>& /*op*/, const lanes::frame<lanes::lane<T, 1>>& m) {
        const int status = lapack::eigenpairs_of<T>(hermitian_operands_in<op>(m), true);
        op::write_vectors(m, static_cast<real_t<T>>(status));
        return status;
    }
};

template <class T>
struct library<eigvalsh_op<T>> {
    using op = eigvalsh_op<T>;
    static constexpr const char* routine = library<eigh_op<T>>::routine;

    // Without vectors, the kernel and LAPACK break even between n = 48 and 64.
    static bool accepts(const eigvalsh_op<T>& /*op*/, const lanes::matrix_layout* m) {
        return m[op::a].rows >= 56 && lapack::heevd_fits(m[op::a]);
    }

    static int run(const eigvalsh_op<T>& /*op*/, const lanes::frame<lanes::lane<T, 1>>& m) {
        return lapack::eigenpairs_of<T>(hermitian_operands_in<op>(m), false);
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host

#endif
