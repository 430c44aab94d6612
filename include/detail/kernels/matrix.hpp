// How a kernel sees its operands: strided matrices whose elements are lanes.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../graph/node.hpp"
#include "../simd/lanes.hpp"

namespace ream::detail::lanes {

using index = std::int64_t;

/// The status of a matrix outside the domain of a function, or of an equation with no unique solution.
inline constexpr int status_undefined = -5;

/// The extents of one operand's matrices, and its strides in bytes.
struct matrix_layout {
    index rows, cols, row_stride, col_stride;
};

template <class V>
struct matrix {
    char* data;
    index rows, cols, row_stride, col_stride;

    [[nodiscard]] REAM_INLINE char* at(index i, index j) const { return data + i * row_stride + j * col_stride; }
    [[nodiscard]] REAM_INLINE V operator()(index i, index j) const { return held(load<V>(at(i, j))); }
    REAM_INLINE void set(index i, index j, const V& x) const { store(at(i, j), x); }

    [[nodiscard]] REAM_INLINE matrix transposed() const { return {data, cols, rows, col_stride, row_stride}; }
    [[nodiscard]] REAM_INLINE matrix block(index i, index j, index row_count, index col_count) const {
        return {at(i, j), row_count, col_count, row_stride, col_stride};
    }
    [[nodiscard]] REAM_INLINE matrix rows_reversed() const {
        return {at(rows > 0 ? rows - 1 : 0, 0), rows, cols, -row_stride, col_stride};
    }
    /// Turns an upper triangle into a lower one.
    [[nodiscard]] REAM_INLINE matrix reversed() const {
        return rows_reversed().transposed().rows_reversed().transposed();
    }
};

/// The operands of one call: inputs, then outputs. Outputs are row-major and overlap nothing.
template <class V>
struct frame {
    char* const* data;
    const matrix_layout* layouts;
    int count;

    /// An operand of another lane type, such as `real_of<V>`.
    template <class U>
    [[nodiscard]] REAM_INLINE matrix<U> as(int i) const {
        return {data[i], layouts[i].rows, layouts[i].cols, layouts[i].row_stride, layouts[i].col_stride};
    }
    [[nodiscard]] REAM_INLINE matrix<V> operator[](int i) const { return as<V>(i); }
};

/// Lanes of another element type, as many as V has.
template <class V, class U>
using lanes_like = lane<U, width_of<V>>;

template <class V>
REAM_PORTABLE void fill(matrix<V> a, V x) {
    for (index i = 0; i < a.rows; ++i) {
        for (index j = 0; j < a.cols; ++j) a.set(i, j, x);
    }
}

template <class V>
REAM_PORTABLE void copy(matrix<V> from, matrix<V> to) {
    for (index i = 0; i < to.rows; ++i) {
        for (index j = 0; j < to.cols; ++j) to.set(i, j, from(i, j));
    }
}

/// Overwrites the matrices of some lanes, and keeps every bit of the others.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void fill_lanes(matrix<V> a, mask_of<V> chosen, V x) {
    for (index i = 0; i < a.rows; ++i) {
        for (index j = 0; j < a.cols; ++j) a.set(i, j, select(chosen, x, a(i, j)));
    }
}

/// A triangle of a matrix, or all of it.
enum class part : std::uint8_t { whole, lower, upper };

/// Whether a part is finite. `skip` = 1 leaves out a triangle's diagonal.
template <class V>
[[gnu::noinline]] REAM_PORTABLE mask_of<V> all_finite(matrix<V> a, part read = part::whole, index skip = 0) {
    if (read == part::upper) a = a.transposed();
    mask_of<V> finite(true);
    for (index i = 0; i < a.rows; ++i) {
        const index end = read == part::whole || i + 1 - skip > a.cols ? a.cols : i + 1 - skip;
        for (index j = 0; j < end; ++j) finite = finite && is_finite(a(i, j));
    }
    return finite;
}

/// Whether all that stands for a Hermitian matrix is finite: its lower triangle, with a real diagonal.
template <class V>
REAM_PORTABLE mask_of<V> hermitian_is_finite(matrix<V> a) {
    mask_of<V> finite = all_finite(a, part::lower, 1);
    for (index i = 0; i < a.rows; ++i) finite = finite && is_finite(real(a(i, i)));
    return finite;
}

/// Zeros the entries with j - i > offset.
template <class V>
REAM_INLINE void clear_above(matrix<V> a, index offset = 0) {
    for (index i = 0; i < a.rows; ++i) {
        for (index j = i + offset + 1 > 0 ? i + offset + 1 : 0; j < a.cols; ++j) a.set(i, j, V(0));
    }
}

/// Calls f with n as a compile-time constant if it is small, so that f's loops unroll. Real packs only: nothing else
/// gains enough to pay for the compile time.
template <class V, class Function>
REAM_INLINE bool with_small_size(index n, Function f) {
    if constexpr (width_of < V >> 1 && !is_complex_lane<V>) {
        switch (n) {
            case 2: f(std::integral_constant<int, 2>{}); return true;
            case 3: f(std::integral_constant<int, 3>{}); return true;
            case 4: f(std::integral_constant<int, 4>{}); return true;
            default: break;
        }
    }
    return false;
}

/// Runs a matrix operation on one frame, and stores the status that it returns in the last operand.
template <class V, class Op>
REAM_INLINE void run_on(const Op& op, const frame<V>& operands) {
    if constexpr (Op::has_status) {
        store(operands.data[operands.count - 1], convert<std::int32_t>(op(operands)));
    } else {
        op(operands);
    }
}

}  // namespace ream::detail::lanes
