// The LDL factorisation of large matrices, by LAPACK's sytrf and hetrf.
#pragma once

#include "../../host/fortran.hpp"
#include "op.hpp"

#ifdef REAM_HAS_LAPACK

namespace ream::inline REAM_TARGET::detail::host {
namespace lapack {
REAM_FORTRAN_ROUTINE(hetrf, ssytrf, dsytrf, chetrf, zhetrf)
REAM_FORTRAN_ROUTINE(sytrf, ssytrf, dsytrf, csytrf, zsytrf)
}  // namespace lapack

template <class T, bool Hermitian>
struct library<ldl_op<T, Hermitian>> {
    using slot = typename ldl_op<T, Hermitian>::slot;
    using V = lanes::lane<T, 1>;
    using form = lanes::symmetry<V, Hermitian>;
    static constexpr const char* routine = is_complex<T> && Hermitian ? "hetrf" : "sytrf";

    static bool accepts(const ldl_op<T, Hermitian>& /*op*/, const lanes::matrix_layout* m) {
        return m[slot::a].rows >= (is_real<T> ? 128 : 32) && lapack::fits(m[slot::a]);
    }

    static int run(const ldl_op<T, Hermitian>& /*op*/, const lanes::frame<V>& m) {
        const auto a = m[slot::a], p = m[slot::p], l = m[slot::l], d = m[slot::d];
        // LAPACK inverts its pivots, which overflows for subnormal ones. ream's kernel divides instead, so it gets
        // another try at any matrix that fails here.
        if (form::reads_finite(a) && factorise(a, {p, l, d}) == 0) return 0;
        return lanes::ldl<Hermitian>(a, p, l, d);
    }

private:
    static int factorise(lanes::matrix<V> a, const lanes::ldl_factors<V, Hermitian>& f) {
        const lapack::dense<T> packed(0, a);
        const int n = packed.rows, work_size = 64 * n;
        for (int i = 0; i < n; ++i) packed.view().set(i, i, V(form::diagonal(a(i, i))));
        int* pivots = lapack::workspace<int>(1, n);
        int first_zero = 0;
        T* work = lapack::workspace<T>(2, work_size);
        if constexpr (Hermitian) {
            lapack::hetrf<T>('L', n, packed.data, n, pivots, work, work_size, &first_zero);
        } else {
            lapack::sytrf<T>('L', n, packed.data, n, pivots, work, work_size, &first_zero);
        }

        f.start_all(packed.view());
        // LAPACK counts pivots from 1, and negates both entries for a 2 x 2 block. It does not apply a swap to the
        // columns of L that come before it, so that is done here.
        for (int k = 0; k < n; ++k) {
            const bool pair = pivots[k] < 0;
            const int moved = pair ? k + 1 : k, from = std::abs(pivots[k]) - 1;
            lanes::exchange_rows(f.l.block(0, 0, n, k), moved, from);
            lanes::exchange_columns(f.p, moved, from);
            if (pair) {
                f.take_pair(k++);
            } else {
                f.d.set(k, k, f.l(k, k));
            }
        }
        return f.finish(a);
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host

#endif
