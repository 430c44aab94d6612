// Large Schur forms, on gehrd and hseqr. Their driver, gees, would permute the states out of their irreducible blocks.
#pragma once

#include "../../host/fortran.hpp"
#include "schur_op.hpp"

#ifdef REAM_HAS_LAPACK

namespace ream::inline REAM_TARGET::detail::host {
namespace lapack {
REAM_FORTRAN_ROUTINE(gehrd, sgehrd, dgehrd, cgehrd, zgehrd)
REAM_FORTRAN_ROUTINE(orghr, sorghr, dorghr, cunghr, zunghr)
REAM_FORTRAN_ROUTINE(hseqr, shseqr, dhseqr, chseqr, zhseqr)
}  // namespace lapack

template <class T>
struct library<schur_op<T>> {
    using slot = typename schur_op<T>::slot;
    using V = lanes::lane<T, 1>;
    static constexpr const char* routine = "hseqr";

    static bool accepts(const schur_op<T>& /*op*/, const lanes::matrix_layout* m) {
        return m[slot::a].rows >= 48 && lapack::fits(m[slot::a]);
    }

    static int run(const schur_op<T>& op, const lanes::frame<V>& m) {
        const lapack::dense<T> h(0, m[slot::a].rows, m[slot::a].rows), z(1, m[slot::a].rows, m[slot::a].rows);
        return op.method(m, {h.view(), z.view()})([&] { return triangularise(h, z); });
    }

private:
    static bool triangularise(const lapack::dense<T>& h, const lapack::dense<T>& z) {
        // Room for blocks of 64 columns and their triangular factor.
        const int n = h.rows, size = 64 * (n + 65);
        T* const column = lapack::workspace<T>(2, 2 * std::int64_t{n});
        T* const work = lapack::workspace<T>(3, size);
        int unconverged = 0;
        lapack::gehrd<T>(n, 1, n, h.data, n, column, work, size, &unconverged);
        std::copy_n(h.data, n * n, z.data);
        lapack::orghr<T>(n, 1, n, z.data, n, column, work, size, &unconverged);
        if constexpr (is_complex<T>) {
            lapack::hseqr<T>('S', 'V', n, 1, n, h.data, n, column, z.data, n, work, size, &unconverged);
        } else {
            lapack::hseqr<T>('S', 'V', n, 1, n, h.data, n, column, column + n, z.data, n, work, size, &unconverged);
        }
        return unconverged == 0;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host

#endif
