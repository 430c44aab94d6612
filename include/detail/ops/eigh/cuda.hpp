// The CUDA lowering of Hermitian eigenproblems: cuSOLVER's syevjBatched up to 32 x 32, XsyevBatched beyond, or Xsyevd
// for a single matrix. cuSOLVER promises neither to scale the matrix nor to fix the phases of the vectors, so both are
// done here.
#pragma once

#include <complex>
#include <cstddef>
#include <limits>
#include <type_traits>

#include "../library_call/cuda.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// Finds the largest real or imaginary part in each row of a lower triangle.
template <class T>
struct eigh_row_peak_thread {
    batch<T> a;
    batch<real_t<T>> peaks;

    REAM_INLINE void operator()(index item, index i, index /*column*/) const {
        const auto matrix = a[item];
        real_t<T> peak = 0;
        for (index k = 0; k <= i; ++k) peak = lanes::larger(peak, lanes::largest_part(matrix(i, k)));
        peaks[item].set(i, 0, peak);
    }
};

template <class R>
struct eigh_scale_thread {
    batch<R> peaks;
    R* scales;

    REAM_INLINE void operator()(index item) const {
        const auto column = peaks[item];
        R peak = 0;
        for (index i = 0; i < column.rows; ++i) peak = lanes::larger(peak, column(i, 0));
        scales[item] = lanes::scale_of(peak);
    }
};

template <class T>
struct eigh_shrink_thread {
    batch<T> a;
    const real_t<T>* scales;

    REAM_INLINE void operator()(index item, index i, index k) const { a[item].set(i, k, a[item](i, k) / scales[item]); }
};

template <class R>
struct eigenvalue_thread {
    batch<R> w;
    const R* scales;
    const std::int32_t* status;

    REAM_INLINE void operator()(index item, index i, index /*column*/) const {
        w[item].set(i, 0, status[item] == 0 ? w[item](i, 0) * scales[item] : lanes::poison<R>());
    }
};

template <class T>
struct eigenvector_thread {
    batch<T> vh, v;
    batch<bool> anchors;
    const std::int32_t* status;

    REAM_INLINE void operator()(index item, index /*row*/, index k) const {
        lanes::write_eigenvector(vh[item], v[item], anchors[item], k);
        if (status[item] != 0) lanes::fill(lanes::column_of(v[item], k), lanes::poison<lanes::lane<T, 1>>());
    }
};

/// Moves each eigenvalue to its place in ascending order, and records that place for `eigenvector_place_thread`.
template <class R>
struct eigenvalue_place_thread {
    batch<R> found, w;
    batch<std::int64_t> places;

    REAM_INLINE void operator()(index item, index i, index /*column*/) const {
        const auto values = found[item];
        const R own = values(i, 0);
        index place = 0;
        for (index k = 0; k < values.rows; ++k) place += values(k, 0) < own || (values(k, 0) == own && k < i) ? 1 : 0;
        w[item].set(place, 0, own);
        places[item].set(i, 0, place);
    }
};

template <class T>
struct eigenvector_place_thread {
    batch<T> found, vh;
    batch<std::int64_t> places;

    REAM_INLINE void operator()(index item, index i, index k) const {
        vh[item].set(places[item](i, 0), k, found[item](i, k));
    }
};

/// The cuSOLVER calls. They overwrite a, with Vᴴ if `mode` asks for vectors. cuSOLVER is column-major, so it sees Aᵀ,
/// whose upper triangle is the lower triangle of a.
template <class T>
struct syev_calls {
    static constexpr cudaDataType type = data_type<T>, real_type = data_type<real_t<T>>;
    static constexpr cublasFillMode_t upper = CUBLAS_FILL_MODE_UPPER;

    job& j;
    batch<T> a;
    batch<real_t<T>> w;
    cusolverEigMode_t mode;
    int* info;
    index n = a.rows;
    /// The size of one matrix, by which a batch is cut into calls. It is in bytes: cuSOLVER's manual limits the
    /// elements of a call, but JAX, more cautiously, limits the bytes.
    index span = n * n * batch<T>::bytes;

