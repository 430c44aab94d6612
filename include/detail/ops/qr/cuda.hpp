// The QR factorisation on CUDA. NVIDIA has no batched routine that forms Q, and no routine that pivots, so ream's own
// Householder reflections do both.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../../cuda/per_matrix.hpp"
#include "../../cuda/staging.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// The scratch of a factorisation that many threads share. Each column of `a` has been divided by its entry in the row
/// `scales`, a power of two, since the libraries promise nothing about overflow.
template <class T>
struct packed_qr {
    batch<T> a, tau, scales;
};

/// Divides one column by a power of two near its largest entry, and records that power.
template <class T>
struct qr_scale_thread {
    packed_qr<T> f;

    REAM_INLINE void operator()(index item, index /*row*/, index k) const {
        const auto column = lanes::column_of(f.a[item], k);
        const auto scale = lanes::scale_of(lanes::largest_entry(column));
        lanes::rescale(column, 1 / scale);
        f.scales[item].set(0, k, lanes::lane<T, 1>(scale));
    }
};

/// For pivoting: applies the previous step's reflector to one remaining column, and writes the norm of that column from
/// row `step` down.
template <class T>
struct qr_advance_thread {
    packed_qr<T> f;
    batch<T> norms;
    index step;

    REAM_INLINE void operator()(index item, index /*row*/, index offset) const {
        const auto a = f.a[item];
        const index k = step + offset;
        if (const index last = step - 1; last >= 0) {
            lanes::reflect(lanes::column_of(a, last, last), lanes::conj(f.tau[item](last, 0)),
                           lanes::column_of(a, k, last));
        }
        norms[item].set(0, k, f.scales[item](0, k) * lanes::column_norm(lanes::column_of(a, k, step)));
    }
};

/// For pivoting: swaps the longest remaining column into position `step`, and makes its reflector.
template <class T>
struct qr_pivot_thread {
    packed_qr<T> f;
    batch<T> norms;
    batch<std::int64_t> permutation;
    index step;

    REAM_INLINE void operator()(index item) const {
        const auto a = f.a[item], lengths = norms[item];
        const auto order = permutation[item].transposed();
        index pivot = step;
        for (index k = step; k < a.cols; ++k) {
            if (step == 0) order.set(0, k, k);
            if (lanes::real(lengths(0, k)) > lanes::real(lengths(0, pivot))) pivot = k;
        }
        lanes::exchange_columns(a, step, pivot, true);
        lanes::exchange_columns(f.scales[item], step, pivot, true);
        lanes::exchange_columns(order, step, pivot, true);
        f.tau[item].set(step, 0, lanes::make_reflector(lanes::column_of(a, step, step)));
    }
};

/// Forms column k of Q, which is H₀ … Hₖ eₖ.
template <class T>
struct qr_basis_thread {
    packed_qr<T> f;
    batch<T> q;

    REAM_INLINE void operator()(index item, index /*row*/, index k) const {
        const auto basis = q[item];
        for (index i = 0; i < q.rows; ++i) basis.set(i, k, lanes::lane<T, 1>(i == k));
        for (index s = k < f.tau.rows ? k : f.tau.rows - 1; s >= 0; --s) {
            lanes::reflect(lanes::column_of(f.a[item], s, s), f.tau[item](s, 0), lanes::column_of(basis, k, s));
        }
    }
};

/// Writes one element of Q, R or `flips`, as `output` says. It undoes the scaling, and applies the signs that make R's
/// diagonal `positive`.
template <class T>
struct qr_thread {
    using V = lanes::lane<T, 1>;
    packed_qr<T> f;
    batch<T> q, to;
    const std::int32_t* status;
    typename qr_op<T>::slot output;
    bool positive;

    REAM_INLINE void operator()(index item, index i, index k) const {
        const auto a = f.a[item];
        const index pivot = output == qr_op<T>::q ? k : i;
        const real_t<T> flip = positive && pivot < f.tau.rows && lanes::real(a(pivot, pivot)) < 0 ? -1 : 1;
        V x(0);
        if (output == qr_op<T>::q) {
            x = q[item](i, k) * flip;
        } else if (output == qr_op<T>::r) {
            if (k >= i) x = (k == i ? V(lanes::real(a(i, k))) : a(i, k)) * (flip * lanes::real(f.scales[item](0, k)));
        } else if (f.tau[item](i, 0) != V(0)) {
            x = V(flip);
        }
        to[item].set(i, k, status[item] == 0 ? x : lanes::poison<V>());
    }
};

