// Batches of matrices in device memory, for lowerings: how a thread finds its matrix, and how a batch is handed to
// cuBLAS or cuSOLVER.
#pragma once

#include <algorithm>
#include <limits>

#include "../lanes/matrix.hpp"
#include "copy.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// A matrix of T for each item of a job. A broadcast operand repeats one matrix. Strides are in bytes.
template <class T>
struct batch {
    using V = lanes::lane<T, 1>;
    static constexpr index bytes = sizeof(T);

    strided<1> items;
    index rows, cols, row_stride, col_stride;

    [[nodiscard]] REAM_INLINE lanes::matrix<V> operator[](index item) const {
        return {items.at(item), rows, cols, row_stride, col_stride};
    }

    [[nodiscard]] batch transposed() const noexcept { return {items, cols, rows, col_stride, row_stride}; }
    [[nodiscard]] batch rows_reversed() const noexcept {
        batch last = block(rows - 1, 0, rows, cols);
        last.row_stride = -row_stride;
        return last;
    }
    [[nodiscard]] batch block(index i, index j, index row_count, index col_count) const noexcept {
        batch part{items, row_count, col_count, row_stride, col_stride};
        part.items.starts[0] += i * row_stride + j * col_stride;
        return part;
    }

    /// The address of an item's matrix, typed as the libraries want it.
    [[nodiscard]] native_t<T>* native(index item = 0) const noexcept {
        return reinterpret_cast<native_t<T>*>(items.at(item));
    }
    /// The leading dimension, if the matrices are column-major.
    [[nodiscard]] index ld() const noexcept { return cols <= 1 ? std::max<index>(rows, 1) : col_stride / bytes; }
    /// The elements that one column-major matrix spans.
    [[nodiscard]] index span() const noexcept { return ld() * cols; }
    /// The distance in elements from one matrix to the next, or 0 unless it is constant and positive.
    [[nodiscard]] index step() const noexcept {
        return items.rank == 1 ? std::max<index>(items.strides[0], 0) / bytes : 0;
    }

    [[nodiscard]] bool is_column_major() const noexcept {
        const bool spans_little = ld() == rows || span() <= std::numeric_limits<int>::max();
        return (rows == 1 || row_stride == bytes) && ld() >= rows && spans_little;
    }
};

/// The matrices of `t`, broadcast to the job's batch.
template <class T>
[[nodiscard]] batch<T> batch_of(const job& j, strided_layout t) noexcept {
    for (int axis = first_batch_axis; axis < max_rank; ++axis) t.extent[axis] = j.output().extent[axis];
    return {strided<1>({t}, ~matrix_axes), t.extent[row_axis], t.extent[column_axis], t.stride[row_axis],
            t.stride[column_axis]};
}

template <class T>
[[nodiscard]] batch<T> input(const job& j, index i) noexcept {
    return batch_of<T>(j, j.input(i));
}
template <class T>
[[nodiscard]] batch<T> output(const job& j, index k = 0) noexcept {
    return batch_of<T>(j, j.output(k));
}

template <class T, operand_name Slot>
[[nodiscard]] batch<T> operand(const job& j, Slot slot) noexcept {
    return batch_of<T>(j, j.operand(slot));
}

/// The job's statuses, one for each item. They are its last operand.
[[nodiscard]] inline std::int32_t* statuses(const job& j) noexcept {
    return reinterpret_cast<std::int32_t*>(j.operands().end()[-1].data());
}

/// Uninitialised scratch for one column-major matrix for each item, with no gaps between them.
template <class T>
[[nodiscard]] batch<T> packed(job& j, index rows, index cols) {
    const shape extents{j.items(), cols, rows};
    const strided_layout t = row_major(reinterpret_cast<char*>(j.scratch<T>(extents.size())), extents, sizeof(T));
    return {strided<1>({t}, ~matrix_axes), rows, cols, batch<T>::bytes, rows * batch<T>::bytes};
}

/// Input i in a form that cuBLAS can read: column-major, or the transpose of that. It is used in place if possible.
/// Otherwise it is copied, and a matrix that is broadcast is copied only once.
template <class T>
[[nodiscard]] batch<T> library_input(job& j, index i) {
    strided_layout t = j.input(i);
    const batch<T> in_place = batch_of<T>(j, t);
    if (is_aligned(t, sizeof(T)) && (in_place.is_column_major() || in_place.transposed().is_column_major())) {
        return in_place;
    }
    for (int axis = first_batch_axis; axis < max_rank; ++axis)
        t.extent[axis] = t.stride[axis] == 0 ? 1 : t.extent[axis];
    const strided_layout copied = dense_like(t, reinterpret_cast<char*>(j.scratch<T>(t.size())));
    copy(j, t, copied);
    return batch_of<T>(j, copied);
}

