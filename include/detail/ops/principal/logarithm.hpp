// The principal logarithm of a standard Schur form T (schur/standard_blocks.hpp), by inverse scaling and squaring: log
// T = 2ˢ log(I + X), where I + X is the result of s square roots. The Fréchet derivative differentiates each step
// (Al-Mohy, Higham and Relton 2013). The Padé approximant is evaluated as the Gauss quadrature of log(I + X) = ∫₀¹ (I +
// t X)⁻¹ X dt.
#pragma once

#include "../../simd/exponent.hpp"
#include "root.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class V>
struct inverse_scaling_and_squaring {
    using R = real_of<V>;

    /// Workspaces: x and `term` are as large as T, and `carried` has two columns.
    matrix<V> x, term, carried;

    /// Writes log T, and returns the status.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE int logarithm(matrix<V> t, matrix<V> result) const {
        const index roots = take_roots(t, t.rows, R(0.25), t.block(0, 0, 0, 0));
        if (roots < 0) return status_overflow;
        fill(result, V(0));
        fill(term, V(0));
        for (int point = 0; point < points; ++point) {
            const auto [node, weight] = gauss_point(point);
            add_quotient(1 / node, weight / node, result);
        }
        for (index i = 0; i < t.rows; ++i) {
            for (index j = i + 1; j < t.rows; ++j)
                result.set(i, j, times_power_of_two(result(i, j), static_cast<double>(roots)));
        }
        // Subtracting I has lost digits in the diagonal blocks, so they are computed directly from their eigenvalues.
        for (index k = 0, width = 0; k < t.rows; k += width) {
            width = width_of_block(t, k);
            const complex_of<V> value = eigenvalue_of_block(t, k), image = log(value);
            const bool nearly_real = image.im < epsilon<V>;
            write_function_of_block(t.block(k, k, width, width), image, nearly_real ? R(1) : image.im,
                                    nearly_real ? value.re : value.im, result.block(k, k, width, width));
        }
        return 0;
    }

    /// Writes L(T, E), overwrites E, and returns the status. `order` is the order of the user's matrix. For a higher
    /// derivative T is larger: it has copies of its leading block of that order on its diagonal, and directions above
    /// them. Only the leading block decides the number of roots, since the size of a direction does not matter.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE int derivative(matrix<V> t, index order, matrix<V> e,
                                                              matrix<V> result) const {
        if (take_roots(t, order, R(0.125), e) < 0) return status_overflow;
        fill(result, V(0));
        for (int point = 0; point < points; ++point) {
            const auto [node, weight] = gauss_point(point);
            V shift(1 / node);
            copy(e, term);
            int status = 0;
            for (index j = 0; j < t.rows && status == 0; ++j)
                status = solve_shifted(x, shift, column_of(term, j), carried);
            for (index i = 0; i < t.rows && status == 0; ++i)
                status = solve_sylvester_in_place(as_matrix(shift), x, term.block(i, 0, 1, t.rows), carried);
            if (status != 0) return status;
            add_term(weight / (node * node), result);
        }
        return 0;
    }

private:
    /// With this many points, the quadrature is exact to rounding up to ‖X‖ = 1/4, and its first few derivatives up to
    /// 1/8.
    static constexpr int points = sizeof(R) == 4 ? 4 : 7;

    struct weighted_node {
        R node, weight;
    };

    [[nodiscard]] REAM_INLINE static weighted_node gauss_point(int k) {
        // The nodes and weights of the left half of each quadrature on [0, 1]. The right half is its mirror image.
        constexpr double four[][2] = {{0.06943184420297371, 0.17392742256872692},
                                      {0.33000947820757187, 0.32607257743127305}};
        constexpr double seven[][2] = {{0.025446043828620736, 0.06474248308443485},
                                       {0.12923440720030277, 0.13985269574463832},
                                       {0.2970774243113014, 0.19091502525255946},
                                       {0.5, 0.2089795918367347}};
        const bool mirrored = 2 * k >= points;
        const double* point = (points == 4 ? four : seven)[mirrored ? points - 1 - k : k];
        return {static_cast<R>(mirrored ? 1 - point[0] : point[0]), static_cast<R>(point[1])};
    }

    /// Adds factor × (X + shift I)⁻¹ X to `sum`, by back substitution. With ‖X‖ ≤ 1/4 and a shift above 1 the diagonal
    /// dominates, so no pivoting is needed and nothing can overflow.
    REAM_INLINE void add_quotient(R shift, R factor, matrix<V> sum) const {
        const bool contiguous = is_run<V>(x.col_stride) && is_run<V>(term.col_stride) && is_run<V>(sum.col_stride);
        for (index end = x.rows, top = 0; end > 0; end = top) {
            top = end - height_of_block(x, end);
            // In a 1 x 1 block, `top` and `last` are the same row. The 2 x 2 formula then solves for that row twice.
            const index last = end - 1;
            const V above = top < last ? x(top, last) : V(0), below = top < last ? x(last, top) : V(0);
            const V first = x(top, top) + V(shift), second = x(last, last) + V(shift);
            const V inverse = V(1) / (first * second - above * below);
            const auto solve = [&]<class U>(U, index column) __attribute__((always_inline)) {
                const index j = top + column, known = smaller(x.rows, j + width_of<U> + 1);
                U upper = load<U>(x.at(top, j)), lower = load<U>(x.at(last, j));
                for (index k = end; k < known; ++k) {
                    const U solved = load<U>(term.at(k, j));
                    upper = multiply_add(U(-x(top, k)), solved, upper);
                    lower = multiply_add(U(-x(last, k)), solved, lower);
                }
                const U rows[2] = {(U(second) * upper - U(above) * lower) * U(inverse),
                                   (U(first) * lower - U(below) * upper) * U(inverse)};
                for (index i = top; i < end; ++i) {
                    store(term.at(i, j), rows[i - top]);
                    store(sum.at(i, j), multiply_add(rows[i - top], U(V(factor)), load<U>(sum.at(i, j))));
                }
            };
            for_each_run<V>(x.cols - top, contiguous && x.cols >= 16, solve);
        }
    }

    REAM_INLINE void add_term(R factor, matrix<V> sum) const {
        for (index i = 0; i < x.rows; ++i) {
            for (index j = 0; j < x.rows; ++j) sum.set(i, j, sum(i, j) + term(i, j) * factor);
        }
    }

    [[nodiscard]] REAM_INLINE bool is_near_identity(index order, R reach) const {
        for (index i = 0; i < order; ++i) {
            R sum = 0;
            for (index j = 0; j < order; ++j) sum += abs1(x(i, j) - V(i == j ? 1 : 0));
            if (!(sum <= reach)) return false;
        }
        return true;
    }

    /// Takes square roots of T until it is within `reach` of I. Leaves X in x, and returns the number s of roots, or -1
    /// on overflow. Unless E is empty, it becomes 2ˢ times the derivative of X along E.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE index take_roots(matrix<V> t, index order, R reach, matrix<V> e) const {
        // Once the eigenvalues are near 1, each root halves the other entries.
        constexpr index most_roots = 2 * exponent_bias<V>;
        copy(t, x);
        index roots = 0;
        for (; !is_near_identity(order, reach); ++roots) {
            if (roots == most_roots || take_root(x, carried) != 0 || !all_finite(x.block(0, 0, order, order)))
                return -1;
            if (e.rows == 0) continue;
            if (solve_sylvester_in_place(x, x, e, carried) != 0) return -1;
            rescale(e, R(2));
        }
        for (index i = 0; i < x.rows; ++i) x.set(i, i, x(i, i) - V(1));
        return roots;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes
