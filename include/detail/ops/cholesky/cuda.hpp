// The CUDA lowering of the Cholesky factorisation: cuSOLVER's potrfBatched, or Xpotrf for a single matrix.
#pragma once

#include "../library_call/cuda.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// The status of a factor: potrf's `info`, or else the first pivot that is not positive, counted from 1. The second
/// test is needed because potrf may accept a pivot that overflow has made NaN.
template <class V, class R>
REAM_INLINE R potrf_status(lanes::matrix<V> l, R info) {
    using lanes::select;
    R pivot(0);
    for (index i = l.rows - 1; i >= 0; --i)
        pivot = select(lanes::real(l(i, i)) > R(0), pivot, lanes::as_lane<V>(i + 1));
    return select(info != R(0), info, pivot);
}

template <class T>
struct cholesky_status_thread {
    batch<T> l;
    const int* info;
    std::int32_t* status;

    REAM_INLINE void operator()(index item) const {
        if (status[item] != 0) return;
        status[item] = static_cast<std::int32_t>(potrf_status(l[item], static_cast<real_t<T>>(info[item])));
    }
};

/// The factorisation as an intake, a library call and an outlet (see library_call/cuda.hpp).
template <class T>
struct cholesky_parts {
    using op = cholesky_op<T>;
    static constexpr int more_outputs = 0;
    static constexpr bool reads_matrix_again = false;

    template <class V>
    REAM_INLINE static auto take_in(lanes::matrix<V> a, lanes::matrix<V> staged) {
        return stage_if_finite(a, staged, reading::hermitian);
    }

    static void call(const op& /*options*/, job& j, const batch<T>& staged, int* info) {
        factor(j, staged.transposed(), info);
    }

    static void factor(job& j, const batch<T>& l, int* info) {
        auto** matrices = pointers(j, l);
        for_each_cut(j, l.span(), [&](index first, index count) {
            j.call(REAM_CUDA_TYPED(T, cusolverDn, potrfBatched), CUBLAS_FILL_MODE_LOWER, l.rows, matrices + first,
                   l.ld(), info + first, count);
        });
    }

    template <class V>
    REAM_INLINE static auto give_out(const op& /*options*/, const call_results<V>& found) {
        using lanes::any, lanes::select;
        const lanes::matrix<V> factor = found.staged.transposed(), l = found.own[op::l];
        for (index i = 0; i < l.rows; ++i) {
            for (index k = 0; k < l.cols; ++k) l.set(i, k, read_entry(factor, reading::lower, i, k));
        }
        const auto status =
            select(found.scale != found.scale, lanes::as_lane<V>(status_not_finite), potrf_status(l, found.info));
        if (const auto failed = status != lanes::real_of<V>(0); any(failed))
            lanes::fill_lanes(l, failed, lanes::poison<V>());
        return status;
    }
};

template <class T>
struct lowering<cholesky_op<T>> {
    using slot = typename cholesky_op<T>::slot;

    static constexpr storage_order factors_in = storage_order::column_major;

    [[nodiscard]] static bool calls_library(const node& /*n*/) noexcept { return true; }
    [[nodiscard]] static replacement split(const node& n, const value& a) {
        return around_call<cholesky_parts<T>>(n, a, a.shape());
    }

    static void run(const cholesky_op<T>& /*op*/, job& j) {
        const batch<T> l = checked_input<T>(j, reading::hermitian);
        if (l.rows == 0) return;
        int* info = j.scratch<int>(j.items());
        j.whole_batch() == 1 ? factor_one(j, l, info) : cholesky_parts<T>::factor(j, l, info);
        j.launch(j.items(), cholesky_status_thread<T>{l, info, statuses(j)});
        copy_out(j, l, operand<T>(j, slot::l), reading::lower);
    }

private:
    static void factor_one(job& j, const batch<T>& l, int* info) {
        auto* const options = j.handles().solver_options();
        const workspace w =
            j.workspace_for(REAM_CUDA_ROUTINE(cusolverDnXpotrf_bufferSize), options, CUBLAS_FILL_MODE_LOWER, l.rows,
                            data_type<T>, l.native(), l.ld(), data_type<T>);
        j.call(REAM_CUDA_ROUTINE(cusolverDnXpotrf), options, CUBLAS_FILL_MODE_LOWER, l.rows, data_type<T>, l.native(),
               l.ld(), data_type<T>, w.device, w.device_bytes, w.host, w.host_bytes, info);
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
