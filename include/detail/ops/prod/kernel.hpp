// The kernels of products over a matrix, its rows or its columns, and of their adjoint. A product is first computed
// plainly. Only if it overflows or underflows on the way is it computed again, with the exponent kept apart.
#pragma once

#include "../../lanes/fold.hpp"
#include "../../lanes/wide_number.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Folds entries into their product, and tracks the smallest partial product to detect underflow. Overflow needs no
/// tracking, since the product then stays infinite or NaN.
struct product_fold {
    template <class V>
    struct state {
        V product;
        real_of<V> least;
    };

    template <class V>
    REAM_INLINE state<V> first(V x) const {
        return {x, real_of<V>(1)};
    }
    template <class V>
    REAM_INLINE state<V> add(state<V> s, V x) const {
        const V product = s.product * x;
        return {product, smaller(s.least, largest_part(product))};
    }
    template <class V>
    REAM_INLINE state<V> merge(state<V> a, state<V> b) const {
        return add(state<V>{a.product, smaller(a.least, b.least)}, b.product);
    }
};

/// Whether a product of this size is far enough from underflow that its real and imaginary parts have lost no digits.
template <class R>
REAM_INLINE mask_of<R> has_all_digits(R size) {
    return size >= R(smallest_normal<R> / epsilon<R>);
}

template <class V>
REAM_INLINE mask_of<V> is_finite_and_not_zero(V x) {
    return is_finite(x) && x != V(0);
}

/// The product of all entries if `takes_all`, and otherwise of those that are finite and not zero.
template <class V>
[[gnu::noinline]] REAM_PORTABLE wide_number<V> wide_product(matrix<V> a, bool takes_all) {
    wide_number<V> product(V(1));
    for (index i = 0; i < a.rows; ++i) {
        for (index j = 0; j < a.cols; ++j)
            product.multiply(takes_all ? a(i, j) : select(is_finite_and_not_zero(a(i, j)), a(i, j), V(1)));
    }
    return product;
}

template <class V>
REAM_INLINE void multiply_entries(matrix<V> x, matrix<V> y) {
    for (index i = 0; i < y.rows; ++i) {
        for (index j = 0; j < y.cols; ++j) {
            const matrix<V> part = folded_part(x, y, i, j);
            const auto plain = fold_entries(product_fold{}, part);
            const auto fits = has_all_digits(plain.least) && is_finite(plain.product);
            y.set(i, j, all(fits) ? plain.product : select(fits, plain.product, wide_product(part, true).rounded()));
        }
    }
}

/// `other_factors` for the chosen lanes, in which a plain quotient would be wrong. Zeros, infinities and NaN cannot be
/// divided out, so their products before and after each entry are accumulated from both ends.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void repair_other_factors(matrix<V> x, matrix<V> others, mask_of<V> chosen) {
    const wide_number<V> regular = wide_product(x, false);
    const index count = x.rows * x.cols;
    V before(1), after(1);
    for (index k = 0; k < count; ++k) {
        const index i = k / x.cols, j = k % x.cols;
        others.set(i, j, select(chosen, before, others(i, j)));
        before = select(is_finite_and_not_zero(x(i, j)), before, before * x(i, j));
    }
    for (index k = count - 1; k >= 0; --k) {
        const index i = k / x.cols, j = k % x.cols;
        const auto is_regular = is_finite_and_not_zero(x(i, j));
        wide_number<V> rest = regular;
        rest.divide(select(is_regular, x(i, j), V(1)));
        rest.multiply(others(i, j) * after);
        others.set(i, j, select(chosen, rest.rounded(), others(i, j)));
        after = select(is_regular, after, after * x(i, j));
    }
}

/// For each entry of x, the product of the other entries that went into the same entry of y.
template <class V>
REAM_INLINE void other_factors(matrix<V> x, matrix<V> y, matrix<V> others) {
    for (index i = 0; i < y.rows; ++i) {
        for (index j = 0; j < y.cols; ++j) {
            const matrix<V> from = folded_part(x, y, i, j), to = folded_part(others, y, i, j);
            const V product = y(i, j);
            for (index row = 0; row < from.rows; ++row) {
                const auto divide = [&]<class U>(U, index k) __attribute__((always_inline)) {
                    store(to.at(row, k), U(product) / load<U>(from.at(row, k)));
                };
                for_each_run<V>(from.cols, is_run<V>(from.col_stride) && is_run<V>(to.col_stride), divide);
            }
            const auto fits = has_all_digits(largest_part(product)) && is_finite(product);
            if (!all(fits)) repair_other_factors(from, to, !fits);
        }
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
