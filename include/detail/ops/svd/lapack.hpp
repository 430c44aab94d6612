// Large singular value decompositions, on gesdd, and on gesvd where that does not converge.
#pragma once

#include <functional>

#include "../../host/fortran.hpp"
#include "op.hpp"
#include "values_op.hpp"

#ifdef REAM_HAS_LAPACK

namespace ream::inline REAM_TARGET::detail::host {
namespace lapack {

REAM_FORTRAN_ROUTINE(gesdd, sgesdd, dgesdd, cgesdd, zgesdd)
REAM_FORTRAN_ROUTINE(gesvd, sgesvd, dgesvd, cgesvd, zgesvd)

/// LAPACK's arguments for decomposing Aᵀ. The column-major U and Vᴴ of Aᵀ are the row-major Vᴴ and U of A.
template <class T>
struct svd_call {
    using R = real_t<T>;
    char job;
    int m, n;
    T *a, *u, *vh;
    R* s;
    int vh_rows;

    /// This function and the next return LAPACK's `info`.
    [[nodiscard]] int divide_and_conquer() const {
        const std::int64_t k = std::min(m, n), longer = std::max(m, n);
        int* integers = workspace<int>(2, 8 * k);
        return with_workspace([&](T* work, int size, int* info) {
            if constexpr (is_complex<T>) {
                R* reals = workspace<R>(3, job == 'N' ? 7 * k : k * std::max(5 * k + 7, 2 * (longer + k) + 1));
                gesdd<T>(job, m, n, a, m, s, u, m, vh, vh_rows, work, size, reals, integers, info);
            } else {
                gesdd<T>(job, m, n, a, m, s, u, m, vh, vh_rows, work, size, integers, info);
            }
        });
    }
    [[nodiscard]] int qr_iteration() const {
        return with_workspace([&](T* work, int size, int* info) {
            if constexpr (is_complex<T>) {
                R* reals = workspace<R>(3, 5 * std::int64_t{std::min(m, n)});
                gesvd<T>(job, job, m, n, a, m, s, u, m, vh, vh_rows, work, size, reals, info);
            } else {
                gesvd<T>(job, job, m, n, a, m, s, u, m, vh, vh_rows, work, size, info);
            }
        });
    }

private:
    template <class Routine>
    static int with_workspace(Routine routine) {
        T wanted{};
        int info = 0;
        routine(&wanted, -1, &info);
        // LAPACK returns the size as a floating-point number, which may have been rounded down.
        const double padded = static_cast<double>(std::real(wanted)) * (1 + 0x1p-20) + 1;
        const int size = static_cast<int>(std::min<double>(padded, std::numeric_limits<int>::max()));
        routine(workspace<T>(1, size), size, &info);
        return info;
    }
};

/// Decomposes one matrix, and returns the status. If no vectors are wanted, u and vh are empty. `first_try` calls
/// gesdd; it is a parameter so that a test can make it fail.
template <class T, class V, class FirstTry>
int singular_value_decomposition(lanes::matrix<V> a, lanes::matrix<V> u, lanes::matrix<real_t<T>> s,
                                 lanes::matrix<V> vh, FirstTry first_try) {
    using R = real_t<T>;
    const dense<T> copy(0, a.cols, a.rows);
    const char job = u.rows == 0 ? 'N' : u.cols == vh.rows ? 'S' : 'A';
    const svd_call<T> call{job,
                           copy.rows,
                           copy.cols,
                           copy.data,
                           reinterpret_cast<T*>(vh.data),
                           reinterpret_cast<T*>(u.data),
                           reinterpret_cast<R*>(s.data),
                           std::max(static_cast<int>(u.cols), 1)};
    const auto refill = [&] { return lanes::copy_rescaled(a, copy.view().transposed(), R(1)); };
    const auto succeeded = [&](int info) {
        return info == 0 && lanes::all_finite(s) && lanes::all_finite(u) && lanes::all_finite(vh);
    };
    const auto input = refill();
    int status = input.finite ? 0 : status_not_finite;
    if (status == 0 && !succeeded(first_try(call))) {
        refill();
        if (!succeeded(call.qr_iteration())) status = status_not_converged;
    }
    if (status != 0) {
        lanes::fill(u, lanes::poison<V>());
        lanes::fill(s, lanes::poison<R>());
        lanes::fill(vh, lanes::poison<V>());
        return status;
    }
    for (lanes::index i = 0; i < s.rows; ++i) s.set(i, 0, lanes::abs(s(i, 0)) * input.scale);
    lanes::anchor_singular_vectors(u, vh);
    return 0;
}

/// Whether LAPACK is the faster choice. Below order 12 ream's own kernel wins, unless the matrix is very long.
[[nodiscard]] inline bool suits_gesdd(const lanes::matrix_layout& a) noexcept {
    const std::int64_t k = std::min(a.rows, a.cols), longer = std::max(a.rows, a.cols);
    // gesdd counts a workspace of up to 5 k² + 2 k max(m, n) in 32 bits.
    return (k >= 12 || longer >= 256) && fits({k, 5 * k + 2 * longer + 8, 0, 0});
}

}  // namespace lapack

template <class T>
struct library<svd_op<T>> {
    using op = svd_op<T>;
    static constexpr const char* routine = "gesdd";

    static bool accepts(const svd_op<T>& /*op*/, const lanes::matrix_layout* m) {
        return lapack::suits_gesdd(m[op::a]) && lapack::fits(m[op::u]) && lapack::fits(m[op::vh]);
    }

    static int run(const svd_op<T>& /*op*/, const lanes::frame<lanes::lane<T, 1>>& m) {
        return lapack::singular_value_decomposition<T>(m[op::a], m[op::u], m.template as<real_t<T>>(op::s), m[op::vh],
                                                       std::mem_fn(&lapack::svd_call<T>::divide_and_conquer));
    }
};

template <class T>
struct library<svdvals_op<T>> {
    using op = svdvals_op<T>;
    static constexpr const char* routine = "gesdd";

    static bool accepts(const svdvals_op<T>& /*op*/, const lanes::matrix_layout* m) {
        return lapack::suits_gesdd(m[op::a]);
    }

    static int run(const svdvals_op<T>& /*op*/, const lanes::frame<lanes::lane<T, 1>>& m) {
        const auto none = m[op::work].block(0, 0, 0, 0);
        return lapack::singular_value_decomposition<T>(m[op::a], none, m.template as<real_t<T>>(op::s), none,
                                                       std::mem_fn(&lapack::svd_call<T>::divide_and_conquer));
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host

#endif