template <class T>
struct lowering<qr_op<T>> {
    static constexpr storage_order factors_in = storage_order::column_major;
    static constexpr index most_elements_per_thread = 1024;

    static void run(const qr_op<T>& op, job& j) {
        const batch<T> a = operand<T>(j, qr_op<T>::a);
        const index m = a.rows, n = a.cols, k = std::min(m, n), q_cols = operand<T>(j, qr_op<T>::q).cols;
        if (k == 0 || m * std::max(n, q_cols) <= most_elements_per_thread) return thread_per_matrix::run(op, j);

        const packed_qr<T> f{checked_input<T>(j), packed<T>(j, k, 1), packed<T>(j, 1, n)};
        const batch<T> q = packed<T>(j, m, q_cols);
        for_each_element(j, 1, n, qr_scale_thread<T>{f});
        // This is PyTorch's threshold without its limit on m, so that a long batch never becomes a loop of calls.
        const bool one_by_one = !op.options.pivots && j.whole_batch() < std::max<index>(2, m / 16);
        if (one_by_one) {
            factor_each(j, f, q);
        } else {
            op.options.pivots ? factor_pivoted(j, f) : factor_batch(j, f);
            for_each_element(j, 1, q_cols, qr_basis_thread<T>{f, q});
        }
        for (const auto which : {qr_op<T>::q, qr_op<T>::r, qr_op<T>::flips}) {
            const batch<T> to = operand<T>(j, which);
            for_each_element(j, to.rows, to.cols,
                             qr_thread<T>{f, q, to, statuses(j), which, op.options.signs == qr_signs::positive});
        }
    }

private:
    static void factor_batch(job& j, const packed_qr<T>& f) {
        auto **matrices = pointers(j, f.a), **taus = pointers(j, f.tau);
        for_each_cut(j, f.a.span(), [&](index first, index count) {
            int info = 0;
            j.call(REAM_CUDA_TYPED(T, cublas, geqrfBatched), f.a.rows, f.a.cols, matrices + first, f.a.ld(),
                   taus + first, &info, count);
        });
    }

    static void factor_pivoted(job& j, const packed_qr<T>& f) {
        const batch<T> norms = packed<T>(j, 1, f.a.cols);
        const auto permutation = operand<std::int64_t>(j, qr_op<T>::permutation);
        for (index step = 0; step <= f.tau.rows; ++step) {
            for_each_element(j, 1, f.a.cols - step, qr_advance_thread<T>{f, norms, step});
            if (step < f.tau.rows) j.launch(j.items(), qr_pivot_thread<T>{f, norms, permutation, step});
        }
    }

    static void factor_each(job& j, const packed_qr<T>& f, const batch<T>& q) {
        const index m = f.a.rows, n = f.a.cols, k = f.tau.rows;
        int room = 0, q_room = 0;
        j.query(REAM_CUDA_TYPED(T, cusolverDn, geqrf_bufferSize), m, n, f.a.native(), f.a.ld(), &room);
        if (q.cols > 0) {
            j.query(REAM_CUDA_PAIR(T, cusolverDn, orgqr_bufferSize, ungqr_bufferSize), m, q.cols, k, q.native(), q.ld(),
                    f.tau.native(), &q_room);
        }
        auto* const work = j.scratch<native_t<T>>(std::max(room, q_room));
        int* const info = j.scratch<int>(1);
        for (index item = 0; item < j.items(); ++item) {
            j.call(REAM_CUDA_TYPED(T, cusolverDn, geqrf), m, n, f.a.native(item), f.a.ld(), f.tau.native(item), work,
                   room, info);
        }
        if (q.cols == 0) return;
        copy_matrices(j, f.a, q.block(0, 0, m, k));
        for (index item = 0; item < j.items(); ++item) {
            j.call(REAM_CUDA_PAIR(T, cusolverDn, orgqr, ungqr), m, q.cols, k, q.native(item), q.ld(),
                   f.tau.native(item), work, q_room, info);
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
