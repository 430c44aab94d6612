// The CUDA lowering of the general eigenproblem. Small matrices get a thread each. Large ones go to cuSOLVER's Xgeev,
// which takes one matrix in each call.
#pragma once

#include <mutex>

#include "../../cuda/per_matrix.hpp"
#include "../../cuda/staging.hpp"
#include "op.hpp"

namespace ream::shared_detail {

/// Before CUDA 13.0 Update 1, Xgeev races between host threads even on separate handles.
[[nodiscard]] REAM_SHARED_STATE std::mutex& geev_mutex() noexcept {
    static std::mutex mutex;
    return mutex;
}

}  // namespace ream::shared_detail

namespace ream::inline REAM_TARGET::detail::cuda {

template <class T>
struct eig_batch {
    using C = std::complex<real_t<T>>;

    batch<C> values, vectors;
    batch<bool> anchors;

    [[nodiscard]] REAM_INLINE lanes::eigenpairs<real_t<T>> operator[](index item) const {
        return {values[item], vectors[item], anchors[item]};
    }
};

template <class T>
struct eig_unpack_thread {
    eig_batch<T> pairs;
    batch<T> packed_vectors;
    const std::int32_t* status;

    REAM_INLINE void operator()(index item, index /*row*/, index column) const {
        if (status[item] == 0) pairs[item].unpack_column(packed_vectors[item], column);
    }
};

template <class T>
struct eig_finish_thread {
    eig_batch<T> pairs;
    std::int32_t* status;

    REAM_INLINE void operator()(index item) const { status[item] = pairs[item].finish(status[item]); }
};

template <class T>
struct lowering<eig_op<T>> {
    static constexpr storage_order factors_in = storage_order::column_major;
    using C = std::complex<real_t<T>>;

    /// One thread is slow on a matrix of middling size, so threads beat a loop of Xgeev calls only on a long batch.
    [[nodiscard]] static bool suits_threads(index n, index items) noexcept {
        return n <= 32 || (n <= 128 && items >= 256);
    }

    static void run(const eig_op<T>& op, job& j) {
        using slot = typename eig_op<T>::slot;
        const index n = operand<T>(j, slot::a).rows;
        if (suits_threads(n, j.whole_batch())) return thread_per_matrix::run(op, j);

        const batch<T> a = checked_input<T>(j), vectors = packed<T>(j, n, op.values_only ? 1 : n);
        const cusolverEigMode_t mode = op.values_only ? CUSOLVER_EIG_MODE_NOVECTOR : CUSOLVER_EIG_MODE_VECTOR;
        const batch<C> values = packed<C>(j, n, 1);
        int* info = j.scratch<int>(j.items());
        const auto with_arguments = [&](index item, auto f) {
            return f(j.handles().solver_options(), CUSOLVER_EIG_MODE_NOVECTOR, mode, n, data_type<T>, a.native(item), n,
                     data_type<C>, values.native(item), data_type<T>, nullptr, n, data_type<T>, vectors.native(item), n,
                     data_type<T>);
        };
        const workspace w = with_arguments(0, [&](auto... arguments) {
            return j.workspace_for(REAM_CUDA_ROUTINE(cusolverDnXgeev_bufferSize), arguments...);
        });
        for (index item = 0; item < j.items(); ++item) {
            const std::lock_guard one_at_a_time(shared_detail::geev_mutex());
            with_arguments(item, [&](auto... arguments) {
                j.call(REAM_CUDA_ROUTINE(cusolverDnXgeev), arguments..., w.device, w.device_bytes, w.host, w.host_bytes,
                       info + item);
            });
        }
        merge_info(j, info, status_not_converged);

        const eig_batch<T> pairs{operand<C>(j, slot::values), operand<C>(j, slot::vectors),
                                 operand<bool>(j, slot::anchors)};
        copy_out(j, values, pairs.values);
        if (!op.values_only) for_each_element(j, 1, n, eig_unpack_thread<T>{pairs, vectors, statuses(j)});
        j.launch(j.items(), eig_finish_thread<T>{pairs, statuses(j)});
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