    void run() const {
        // Jacobi's method is slow above this order. Up to it, it needs a sixtieth of XsyevBatched's workspace.
        constexpr index largest_by_jacobi = 32;
        if (j.whole_batch() == 1 || span > std::numeric_limits<int>::max() / 2) {
            one_by_one();
            sort();
        } else if (n <= largest_by_jacobi) {
            by_jacobi();
        } else {
            batched();
            sort();
        }
    }

    /// Despite its manual, cuSOLVER 12.0's divide and conquer can leave close eigenvalues out of order.
    void sort() const {
        const batch<real_t<T>> values = packed<real_t<T>>(j, n, 1);
        const batch<std::int64_t> places = packed<std::int64_t>(j, n, 1);
        copy_matrices(j, w, values);
        for_each_element(j, n, 1, eigenvalue_place_thread<real_t<T>>{values, w, places});
        if (mode != CUSOLVER_EIG_MODE_VECTOR) return;
        const batch<T> vectors = packed<T>(j, n, n).transposed();
        copy_matrices(j, a, vectors);
        for_each_element(j, n, n, eigenvector_place_thread<T>{vectors, a, places});
    }

    void one_by_one() const {
        auto* const options = j.handles().solver_options();
        const workspace room = j.workspace_for(REAM_CUDA_ROUTINE(cusolverDnXsyevd_bufferSize), options, mode, upper, n,
                                               type, a.native(), n, real_type, w.native(), type);
        for (index item = 0; item < j.items(); ++item) {
            j.call(REAM_CUDA_ROUTINE(cusolverDnXsyevd), options, mode, upper, n, type, a.native(item), n, real_type,
                   w.native(item), type, room.device, room.device_bytes, room.host, room.host_bytes, info + item);
        }
    }

    void by_jacobi() const {
        auto* const options = j.handles().eigh_options();
        const auto sizes_for = [&](index count) {
            int elements = 0;
            j.query(REAM_CUDA_PAIR(T, cusolverDn, syevjBatched_bufferSize, heevjBatched_bufferSize), mode, upper, n,
                    a.native(), n, w.native(), &elements, options, count);
            return workspace{.device_bytes = static_cast<std::size_t>(elements) * sizeof(T)};
        };
        for_each_cut_in_room(j, span, sizes_for, [&](index first, index count, const workspace& room) {
            j.call(REAM_CUDA_PAIR(T, cusolverDn, syevjBatched, heevjBatched), mode, upper, n, a.native(first), n,
                   w.native(first), static_cast<native_t<T>*>(room.device), room.device_bytes / sizeof(T), info + first,
                   options, count);
        });
    }

    void batched() const {
        auto* const options = j.handles().solver_options();
        const auto sizes_for = [&](index count) {
            workspace room;
            j.query(REAM_CUDA_ROUTINE(cusolverDnXsyevBatched_bufferSize), options, mode, upper, n, type, a.native(), n,
                    real_type, w.native(), type, &room.device_bytes, &room.host_bytes, count);
            return room;
        };
        for_each_cut_in_room(j, span, sizes_for, [&](index first, index count, const workspace& room) {
            // In cuSOLVER 11.7.1, complex float gives wrong vectors from a workspace that is not zero.
            if constexpr (std::is_same_v<T, std::complex<float>>)
                j.clear(room.device, static_cast<index>(room.device_bytes));
            j.call(REAM_CUDA_ROUTINE(cusolverDnXsyevBatched), options, mode, upper, n, type, a.native(first), n,
                   real_type, w.native(first), type, room.device, room.device_bytes, room.host, room.host_bytes,
                   info + first, count);
        });
    }
};