/// The first output if it is aligned as cuBLAS needs, and otherwise scratch of the same shape. In both cases the caller
/// must afterwards `copy` the result to the output, which does nothing if it is already there.
[[nodiscard]] inline strided_layout library_output(job& j) {
    const strided_layout& t = j.output();
    return is_aligned(t, t.element_bytes) ? t : dense_like(t, j.scratch<char>(t.size() * t.element_bytes));
}

/// A batch from `library_input` as cuBLAS takes it: column-major matrices, and whether to transpose them.
template <class T>
struct blas_operand {
    batch<T> stored;
    cublasOperation_t op;

    explicit blas_operand(const batch<T>& a) noexcept
        : stored(a.is_column_major() ? a : a.transposed()), op(a.is_column_major() ? CUBLAS_OP_N : CUBLAS_OP_T) {}
};

struct pointer_thread {
    strided<1> items;
    char** to;

    REAM_INLINE void operator()(index item) const { to[item] = items.at(item); }
};

/// The device array of pointers that most batched routines take.
template <class T>
[[nodiscard]] native_t<T>** pointers(job& j, const batch<T>& a) {
    auto** to = j.scratch<char*>(j.items());
    j.launch(j.items(), pointer_thread{a.items, to});
    return reinterpret_cast<native_t<T>**>(to);
}

/// XsyevBatched fails at about twice this many matrices. The other routines document no limit.
inline constexpr index most_items_per_call = 16384;

/// The most items for one library call, if each item spans `span` elements. The libraries count the elements of a call
/// in an `int`.
[[nodiscard]] inline index cut_size(const job& j, index span) noexcept {
    const index fitting = std::numeric_limits<int>::max() / std::max<index>(span, 1);
    return std::clamp<index>(fitting, 1, std::min(j.items(), most_items_per_call));
}

/// Splits the batch into runs of at most `size` items, and calls `f(first, count)` for each.
template <class Function>
void for_each_run(const job& j, index size, Function f) {
    for (index first = 0; first < j.items(); first += size) f(first, std::min(size, j.items() - first));
}

/// As `for_each_run`, with the longest runs that one library call takes. Does nothing if the matrices are empty.
template <class Function>
void for_each_cut(const job& j, index span, Function f) {
    if (span > 0) for_each_run(j, cut_size(j, span), f);
}

/// As `for_each_cut`, for a routine whose workspace may be half a megabyte for each small matrix. The runs are
/// shortened to bound that memory. `sizes_for(count)` returns the workspace sizes for `count` matrices, and every call
/// of `f(first, count, room)` gets the same workspace.
template <class Sizes, class Function>
void for_each_cut_in_room(job& j, index span, const Sizes& sizes_for, Function f) {
    constexpr index budget = index{1} << 28, most_sampled = 16;
    if (span == 0 || j.items() == 0) return;
    // The size for one matrix is estimated from a few, because a query for many could overflow. The sample is the same
    // for every chunk, so that a shorter chunk never asks for more scratch.
    const index sample = std::clamp<index>(budget / span, 1, std::min(j.whole_batch(), most_sampled));
    const index each = std::max<index>(static_cast<index>(sizes_for(sample).device_bytes) / sample, 1);
    const index size = std::clamp<index>(budget / each, 1, cut_size(j, span));
    workspace room = sizes_for(size);
    const workspace last = j.items() % size != 0 ? sizes_for(j.items() % size) : room;
    room.device_bytes = std::max(room.device_bytes, last.device_bytes);
    room.host_bytes = std::max(room.host_bytes, last.host_bytes);
    j.provide(room);
    for_each_run(j, size, [&](index first, index count) { f(first, count, room); });
}

template <class Body>
struct element_thread {
    Body body;
    index rows, cols;

    REAM_INLINE void operator()(index flat) const {
        const index row = flat / cols;
        body(row / rows, row % rows, flat - row * cols);
    }
};

/// Runs `body(item, i, k)` for each element of a rows x cols matrix of each item.
template <class Body>
void for_each_element(job& j, index rows, index cols, const Body& body) {
    j.launch(j.items() * rows * cols, element_thread<Body>{body, rows, cols});
}

}  // namespace ream::inline REAM_TARGET::detail::cuda
