// The CUDA lowering of the LU factorisation: cuBLAS's getrfBatched, or a loop of cuSOLVER's getrf. There is no batched
// routine for rectangular matrices, so small ones run ream's kernel.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "../../cuda/per_matrix.hpp"
#include "../library_call/cuda.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// Converts getrf's pivots, which count rows from 1, to ream's, which count from 0.
struct getrf_pivots_thread {
    /// Null without pivoting.
    const int* swaps;
    batch<std::int64_t> pivots;

    REAM_INLINE void operator()(index item, index k, index /*column*/) const {
        pivots[item].set(k, 0, swaps == nullptr ? k : swaps[item * pivots.rows + k] - 1);
    }
};

template <class V>
REAM_INLINE lanes::mask_of<V> has_normal_pivots(lanes::matrix<V> lu) {
    using R = lanes::real_of<V>;
    lanes::mask_of<V> normal = lanes::pivot_status(lu) == R(0);
    for (index k = 0; k < lu.rows && k < lu.cols; ++k)
        normal = normal && lanes::largest_part(lu(k, k)) >= R(lanes::smallest_normal<V>);
    return normal;
}

/// Whether a multiplier is as small as partial pivoting guarantees: at most √2, with a margin for rounding. The
/// libraries' complex routines break that bound where the squares of entries overflow or underflow, and their factors
/// are then unstable.
template <class V>
REAM_INLINE lanes::mask_of<V> was_pivoted(V multiplier) {
    return lanes::abs2(multiplier) <= lanes::real_of<V>(2.125);
}

/// Zeros the pivot above a multiplier that fails `was_pivoted`, so that `conclude_lu_op` factors that matrix again.
template <class T>
struct spoil_unpivoted_thread {
    batch<T> lu;

    REAM_INLINE void operator()(index item, index i, index k) const {
        if (i > k && !was_pivoted(lu[item](i, k))) lu[item].set(k, k, lanes::lane<T, 1>(0));
    }
};

/// Checks the factors that getrf left in the outputs. On entry the status holds getrf's `info`, or `status_not_finite`.
/// The libraries promise nothing about the factors of a singular matrix, and the reciprocal of a subnormal pivot
/// overflows, so ream's kernel factors such matrices again.
template <class T>
struct conclude_lu_op : matrix_op<T, true> {
    lu_factor_op<T> op;

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        const auto verdict = lanes::load<std::int32_t>(m.data[m.count - 1]);
        // A complex matrix is always tried again: its pivot may be zero only because getrf overlooked a better one.
        if (verdict < 0 || (verdict > 0 && op.singular_fails && is_real<T>))
            return op.judge(m, lanes::as_lane<V>(verdict));
        const lanes::matrix<V> lu = m[lu_factor_op<T>::lu];
        return verdict == 0 && has_normal_pivots(lu) ? op.judge(m, lanes::as_lane<V>(0)) : op(m);
    }
};

/// The factorisation as an intake, a library call and an outlet (see library_call/cuda.hpp).
template <class T>
struct lu_parts {
    using op = lu_factor_op<T>;
    /// Besides `info`, the call has one more output: the row swaps.
    static constexpr int more_outputs = 1;
    static constexpr bool reads_matrix_again = true;

    template <class V>
    REAM_INLINE static auto take_in(lanes::matrix<V> a, lanes::matrix<V> staged) {
        return stage_if_finite(a, staged, reading::whole);
    }

    static void call(const op& options, job& j, const batch<T>& staged, int* info) {
        factor(j, staged.transposed(), options.pivoting ? reinterpret_cast<int*>(j.output(1).data()) : nullptr, info);
    }

    static void factor(job& j, const batch<T>& f, int* swaps, int* info) {
        auto** matrices = pointers(j, f);
        for_each_cut(j, f.span(), [&](index first, index count) {
            j.call(REAM_CUDA_TYPED(T, cublas, getrfBatched), f.rows, matrices + first, f.ld(),
                   swaps != nullptr ? swaps + first * f.rows : nullptr, info + first, count);
        });
    }

    /// As in `conclude_lu_op`, ream's kernel factors again any matrix that the library may have got wrong.
    template <class V>
    REAM_INLINE static auto give_out(const op& options, const call_results<V>& found) {
        using lanes::all, lanes::select;
        using R = lanes::real_of<V>;
        const lanes::matrix<V> theirs = found.staged.transposed(), lu = found.own[op::lu];
        const auto swaps = found.more.template as<lanes::lanes_like<V, std::int32_t>>(0);
        const auto pivots = op::pivots_in(found.own);
        lanes::mask_of<V> sound = found.scale == found.scale && found.info == R(0) && has_normal_pivots(theirs);
        for (index i = 1; i < lu.rows && is_complex<T> && options.pivoting; ++i) {
            for (index k = 0; k < i; ++k) sound = sound && was_pivoted(theirs(i, k));
        }
        const bool redoes = !all(sound);
        if (redoes) {
            lanes::copy(found.own[op::a], lu);
            lanes::lu_in_place(lu, pivots, options.pivoting);
        }
        for (index i = 0; i < lu.rows; ++i) {
            const R row = options.pivoting ? lanes::convert<real_t<T>>(swaps(i, 0)) - R(1) : lanes::as_lane<V>(i);
            lanes::set_pivot<V>(pivots, i, redoes ? select(sound, row, lanes::pivot_at<V>(pivots, i)) : row);
            for (index k = 0; k < lu.cols; ++k)
                lu.set(i, k, redoes ? select(sound, theirs(i, k), lu(i, k)) : theirs(i, k));
        }
        return options.judge(found.own, redoes ? lanes::pivot_status(lu) : R(0));
    }
};

template <class T>
struct lowering<lu_factor_op<T>> {
    using slot = typename lu_factor_op<T>::slot;

    [[nodiscard]] static bool calls_library(const node& n) noexcept {
        return rows(n.outputs()[0].shape) == cols(n.outputs()[0].shape);
    }
    [[nodiscard]] static replacement split(const node& n, const value& a) {
        return around_call<lu_parts<T>>(n, a, a.shape(),
                                        {result<std::int32_t>(with_matrix(a.shape(), rows(a.shape()), 1))});
    }

    static void run(const lu_factor_op<T>& op, job& j) {
        const batch<T> a = operand<T>(j, slot::a);
        const index k = std::min(a.rows, a.cols);
        const bool many = is_worth_batching(a.rows, a.cols, j.whole_batch());
        if (k == 0 || (many && a.rows != a.cols && (a.rows * a.cols <= 64 * 64 || j.whole_batch() >= 256))) {
            return thread_per_matrix::run(op, j);
        }
        const batch<T> f = checked_copy(j, a);
        int* swaps = op.pivoting ? j.scratch<int>(j.items() * k) : nullptr;
        int* info = j.scratch<int>(j.items());
        const auto swaps_of = [&](index item) { return op.pivoting ? swaps + item * k : nullptr; };
        if (many && a.rows == a.cols) {
            lu_parts<T>::factor(j, f, swaps, info);
        } else {
            if (f.span() > std::numeric_limits<int>::max()) {
                fail(op.caller, "cuSOLVER is known to pivot wrongly in a matrix as large as ", f.rows, " x ", f.cols);
            }
            int elements = 0;
            j.query(REAM_CUDA_TYPED(T, cusolverDn, getrf_bufferSize), f.rows, f.cols, f.native(), f.ld(), &elements);
            auto* work = j.scratch<native_t<T>>(elements);
            for (index item = 0; item < j.items(); ++item) {
                j.clear(work, elements * batch<T>::bytes);  // as MatX does for Xgetrf, which has needed it
                j.call(REAM_CUDA_TYPED(T, cusolverDn, getrf), f.rows, f.cols, f.native(item), f.ld(), work,
                       swaps_of(item), info + item);
            }
        }
        merge_info(j, info);
        if constexpr (is_complex<T>) {
            if (op.pivoting) for_each_element(j, f.rows, k, spoil_unpivoted_thread<T>{f});
        }
        copy_matrices(j, f, operand<T>(j, slot::lu));
        for_each_element(j, k, 1, getrf_pivots_thread{swaps, operand<std::int64_t>(j, slot::pivots)});
        thread_per_matrix::run(conclude_lu_op<T>{{}, op}, j);
    }

private:
    /// PyTorch's thresholds for choosing getrfBatched over a loop of getrf.
    static bool is_worth_batching(index rows, index cols, index items) {
        const auto size = static_cast<double>(rows * cols), b = static_cast<double>(items);
        if (items == 1) return false;
        if (sizeof(real_t<T>) == 4) return size <= (items == 2 ? 8400 : 18600) * b;
        return size <= (items == 2 ? 2200 * b : (is_complex<T> ? 5200 : 16600) * b * std::sqrt(b));
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
