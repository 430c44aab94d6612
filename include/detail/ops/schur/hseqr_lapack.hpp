// The Schur form of one large matrix, on gehrd and hseqr.
#pragma once

#include "../../host/fortran.hpp"

#ifdef REAM_HAS_LAPACK

namespace ream::inline REAM_TARGET::detail::host::lapack {

REAM_FORTRAN_ROUTINE(gehrd, sgehrd, dgehrd, cgehrd, zgehrd)
REAM_FORTRAN_ROUTINE(orghr, sorghr, dorghr, cunghr, zunghr)
REAM_FORTRAN_ROUTINE(hseqr, shseqr, dhseqr, chseqr, zhseqr)

/// Whether LAPACK is the faster choice. Measured against OpenBLAS, ream's real iteration is twice as fast at n = 96,
/// and equally fast near 200.
template <class T>
[[nodiscard]] bool suits_hseqr(const lanes::matrix_layout& a) {
    return a.rows >= (is_real<T> ? 192 : 48) && fits(a);
}

/// Replaces H by its Schur form Zᴴ H Z, writes Z, and returns whether the iteration converged. Uses workspaces 2 and 3.
template <class T>
[[nodiscard]] bool to_schur_form(const dense<T>& h, const dense<T>& z) {
    // Room for blocks of 64 columns and their triangular factor.
    const int n = h.rows, size = 64 * (n + 65);
    T* const column = workspace<T>(2, 2 * std::int64_t{n});
    T* const work = workspace<T>(3, size);
    int unconverged = 0;
    gehrd<T>(n, 1, n, h.data, n, column, work, size, &unconverged);
    std::copy_n(h.data, n * n, z.data);
    orghr<T>(n, 1, n, z.data, n, column, work, size, &unconverged);
    if constexpr (is_complex<T>) {
        hseqr<T>('S', 'V', n, 1, n, h.data, n, column, z.data, n, work, size, &unconverged);
    } else {
        hseqr<T>('S', 'V', n, 1, n, h.data, n, column, column + n, z.data, n, work, size, &unconverged);
    }
    return unconverged == 0;
}

}  // namespace ream::inline REAM_TARGET::detail::host::lapack

#endif
