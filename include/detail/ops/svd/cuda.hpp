// The singular value decomposition: gesvdjBatched up to 32 x 32, a thread per matrix for other large batches of small
// matrices, and otherwise a loop of Xgesvd.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../../cuda/per_matrix.hpp"
#include "../../cuda/staging.hpp"
#include "op.hpp"
#include "values_op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// The largest part of an entry in each row.
template <class T>
struct row_peak_thread {
    batch<T> a;
    batch<real_t<T>> peaks;

    REAM_INLINE void operator()(index item, index i, index /*k*/) const {
        const auto m = a[item];
        real_t<T> peak = 0;
        for (index k = 0; k < m.cols; ++k) peak = lanes::larger(peak, lanes::largest_part(m(i, k)));
        peaks[item].set(i, 0, peak);
    }
};

/// to ← from times, or divided by, a power of two near each item's peak.
template <class T>
struct rescale_thread {
    batch<T> from, to;
    batch<real_t<T>> peak;
    bool divides;

    REAM_INLINE void operator()(index item, index i, index k) const {
        const real_t<T> scale = lanes::scale_of(peak[item](0, 0));
        to[item].set(i, k, from[item](i, k) * (divides ? 1 / scale : scale));
    }
};

template <class T>
struct conjugate_thread {
    batch<T> a;

    REAM_INLINE void operator()(index item, index i, index k) const { a[item].set(i, k, lanes::conj(a[item](i, k))); }
};

template <class T>
struct svd_anchor_thread {
    batch<T> u, vh;
    const std::int32_t* status;

    REAM_INLINE void operator()(index item, index pair, index /*k*/) const {
        if (status[item] == 0) lanes::anchor_singular_pair(u[item], vh[item], pair);
    }
};

/// The operands of both operations. Without vectors, u is the workspace and vh is empty.
template <class T>
struct svd_operands {
    batch<T> a, u, vh;
    batch<real_t<T>> s;
    bool vectors;
};

/// Gives the items that cuSOLVER could not finish to ream's own kernel, which needs no synchronisation.
template <class T>
struct svd_retry_thread {
    svd_operands<T> x;
    std::int32_t* status;

    REAM_INLINE void operator()(index item) const {
        if (status[item] != status_not_converged) return;
        status[item] = static_cast<std::int32_t>(x.vectors ? lanes::svd(x.a[item], x.u[item], x.s[item], x.vh[item])
                                                           : lanes::svdvals(x.a[item], x.s[item], x.u[item]));
    }
};

/// cuSOLVER works on A or Aᵀ, whichever is tall, scaled to entries near 1.
template <class T>
class library_svd {
public:
    using R = real_t<T>;
    static constexpr index largest_batched = 32;

    library_svd(job& j, const svd_operands<T>& x)
        : job_(j),
          x_(x),
          wide_(x.a.rows < x.a.cols),
          tall_(checked_copy(j, wide_ ? x.a.transposed() : x.a)),
          left_(wide_ ? x.vh.transposed() : x.u),
          right_(wide_ ? x.u.transposed() : x.vh),
          values_(packed<R>(j, tall_.cols, 1)),
          info_(j.scratch<int>(j.items())) {}

    void run() const {
        const batch<R> row_peaks = packed<R>(job_, tall_.rows, 1), peak = packed<R>(job_, 1, 1);
        for_each_element(job_, tall_.rows, 1, row_peak_thread<T>{tall_, row_peaks});
        for_each_element(job_, 1, 1, row_peak_thread<R>{row_peaks.transposed(), peak});
        for_each_element(job_, tall_.rows, tall_.cols, rescale_thread<T>{tall_, tall_, peak, true});
        const bool batched = tall_.rows <= largest_batched;
        batched ? jacobi_batch() : one_by_one();
        for_each_element(job_, values_.rows, 1, rescale_thread<R>{values_, values_, peak, false});
        copy_out(job_, values_, x_.s);
        if (x_.vectors) {
            for_each_element(job_, std::max(x_.u.cols, x_.vh.rows), 1,
                             svd_anchor_thread<T>{x_.u, x_.vh, statuses(job_)});
        }
        if (batched) job_.launch(job_.items(), svd_retry_thread<T>{x_, statuses(job_)});
    }

private:
    void jacobi_batch() const {
        const index m = tall_.rows, n = tall_.cols;
        // The routine wants both square factors, even for values alone.
        const batch<T> u = packed<T>(job_, m, m), v = packed<T>(job_, n, n);
        const auto mode = x_.vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
        auto* const options = job_.handles().svd_options();
        int size = 0;
        job_.query(REAM_CUDA_TYPED(T, cusolverDn, gesvdjBatched_bufferSize), mode, m, n, tall_.native(), m,
                   values_.native(), u.native(), m, v.native(), n, &size, options, cut_size(job_, u.span()));
        auto* const work = job_.scratch<native_t<T>>(size);
        for_each_cut(job_, u.span(), [&](index first, index count) {
            job_.call(REAM_CUDA_TYPED(T, cusolverDn, gesvdjBatched), mode, m, n, tall_.native(first), m,
                      values_.native(first), u.native(first), m, v.native(first), n, work, size, info_ + first, options,
                      count);
        });
        if constexpr (is_complex<T>) {
            if (x_.vectors) for_each_element(job_, n, n, conjugate_thread<T>{v});
        }
        deliver(u, v.transposed());
    }

    void one_by_one() const {
        const index m = tall_.rows, n = tall_.cols;
        const batch<T> u = packed<T>(job_, m, x_.vectors ? left_.cols : 0), vh = packed<T>(job_, n, x_.vectors ? n : 0);
        const signed char left_job = x_.vectors ? (u.cols > n ? 'A' : 'S') : 'N', right_job = x_.vectors ? 'S' : 'N';
        auto* const options = job_.handles().solver_options();
        constexpr cudaDataType type = data_type<T>;
        const workspace w = job_.workspace_for(REAM_CUDA_ROUTINE(cusolverDnXgesvd_bufferSize), options, left_job,
                                               right_job, m, n, type, tall_.native(), m, data_type<R>, values_.native(),
                                               type, u.native(), m, type, vh.native(), n, type);
        for (index item = 0; item < job_.items(); ++item) {
            job_.call(REAM_CUDA_ROUTINE(cusolverDnXgesvd), options, left_job, right_job, m, n, type, tall_.native(item),
                      m, data_type<R>, values_.native(item), type, u.native(item), m, type, vh.native(item), n, type,
                      w.device, w.device_bytes, w.host, w.host_bytes, info_ + item);
        }
        deliver(u, vh);
    }

    void deliver(const batch<T>& u, const batch<T>& vh) const {
        merge_info(job_, info_, status_not_converged);
        if (!x_.vectors) return;
        copy_out(job_, u, left_);
        copy_out(job_, vh, right_);
    }

    job& job_;
    svd_operands<T> x_;
    bool wide_;
    batch<T> tall_, left_, right_;
    batch<R> values_;
    int* info_;
};

template <class Op, class T>
void lower_svd(const Op& op, job& j, const svd_operands<T>& x) {
    const index k = x.s.rows, longer = std::max(x.a.rows, x.a.cols);
    // An estimate, not a measurement: one call of Xgesvd lasts as long as a thread takes over this many entries.
    constexpr double entries_per_call = 2048;
    const auto width = static_cast<double>(x.vectors ? std::max(x.u.cols, x.vh.rows) : k);
    const bool threads_win =
        k <= 64 && j.whole_batch() > 1 &&
        static_cast<double>(longer * k) * width <= entries_per_call * static_cast<double>(j.whole_batch());
    if (k == 0 || (longer > library_svd<T>::largest_batched && threads_win)) return thread_per_matrix::run(op, j);
    library_svd<T>(j, x).run();
}

template <class T>
struct lowering<svd_op<T>> {
    static void run(const svd_op<T>& op, job& j) {
        using slot = typename svd_op<T>::slot;
        lower_svd(op, j,
                  svd_operands<T>{operand<T>(j, slot::a), operand<T>(j, slot::u), operand<T>(j, slot::vh),
                                  operand<real_t<T>>(j, slot::s), true});
    }
};

template <class T>
struct lowering<svdvals_op<T>> {
    static void run(const svdvals_op<T>& op, job& j) {
        using slot = typename svdvals_op<T>::slot;
        const batch<T> work = operand<T>(j, slot::work);
        lower_svd(op, j,
                  svd_operands<T>{operand<T>(j, slot::a), work, work.block(0, 0, 0, 0), operand<real_t<T>>(j, slot::s),
                                  false});
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
