// Folds a set of axes by sum, maximum or minimum.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <numeric>
#include <tuple>
#include <type_traits>

#include "../../../ream/core/elementwise.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Folds some axes pairwise with add_fn, maximum_fn or minimum_fn. If they hold no elements, the result is `identity`.
template <class Function, class T>
struct reduce_op {
    using function = Function;
    using value_type = T;
    static constexpr bool is_sum = std::is_same_v<Function, lanes::add_fn>;
    static constexpr const char* name = is_sum ? "sum" : Function::name;
    static constexpr node_kind kind = is_sum && is_inexact<T> ? node_kind::sum : node_kind::reduction;
    axis_set axes;
    number_cell identity;

    [[nodiscard]] auto key() const noexcept { return std::tuple(axes); }
};

template <class Function, class T>
[[nodiscard]] T identity_of() noexcept {
    using limits = std::numeric_limits<T>;
    if constexpr (std::is_same_v<Function, lanes::add_fn>) {
        return T{};
    } else if constexpr (std::is_same_v<Function, lanes::minimum_fn>) {
        return limits::has_infinity ? limits::infinity() : limits::max();
    } else {
        return limits::has_infinity ? static_cast<T>(-limits::infinity()) : limits::lowest();
    }
}

template <class Function, class T, class Space, bool Tracked>
[[nodiscard, gnu::noinline]] value reduce_value(const value& x, axis_set axes) {
    axes &= long_axes(x.shape());
    if (axes == 0) return x;
    const result_type type{collapsed(x.shape(), axes), element_of<T>};
    const reduce_op<Function, T> op{axes, cell_of(identity_of<Function, T>())};
    return make_node < Space, Tracked && is_inexact < T >> (op, {&x, 1}, {&type, 1});
}

template <class Function, class T, class X>
[[nodiscard]] auto reduce(const X& x, axis_set axes) {
    using space = space_of<X>;
    return term<T, space, X::tracked>(reduce_value<Function, T, space, X::tracked>(value_as<T, space>(x), axes));
}

/// Masks and integers are summed and multiplied in 64 bits.
template <class T>
using total_t = std::conditional_t<is_inexact<T> || sizeof(T) == 8, T, std::int64_t>;

/// Counts the nonzero elements. A real x is counted in its own type if that is exact, which keeps the stage free of
/// integer arithmetic.
template <class X>
[[nodiscard]] auto count_of_nonzero(const X& x, axis_set axes) {
    using T = typename X::value_type;
    using space = space_of<X>;
    using counts = term<std::int64_t, space, X::tracked>;
    if constexpr (is_real<T>) {
        if (size_along(x.shape(), axes) <= std::int64_t{1} << std::numeric_limits<T>::digits) {
            const term<T, space, false> ones(value_as<T, space>(cast<bool>(x)));
            return counts(value_as<std::int64_t, space>(reduce<lanes::add_fn, T>(ones, axes)));
        }
    }
    return counts(
        reduce_value<lanes::add_fn, std::int64_t, space, false>(value_as<std::int64_t, space>(cast<bool>(x)), axes));
}

/// The optional axis argument of a reduction: nothing, or one integer.
template <class... Axis>
concept optional_axis = sizeof...(Axis) <= 1 && (std::is_integral_v<Axis> && ...);

/// The axes that a reduction folds: the given axis, or else the rows and columns.
[[nodiscard]] inline axis_set reduced_axes(const char* function, const shape& s) {
    require_matrices(function, "x", s);
    return matrix_axes;
}
template <std::integral Axis>
[[nodiscard]] axis_set reduced_axes(const char* function, const shape& s, Axis axis) {
    return only(internal_axis(function, static_cast<std::int64_t>(axis), s));
}

/// If no axis was given, the result is 1 x 1 for each matrix. This puts those extents into its type.
template <class... Axis, class E>
[[nodiscard]] auto as_reduced(const E& e) {
    if constexpr (sizeof...(Axis) == 0) {
        return expression<typename E::formula, 1, 1, typename E::space_type, E::tracked>(e.operands());
    } else {
        return e;
    }
}

template <class Function, class X, class... Axis>
[[nodiscard]] auto extreme(const char* function, const X& x, Axis... axis) {
    require_ordered<X>();
    const axis_set axes = reduced_axes(function, x.shape(), axis...);
    if (size_along(x.shape(), axes) == 0)
        fail(function, "shape ", x.shape(), " has no elements along the reduced axes");
    return as_reduced<Axis...>(reduce<Function, typename X::value_type>(x, axes));
}

/// The position of the first NaN, or else of the first extreme, counted in row-major order through the reduced axes.
template <class Function, class X, class... Axis>
[[nodiscard]] auto position_of_extreme(const char* function, const X& x, Axis... axis) {
    using T = typename X::value_type;
    using space = space_of<X>;
    const term<T, space, X::tracked> values(value_as<T, space>(x));
    const auto peak = extreme<Function>(function, values, axis...);
    const axis_set axes = reduced_axes(function, x.shape(), axis...);
    const result_type type{collapsed(x.shape(), ~axes), element_of<std::int64_t>};
    const value positions = make_literal(type, bytes_of(type));
    auto* first = reinterpret_cast<std::int64_t*>(storage_of(positions).layout.base);
    std::iota(first, first + type.shape.size(), std::int64_t{0});
    const auto candidates =
        where(values == peak || isnan(values), term<std::int64_t, space, false>(positions), type.shape.size());
    return as_reduced<Axis...>(reduce<lanes::minimum_fn, std::int64_t>(candidates, axes));
}

}  // namespace ream::inline REAM_TARGET::detail
