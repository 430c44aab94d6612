// The Cholesky factorisation, on potrfBatched, or Xpotrf for one matrix.
#pragma once

#include "../../cuda/staging.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class T>
struct cholesky_status_thread {
    batch<T> l;
    const int* info;
    std::int32_t* status;

    REAM_INLINE void operator()(index item) const {
        if (status[item] != 0) return;
        std::int32_t pivot = info[item];
        // potrf may let a pivot through that overflow has made NaN.
        for (std::int32_t i = 0; i < l.rows && pivot == 0; ++i) pivot = lanes::real(l[item](i, i)) > 0 ? 0 : i + 1;
        status[item] = pivot;
    }
};

template <class T>
struct lowering<cholesky_op<T>> {
    using slot = typename cholesky_op<T>::slot;

    static constexpr storage_order factors_in = storage_order::column_major;

    static void run(const cholesky_op<T>& /*op*/, job& j) {
        const batch<T> l = checked_input<T>(j, reading::hermitian);
        if (l.rows == 0) return;
        int* info = j.scratch<int>(j.items());
        if (j.whole_batch() == 1) {
            factor_one(j, l, info);
        } else {
            auto** matrices = pointers(j, l);
            for_each_cut(j, l.span(), [&](index first, index count) {
                j.call(REAM_CUDA_TYPED(T, cusolverDn, potrfBatched), CUBLAS_FILL_MODE_LOWER, l.rows, matrices + first,
                       l.ld(), info + first, count);
            });
        }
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
