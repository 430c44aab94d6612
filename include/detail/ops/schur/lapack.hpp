// Large Schur factorisations, on LAPACK's hseqr.
#pragma once

#include "hseqr_lapack.hpp"
#include "op.hpp"

#ifdef REAM_HAS_LAPACK

namespace ream::inline REAM_TARGET::detail::host {

template <class T>
struct library<schur_factor_op<T>> {
    using op = schur_factor_op<T>;
    static constexpr const char* routine = "hseqr";

    static bool accepts(const op& /*options*/, const lanes::matrix_layout* m) {
        return lapack::suits_hseqr<T>(m[op::a]);
    }

    static int run(const op& /*options*/, [[maybe_unused]] const lanes::frame<lanes::lane<T, 1>>& m) {
        int status = 0;
        // nvcc would compile the kernel's call of LAPACK for the device too.
#ifndef __CUDA_ARCH__
        const lapack::dense<T> h(0, m[op::a].rows, m[op::a].rows), z(1, m[op::a].rows, m[op::a].rows);
        status = op::method(m, {h.view(), z.view()})([&](lanes::index_range) { return lapack::to_schur_form(h, z); });
#endif
        return status;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host

#endif
