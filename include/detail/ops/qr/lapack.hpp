// Large QR factorisations, on geqrf or geqp3, and orgqr.
#pragma once

#include "../../host/fortran.hpp"
#include "op.hpp"

#ifdef REAM_HAS_LAPACK

namespace ream::inline REAM_TARGET::detail::host {
namespace lapack {
REAM_FORTRAN_ROUTINE(geqrf, sgeqrf, dgeqrf, cgeqrf, zgeqrf)
REAM_FORTRAN_ROUTINE(geqp3, sgeqp3, dgeqp3, cgeqp3, zgeqp3)
REAM_FORTRAN_ROUTINE(orgqr, sorgqr, dorgqr, cungqr, zungqr)
}  // namespace lapack

template <class T>
struct library<qr_op<T>> {
    using V = lanes::lane<T, 1>;
    static constexpr const char* routine = "geqrf";
    /// Room for LAPACK's blocks of columns, and for the vectors that pivoting adds.
    static constexpr int work_per_column = 66;

    static bool accepts(const qr_op<T>& op, const lanes::matrix_layout* m) {
        const lanes::matrix_layout &a = m[qr_op<T>::a], &q = m[qr_op<T>::q];
        // Below these sizes ream's real kernel is faster, by more than a few BLAS threads would make up.
        if (is_real<T> && !op.options.pivots && std::min(a.rows, a.cols) < 400 && a.rows * a.cols < 1 << 20)
            return false;
        // With OpenBLAS, ream's kernel is still ahead at 32 x 32.
        return std::min(a.rows, a.cols) >= 4 && a.rows * a.cols >= 2048 && lapack::fits(a) &&
               (q.cols == 0 || lapack::fits(q)) && lapack::fits({a.cols + 1, work_per_column, 0, 0});
    }

    static int run(const qr_op<T>& op, const lanes::frame<V>& frame) {
        const lanes::qr_operands<V> o = qr_op<T>::operands_in(frame);
        const auto scale = lanes::begin_qr(o);
        const int m = static_cast<int>(o.a.rows), n = static_cast<int>(o.a.cols), k = std::min(m, n);
        const int room = (std::max(n, static_cast<int>(o.q.cols)) + 1) * work_per_column;
        T* const work = lapack::workspace<T>(0, room);
        int info = 0;
        if (op.options.pivots) {
            int* const order = lapack::workspace<int>(1, n);
            std::fill_n(order, n, 0);
            if constexpr (is_complex<T>) {
                auto* const norms = lapack::workspace<real_t<T>>(2, 2 * std::int64_t{n});
                lapack::geqp3<T>(m, n, o.packed.data, m, order, o.tau.data, work, room, norms, &info);
            } else {
                lapack::geqp3<T>(m, n, o.packed.data, m, order, o.tau.data, work, room, &info);
            }
            for (int j = 0; j < n; ++j) o.order.set(0, j, V(lanes::as_lane<V>(order[j] - 1)));
        } else {
            lapack::geqrf<T>(m, n, o.packed.data, m, o.tau.data, work, room, &info);
        }
        lanes::extract_r(o.packed, o.r, scale);
        if (o.q.cols > 0) {
            const lapack::dense<T> q(3, m, o.q.cols);
            lapack::dense<T>::copy(o.packed.block(0, 0, m, k), q.view().block(0, 0, m, k));
            lapack::orgqr<T>(m, q.cols, k, q.data, m, o.tau.data, work, room, &info);
            lapack::dense<T>::copy(q.view(), o.q);
        }
        return static_cast<int>(lanes::finish_qr(o, scale, op.options.signs == qr_signs::positive));
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host

#endif
