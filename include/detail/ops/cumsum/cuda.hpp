// The CUDA lowering of running sums. CUB's scan is not used, since its grouping of the terms, and so its rounding,
// depends on the timing of its blocks. A short column has one thread. A long column is cut into pieces: a thread sums
// each piece, those sums are scanned in the same way, and each thread then writes the running sums of its piece.
#pragma once

#include <type_traits>

#include "../../cuda/batch.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class T>
struct cumsum_thread {
    batch<T> from, to;

    REAM_INLINE void operator()(index item, index /*row*/, index k) const {
        lanes::cumsum(from[item].block(0, k, to.rows, 1), to[item].block(0, k, to.rows, 1));
    }
};

/// The sum of a piece of a column. A later piece may cancel it, so it must neither lose digits nor overflow: `lost`
/// keeps the rounding errors of `rounded`, and `huge` sums the very large terms apart, scaled by `shrink`.
template <class T>
struct piece_sum {
    static constexpr double least_huge = 0x1p900, shrink = 0x1p-64;
    double rounded = 0, lost = 0, huge = 0;

    REAM_INLINE void add(double x) {
        if (!(lanes::abs(x) < least_huge)) return void(huge += x * shrink);
        const double next = rounded + x, taken = next - rounded;
        lost += (rounded - (next - taken)) + (x - taken);
        rounded = next;
    }
    REAM_INLINE void add(const piece_sum& more) {
        add(more.rounded);
        lost += more.lost;
        huge += more.huge;
    }
    [[nodiscard]] REAM_INLINE T value() const { return static_cast<T>(huge / shrink + rounded + lost); }
};

template <class T>
requires is_complex<T>
struct piece_sum<T> {
    piece_sum<real_t<T>> re, im;

    template <class Complex>
    REAM_INLINE void add(const Complex& z) {
        re.add(z.re);
        im.add(z.im);
    }
    [[nodiscard]] REAM_INLINE lanes::lane<T, 1> value() const { return {re.value(), im.value()}; }
};

template <class T>
requires std::is_integral_v<T>
struct piece_sum<T> {
    T total = 0;

    REAM_INLINE void add(T x) { total = lanes::add_fn::apply(total, x); }
    REAM_INLINE void add(const piece_sum& more) { add(more.total); }
    [[nodiscard]] REAM_INLINE T value() const { return total; }
};

/// The columns to scan at the top level: the node's own input and output.
template <class T>
struct given_columns {
    batch<T> from, to;
    index rows, cols;

    [[nodiscard]] REAM_INLINE auto get(index item, index i, index k) const { return from[item](i, k); }
    REAM_INLINE void set(index item, index i, index k, const piece_sum<T>& sum) const {
        to[item].set(i, k, sum.value());
    }
};

/// The columns to scan at a deeper level. Row i holds the sums of piece i of the level above.
template <class T>
struct piece_columns {
    piece_sum<T>* sums;
    index rows, cols;

    [[nodiscard]] REAM_INLINE piece_sum<T>& get(index item, index i, index k) const {
        return sums[(item * rows + i) * cols + k];
    }
    REAM_INLINE void set(index item, index i, index k, const piece_sum<T>& sum) const { get(item, i, k) = sum; }
};

template <class T, class Columns>
struct piece_thread {
    static constexpr index piece_rows = 64;
    Columns columns;
    piece_columns<T> pieces;
    /// If false, the thread only stores the total of its piece.
    bool writes_running_sums;

    REAM_INLINE void operator()(index item, index piece, index k) const {
        piece_sum<T> sum = writes_running_sums && piece > 0 ? pieces.get(item, piece - 1, k) : piece_sum<T>{};
        for (index i = piece * piece_rows; i < (piece + 1) * piece_rows && i < columns.rows; ++i) {
            sum.add(columns.get(item, i, k));
            if (writes_running_sums) columns.set(item, i, k, sum);
        }
        if (!writes_running_sums) pieces.set(item, piece, k, sum);
    }
};

template <class T>
struct lowering<cumsum_op<T>> {
    using slot = typename cumsum_op<T>::slot;

    static void run(const cumsum_op<T>& op, job& j) {
        constexpr index longest_alone = 256;
        const auto turned = [&](const batch<T>& a) { return op.upwards ? a.rows_reversed() : a; };
        const batch<T> from = turned(operand<T>(j, slot::x)), to = turned(operand<T>(j, slot::y));
        if (to.rows <= longest_alone) return for_each_element(j, 1, to.cols, cumsum_thread<T>{from, to});
        add_down(j, given_columns<T>{from, to, to.rows, to.cols});
    }

private:
    template <class Columns>
    static void add_down(job& j, const Columns& columns) {
        using thread = piece_thread<T, Columns>;
        piece_columns<T> pieces{nullptr, (columns.rows - 1) / thread::piece_rows + 1, columns.cols};
        if (pieces.rows > 1) {
            pieces.sums = j.scratch<piece_sum<T>>(j.items() * pieces.rows * pieces.cols);
            for_each_element(j, pieces.rows, pieces.cols, thread{columns, pieces, false});
            add_down(j, pieces);
        }
        for_each_element(j, pieces.rows, pieces.cols, thread{columns, pieces, true});
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
