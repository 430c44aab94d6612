// The singular value decomposition on CUDA: gesvdjBatched up to 32 x 32, a thread per matrix for other large batches of
// small matrices, and otherwise a loop of Xgesvd.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "../../cuda/per_matrix.hpp"
#include "../library_call/cuda.hpp"
#include "op.hpp"
#include "values_op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// Finds the largest magnitude of any real or imaginary part in each row.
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

/// Copies `from` to `to`, multiplied by a power of two near the item's `peak`, or divided by that power if `divides`.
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

/// The operands of `svd` or `svdvals`. Without vectors, u is the workspace and vh is empty.
template <class T>
struct svd_operands {
    batch<T> a, u, vh;
    batch<real_t<T>> s;
    bool vectors;
};

/// Runs ream's own kernel on the items that cuSOLVER could not finish. Retrying on the device avoids a synchronisation.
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

/// The call of gesvdjBatched: A = U S Vᴴ for small, square or tall matrices, which the call destroys. All the operands
/// are column-major, and both factors are square.
template <class T>
struct gesvdj {
    batch<T> a;
    batch<real_t<T>> s;
    batch<T> u, v;

    void run(job& j, bool vectors, int* info) const {
        const index m = a.rows, n = a.cols;
        const auto mode = vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
        auto* const options = j.handles().svd_options();
        const auto sizes_for = [&](index count) {
            int elements = 0;
            j.query(REAM_CUDA_TYPED(T, cusolverDn, gesvdjBatched_bufferSize), mode, m, n, a.native(), m, s.native(),
                    u.native(), m, v.native(), n, &elements, options, count);
            return workspace{.device_bytes = static_cast<std::size_t>(elements) * sizeof(T)};
        };
        for_each_cut_in_room(j, m * m, sizes_for, [&](index first, index count, const workspace& room) {
            j.call(REAM_CUDA_TYPED(T, cusolverDn, gesvdjBatched), mode, m, n, a.native(first), m, s.native(first),
                   u.native(first), m, v.native(first), n, static_cast<native_t<T>*>(room.device),
                   room.device_bytes / sizeof(T), info + first, options, count);
        });
    }
};

/// Decomposes a batch with cuSOLVER, which is given A or Aᵀ, whichever is tall, scaled to entries near 1.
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
        gesvdj<T>{tall_, values_, u, v}.run(job_, x_.vectors, info_);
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
    // An estimate, not a measurement: one call of Xgesvd takes as long as one thread needs for this many entries.
    constexpr double entries_per_call = 2048;
    const auto width = static_cast<double>(x.vectors ? std::max(x.u.cols, x.vh.rows) : k);
    const bool threads_win =
        k <= 64 && j.whole_batch() > 1 &&
        static_cast<double>(longer * k) * width <= entries_per_call * static_cast<double>(j.whole_batch());
    if (k == 0 || (longer > library_svd<T>::largest_batched && threads_win)) return thread_per_matrix::run(op, j);
    library_svd<T>(j, x).run();
}

/// Like `svd_retry_thread`, but writes its results in the layout of gesvdjBatched.
template <class T>
struct gesvdj_retry_thread {
    batch<T> a;
    gesvdj<T> found;
    int* info;

    REAM_INLINE void operator()(index item) const {
        if (info[item] == 0) return;
        const auto v = found.v[item];
        info[item] = static_cast<int>(lanes::tall_svd(a[item], found.u[item], found.s[item], v));
        for (index k = 0; k < v.rows * v.cols; ++k)
            v.set(k / v.cols, k % v.cols, lanes::conj(v(k / v.cols, k % v.cols)));
    }
};

/// Splits a small SVD into the three nodes of library_call/cuda.hpp, around a call of gesvdjBatched.
template <class Op, class T = typename Op::value_type>
struct svd_parts {
    using op = Op;
    /// Besides `info`, the call writes the singular values, U and V.
    static constexpr int more_outputs = 3;
    static constexpr bool reads_matrix_again = false, has_vectors = std::is_same_v<Op, svd_op<T>>;

