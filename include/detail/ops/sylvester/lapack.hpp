// Schur forms of large coefficients, on gehrd and hseqr. LAPACK's driver for both, gees, would permute rows and columns
// out of their irreducible blocks.
#pragma once

#include "../schur/hseqr_lapack.hpp"
#include "schur_op.hpp"

#ifdef REAM_HAS_LAPACK

namespace ream::inline REAM_TARGET::detail::host {

template <class T>
struct library<schur_op<T>> {
    using slot = typename schur_op<T>::slot;
    using V = lanes::lane<T, 1>;
    static constexpr const char* routine = "hseqr";

    static bool accepts(const schur_op<T>& /*op*/, const lanes::matrix_layout* m) {
        return lapack::suits_hseqr<T>(m[slot::a]);
    }

    static int run(const schur_op<T>& op, const lanes::frame<V>& m) {
        const lapack::dense<T> h(0, m[slot::a].rows, m[slot::a].rows), z(1, m[slot::a].rows, m[slot::a].rows);
        return op.method(m, {h.view(), z.view()})([&] { return lapack::to_schur_form(h, z); });
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host

#endif