/// Writes the eigenvalues and the statuses, and returns the matrices that cuSOLVER worked on.
template <class Op, class T = typename Op::value_type>
batch<T> eigenpairs_of(job& j, cusolverEigMode_t mode) {
    using R = real_t<T>;
    const batch<T> a = operand<T>(j, j.given().owns_input ? Op::a : Op::work);
    const batch<R> w = operand<R>(j, Op::values);
    copy_in(j, operand<T>(j, Op::a), a, reading::hermitian);
    if (a.rows == 0) return a;
    R* const scales = j.scratch<R>(j.items());
    for_each_element(j, a.rows, 1, eigh_row_peak_thread<T>{a, w});
    j.launch(j.items(), eigh_scale_thread<R>{w, scales});
    for_each_element(j, a.rows, a.cols, eigh_shrink_thread<T>{a, scales});
    int* const info = j.scratch<int>(j.items());
    syev_calls<T>{j, a, w, mode, info}.run();
    merge_info(j, info, status_not_converged);
    for_each_element(j, a.rows, 1, eigenvalue_thread<R>{w, scales, statuses(j)});
    return a;
}

/// The decomposition as an intake, a library call and an outlet (see library_call/cuda.hpp).
template <class Op, class T = typename Op::value_type>
struct eigh_parts {
    using op = Op;
    /// Besides `info`, the call has one more output: the eigenvalues.
    static constexpr int more_outputs = 1;
    static constexpr bool reads_matrix_again = false, has_vectors = std::is_same_v<Op, eigh_op<T>>;

    [[nodiscard]] static bool calls_library(const node& /*n*/) noexcept { return true; }
    [[nodiscard]] static replacement split(const node& n, const value& a) {
        return around_call<eigh_parts>(n, a, a.shape(), {n.outputs()[0]});
    }

    template <class V>
    REAM_INLINE static auto take_in(lanes::matrix<V> a, lanes::matrix<V> staged) {
        const auto scale = lanes::copy_hermitian_scaled(a, staged);
        for (index i = 0; i < a.rows; ++i) {
            for (index k = 0; k < i; ++k) staged.set(k, i, lanes::conj(staged(i, k)));
        }
        return scale;
    }

    static void call(const Op& /*options*/, job& j, const batch<T>& staged, int* info) {
        syev_calls<T>{j, staged, output<real_t<T>>(j, 1),
                      has_vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR, info}
            .run();
    }

    template <class V>
    REAM_INLINE static auto give_out(const Op& /*options*/, const call_results<V>& found) {
        using lanes::select;
        using R = lanes::real_of<V>;
        const lanes::matrix<R> scaled = found.more.template as<R>(0), w = found.own.template as<R>(Op::values);
        const R factor = select(found.info != R(0), lanes::poison<R>(), found.scale);
        for (index i = 0; i < w.rows; ++i) w.set(i, 0, scaled(i, 0) * factor);
        const R status = select(found.scale != found.scale, lanes::as_lane<V>(status_not_finite),
                                select(found.info != R(0), lanes::as_lane<V>(status_not_converged), R(0)));
        if constexpr (has_vectors) {
            lanes::write_eigenvectors(found.staged, found.own[Op::vectors],
                                      found.own.template as<lanes::mask_of<V>>(Op::anchors), status);
        }
        return status;
    }
};

template <class T>
struct lowering<eigh_op<T>> : eigh_parts<eigh_op<T>> {
    static constexpr storage_order factors_in = storage_order::row_major;

    static void run(const eigh_op<T>& /*op*/, job& j) {
        using op = eigh_op<T>;
        const batch<T> vh = eigenpairs_of<op>(j, CUSOLVER_EIG_MODE_VECTOR), v = operand<T>(j, op::vectors);
        const auto anchors = operand<bool>(j, op::anchors);
        for_each_element(j, 1, v.cols, eigenvector_thread<T>{vh, v, anchors, statuses(j)});
    }
};

template <class T>
struct lowering<eigvalsh_op<T>> : eigh_parts<eigvalsh_op<T>> {
    static constexpr storage_order factors_in = storage_order::row_major;

    static void run(const eigvalsh_op<T>& /*op*/, job& j) {
        eigenpairs_of<eigvalsh_op<T>>(j, CUSOLVER_EIG_MODE_NOVECTOR);
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
