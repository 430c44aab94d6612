// Solves a tiny real Sylvester equation as one linear system K x = c in the entries of X. Unlike a Schur form, that
// needs no iteration, so it runs in lanes. The solution is accepted only where it is shown to be as accurate as one
// from Schur forms.
#pragma once

#include <cstdint>

#include "../inv/kernel.hpp"
#include "residual.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

inline constexpr int most_direct_unknowns = 16;

/// For N unknowns, the workspace `work` is (3 N) x (N + 1). Both `work` and x must be row-major.
template <class V>
class direct_sylvester {
public:
    REAM_INLINE direct_sylvester(const sylvester_equation<V>& equation, matrix<V> x, matrix<V> work)
        : equation_(equation),
          x_(x),
          unknowns_(x.rows * x.cols),
          entries_{x.data, unknowns_, 1, x.cols == 1 ? x.row_stride : x.col_stride, 0},
          k_(work.block(0, 0, unknowns_, unknowns_)),
          lu_(work.block(unknowns_, 0, unknowns_, unknowns_)),
          inverse_(work.block(2 * unknowns_, 0, unknowns_, unknowns_)),
          residual_(work.block(0, unknowns_, unknowns_, 1)) {}

    /// Writes x, and returns the lanes to accept: those where K is far from singular, and each scalar equation holds to
    /// within the rounding of its own terms.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE mask_of<V> solve() const {
        // Beyond 256 in single precision, the Schur path does better, because it then refines its solution in double.
        constexpr int largest_condition = sizeof(scalar_of<V>) == 4 ? 256 : 4096;
        invert();
        fill(x_, V(0));
        for (int step = 0; step < 2; ++step) {
            (void)find_residual();
            add_correction();
        }
        const V left = largest_row_sum(equation_.a), right = largest_row_sum(equation_.b.transposed());
        const V size = is_continuous() ? left + right : V(1) + left * right;
        return size * largest_row_sum(inverse_) <= V(largest_condition) && find_residual();
    }

private:
    sylvester_equation<V> equation_;
    matrix<V> x_;
    index unknowns_;
    matrix<V> entries_, k_, lu_, inverse_, residual_;

    [[nodiscard]] REAM_INLINE bool is_continuous() const { return equation_.kind == sylvester_kind::continuous; }

    /// The largest sum of magnitudes in a row, or NaN if any entry is NaN.
    [[nodiscard]] REAM_PORTABLE static V largest_row_sum(matrix<V> a) {
        V most(0);
        for (index i = 0; i < a.rows; ++i) {
            const V sum = sum_of_sizes(a.block(i, 0, 1, a.cols));
            most = select(sum > most || sum != sum, sum, most);
        }
        return most;
    }

    /// The coefficient of X[k, l] in the equation for C[i, j].
    [[nodiscard]] REAM_INLINE V coefficient(index i, index j, index k, index l) const {
        const V a = equation_.a(i, k), b = equation_.b(l, j);
        return is_continuous() ? (l == j ? a : V(0)) + (k == i ? b : V(0)) : V(k == i && l == j ? 1 : 0) - a * b;
    }

    REAM_INLINE void invert() const {
        const index n = x_.cols;
        for (index i = 0; i < x_.rows; ++i) {
            for (index j = 0; j < n; ++j) {
                for (index k = 0; k < x_.rows; ++k) {
                    for (index l = 0; l < n; ++l) k_.set(i * n + j, k * n + l, coefficient(i, j, k, l));
                }
            }
        }
        copy(k_, lu_);
        std::int64_t swaps[most_direct_unknowns * words_per_pivot<V>];
        const pivot_column<V> pivots{reinterpret_cast<char*>(swaps), unknowns_, 1, sizeof swaps / most_direct_unknowns,
                                     0};
        lu_in_place(lu_, pivots, true);
        V one(1);
        invert_factors(lu_, pivots, matrix<V>{reinterpret_cast<char*>(&one), unknowns_, 1, 0, 0}, inverse_);
    }

    /// Writes the residual, and returns the lanes in which it is only rounding error. An equation whose terms are near
    /// underflow proves nothing, and is not accepted.
    [[nodiscard]] REAM_PORTABLE mask_of<V> find_residual() const {
        const V rounding = residual_rounding(x_);
        mask_of<V> holds(true);
        for (index p = 0; p < unknowns_; ++p) {
            V rest = equation_.c(p / x_.cols, p % x_.cols), size = abs(rest);
            for (index q = 0; q < unknowns_; ++q) {
                rest = multiply_add(-k_(p, q), entries_(q, 0), rest);
                size = multiply_add(abs(k_(p, q)), abs(entries_(q, 0)), size);
            }
            residual_.set(p, 0, rest);
            holds = holds && abs(rest) <= rounding * size && is_finite(size) &&
                    (size == V(0) || size >= V(smallest_normal<V> / epsilon<V>));
        }
        return holds;
    }

    REAM_INLINE void add_correction() const {
        for (index p = 0; p < unknowns_; ++p) {
            V sum(0);
            for (index q = 0; q < unknowns_; ++q) sum = multiply_add(inverse_(p, q), residual_(q, 0), sum);
            entries_.set(p, 0, entries_(p, 0) + sum);
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes
