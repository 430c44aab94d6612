// How a kernel sees its operands: strided matrices whose elements are lanes.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../base/status.hpp"
#include "../simd/lanes.hpp"
#include "../simd/transpose.hpp"
#include "runs.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

using index = std::int64_t;

/// The extents of one operand's matrices, and its strides in bytes.
struct matrix_layout {
    index rows, cols, row_stride, col_stride;
};

/// A view of a matrix whose entries are of the lane type V. Strides are in bytes.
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
    /// Reverses both rows and columns, which turns an upper triangle into a lower one.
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

/// Some kernels take a `pause` function and call it once for each column, so that their caller can prefetch a little at
/// a time. This is the default, which does nothing.
struct no_pause {
    REAM_INLINE void operator()() const {}
};

/// Lanes of another element type, as many as V has.
template <class V, class U>
using lanes_like = lane<U, width_of<V>>;

/// Whether a is one real matrix with contiguous columns, so that a loop along rows is faster on its transpose.
template <class V>
REAM_INLINE bool runs_down(matrix<V> a) {
    return is_run<V>(a.row_stride) && (a.cols == 1 || !is_run<V>(a.col_stride));
}

template <class V>
[[gnu::noinline]] REAM_PORTABLE void fill(matrix<V> a, V x) {
    if (runs_down(a)) a = a.transposed();
    for (index i = 0; i < a.rows; ++i) {
        const auto write = [&]<class U>(U, index j) __attribute__((always_inline)) { store(a.at(i, j), U(x)); };
        for_each_run<V>(a.cols, is_run<V>(a.col_stride), write);
    }
}

#ifdef REAM_HAS_TRANSPOSE
/// Copies from contiguous columns to contiguous rows, in square blocks. Both extents must be at least `Side`. The last
/// blocks overlap those before them.
template <class T, int Side = native_width<T>>
[[gnu::noinline]] void copy_transposing(const matrix<T>& source, const matrix<T>& target) {
    const matrix<T> from = source, to = target;
    index columns[Side];
    for (int k = 0; k < Side; ++k) columns[k] = k * from.col_stride;
    for (index row = 0; row < to.rows; row += Side) {
        for (index column = 0; column < to.cols; column += Side) {
            const index i = row + Side < to.rows ? row : to.rows - Side;
            const index j = column + Side < to.cols ? column : to.cols - Side;
            transposer<T, Side, Side>::to_lanes(from.at(i, j), columns, to.at(i, j), to.row_stride);
        }
    }
}
#endif

template <class V>
REAM_PORTABLE void copy(matrix<V> from, matrix<V> to) {
    if (runs_down(to)) {
        from = from.transposed();
        to = to.transposed();
    }
    const bool writes_runs = is_run<V>(to.col_stride), reads_runs = is_run<V>(from.col_stride);
#ifdef REAM_HAS_TRANSPOSE
    if constexpr (plain_real<V>) {
        const bool large = to.rows >= native_width<V> && to.cols >= native_width<V>;
        if (large && writes_runs && !reads_runs && is_run<V>(from.row_stride)) return copy_transposing(from, to);
    }
#endif
    for (index i = 0; i < to.rows; ++i) {
        const auto move = [&]<class U>(U, index j) __attribute__((always_inline)) {
            store(to.at(i, j), load<U>(from.at(i, j)));
        };
        for_each_run<V>(to.cols, writes_runs && reads_runs, move);
    }
}

/// The sum of |Re| + |Im| along one row.
template <class V>
REAM_INLINE real_of<V> sum_of_sizes(matrix<V> row) {
    real_of<V> sum[1] = {real_of<V>(0)};
    const auto add = [&]<class U>(U(&sums)[1], index j) __attribute__((always_inline)) {
        sums[0] += abs1(load<run_of<V, U>>(row.at(0, j)));
    };
    sum_runs<1, V>(row.cols, is_run<V>(row.col_stride), sum, add);
    return sum[0];
}

/// Sets every entry to x in the chosen lanes. The other lanes keep every bit.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void fill_lanes(matrix<V> a, mask_of<V> chosen, V x) {
    for (index i = 0; i < a.rows; ++i) {
        for (index j = 0; j < a.cols; ++j) a.set(i, j, select(chosen, x, a(i, j)));
    }
}

/// A triangle of a matrix, or all of it.
enum class part : std::uint8_t { whole, lower, upper };

/// Whether all entries in a part of a are finite. `skip` = 1 leaves out a triangle's diagonal.
template <class V>
[[gnu::noinline]] REAM_PORTABLE mask_of<V> all_finite(matrix<V> a, part read = part::whole, index skip = 0) {
    if (read == part::upper || (read == part::whole && runs_down(a))) a = a.transposed();
    mask_of<V> finite(true);
    for (index i = 0; i < a.rows; ++i) {
        const index end = read == part::whole || i + 1 - skip > a.cols ? a.cols : i + 1 - skip;
        if constexpr (plain_real<V>) {
            if (end >= 16 && is_finite(sum_of_sizes(a.block(i, 0, 1, end)))) continue;
        }
        for (index j = 0; j < end; ++j) finite = finite && is_finite(a(i, j));
    }
    return finite;
}

/// Whether the entries that define a Hermitian matrix are finite: those below the diagonal, and the real parts on it.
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
        const index first = i + offset + 1 > 0 ? i + offset + 1 : 0;
        const auto clear = [&]<class U>(U zero, index j) __attribute__((always_inline)) {
            store(a.at(i, first + j), zero);
        };
        for_each_run<V>(a.cols - first, is_run<V>(a.col_stride), clear);
    }
}

/// If n is 2, 3 or 4, calls f with n as a compile-time constant, so that f's loops unroll, and returns true. This is
/// done only for real packs: no other lane type gains enough to pay for the compile time.
template <class V, class Function>
REAM_INLINE bool with_small_size(index n, Function f) {
    if constexpr (1 < width_of<V> && !is_complex_lane<V>) {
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

}  // namespace ream::inline REAM_TARGET::detail::lanes