    [[nodiscard]] static bool calls_library(const node& n) noexcept {
        return std::max(rows(n.inputs()[0].shape()), cols(n.inputs()[0].shape())) <= library_svd<T>::largest_batched;
    }
    [[nodiscard]] static replacement split(const node& n, const value& a) {
        const shape& s = a.shape();
        const index k = std::min(rows(s), cols(s)), m = std::max(rows(s), cols(s));
        return around_call<svd_parts>(n, a, with_matrix(s, k, m),
                                      {result<real_t<T>>(with_matrix(s, k, 1)), result<T>(with_matrix(s, m, m)),
                                       result<T>(with_matrix(s, k, k))});
    }

    template <class V>
    REAM_INLINE static auto take_in(lanes::matrix<V> a, lanes::matrix<V> staged) {
        using R = lanes::real_of<V>;
        const auto input = lanes::copy_rescaled(a.rows < a.cols ? a : a.transposed(), staged, R(1));
        return lanes::select(input.finite, input.scale, lanes::poison<R>());
    }

    /// The routine destroys its input, so a copy is kept for the items that it cannot finish.
    static void call(const Op& /*options*/, job& j, const batch<T>& staged, int* info) {
        const gesvdj<T> routine{packed<T>(j, staged.cols, staged.rows), output<real_t<T>>(j, 1),
                                output<T>(j, 2).transposed(), output<T>(j, 3).transposed()};
        j.copy_run(routine.a.native(), staged.native(), j.input(0).size() * batch<T>::bytes);
        routine.run(j, has_vectors, info);
        j.launch(j.items(), gesvdj_retry_thread<T>{staged.transposed(), routine, info});
    }

    template <class V>
    REAM_INLINE static auto give_out(const Op& /*options*/, const call_results<V>& found) {
        using lanes::any, lanes::select;
        using R = lanes::real_of<V>;
        const lanes::matrix<R> scaled = found.more.template as<R>(0), s = found.own.template as<R>(Op::s);
        const R factor = select(found.info != R(0), lanes::poison<R>(), found.scale);
        for (index i = 0; i < s.rows; ++i) s.set(i, 0, scaled(i, 0) * factor);
        if constexpr (has_vectors) {
            const lanes::matrix<V> u = found.own[Op::u], vh = found.own[Op::vh];
            const bool is_wide = u.rows < vh.cols;
            const lanes::matrix<V> left = is_wide ? vh.transposed() : u, right = is_wide ? u.transposed() : vh;
            lanes::copy(found.more[1].transposed().block(0, 0, left.rows, left.cols), left);
            for (index i = 0; i < right.rows; ++i) {
                for (index k = 0; k < right.cols; ++k) right.set(i, k, lanes::conj(found.more[2](i, k)));
            }
            lanes::anchor_singular_vectors(u, vh);
            if (any(factor != factor)) {
                lanes::fill_lanes(u, factor != factor, lanes::poison<V>());
                lanes::fill_lanes(vh, factor != factor, lanes::poison<V>());
            }
        }
        return select(found.scale != found.scale, lanes::as_lane<V>(status_not_finite),
                      select(found.info != R(0), lanes::as_lane<V>(status_not_converged), R(0)));
    }
};

template <class T>
struct lowering<svd_op<T>> : svd_parts<svd_op<T>> {
    static void run(const svd_op<T>& op, job& j) {
        using slot = typename svd_op<T>::slot;
        lower_svd(op, j,
                  svd_operands<T>{operand<T>(j, slot::a), operand<T>(j, slot::u), operand<T>(j, slot::vh),
                                  operand<real_t<T>>(j, slot::s), true});
    }
};

template <class T>
struct lowering<svdvals_op<T>> : svd_parts<svdvals_op<T>> {
    static void run(const svdvals_op<T>& op, job& j) {
        using slot = typename svdvals_op<T>::slot;
        const batch<T> work = operand<T>(j, slot::work);
        lower_svd(op, j,
                  svd_operands<T>{operand<T>(j, slot::a), work, work.block(0, 0, 0, 0), operand<real_t<T>>(j, slot::s),
                                  false});
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
