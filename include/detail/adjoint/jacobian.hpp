// Jacobians and Hessians, one matrix for each item of the batch, assembled from products with unit vectors.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <vector>

#include "../graph/item_axis.hpp"
#include "../autodiff/pushforward.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

/// A real literal of zeros, but for a one at each row-major position that is `chosen`.
template <class T, class Space, class Predicate>
[[nodiscard]] auto ones_where(const shape& s, Predicate chosen) {
    const value literal = make_literal(result<T>(s), bytes_of(result<T>(s)));
    auto* entries = reinterpret_cast<T*>(storage_of(literal).layout.base);
    for (std::int64_t i = 0; i < s.size(); ++i) entries[i] = chosen(i) ? 1 : 0;
    return lazy<T, dynamic, dynamic, Space>(literal);
}

/// The shape of one matrix of s, which keeps a rank below 2.
[[nodiscard]] inline shape one_matrix(const shape& s) { return s.rank() < 2 ? s : shape{rows(s), cols(s)}; }

/// The shape of the Jacobian of y in x.
[[nodiscard]] inline shape jacobian_shape(const char* function, const shape& x, const shape& y) {
    for (int axis = first_batch_axis; axis < x.rank(); ++axis) {
        if (extent(x, axis) == 1 || extent(x, axis) == extent(y, axis)) continue;
        fail(function, "f must keep the batch of x ", x, ", but gave shape ", y,
             "; to differentiate across the batch, reshape x to one column");
    }
    return with_matrix(y, rows(y) * cols(y), rows(x) * cols(x));
}

/// Subsets of some probes, all of one size and one for each item, as bits. None holds another (Sperner), so for any two
/// items some probe moves the first and not the second.
struct probe_sets {
    int probes = 1;
    std::vector<std::uint64_t> of_item;

    explicit probe_sets(std::int64_t items) {
        // The count is the binomial coefficient of `probes` and its half.
        for (std::int64_t sets = 1; sets < items;)
            sets = ++probes % 2 == 0 ? 2 * sets : sets * probes / (probes / 2 + 1);
        for (std::uint64_t set = 0; std::ssize(of_item) < items; ++set) {
            if (std::popcount(set) == probes / 2) of_item.push_back(set);
        }
    }
};

/// Marks each item of `product` that responds when other items of x move. A dependence that cancels, such as a shift by
/// the largest entry of the batch, leaves rounding errors in proportion to the item's own derivatives.
template <class R, class Space, class Product, class Matrices>
[[nodiscard]] lazy<bool, dynamic, dynamic, Space> find_coupled_items(const shape& x, const Product& product,
                                                                     const Matrices& own) {
    const lazy<R, dynamic, dynamic, Space> rounding =
        64 * std::numeric_limits<R>::epsilon() * max(abs(stop_gradient(own)), -1);
    const lazy<R, dynamic, dynamic, Space> direction(make_generic(result<R>(x), 0));
    const probe_sets sets(batch_size(x));
    lazy<bool, dynamic, dynamic, Space> coupled;
    for (int probe = 0; probe < sets.probes; ++probe) {
        const auto is_moved = [&](std::int64_t item) { return (sets.of_item.data()[item] >> probe & 1) != 0; };
        const auto moved = ones_where<R, Space>(with_matrix(x, 1, 1), is_moved);
        const auto response = stop_gradient(reshape(Matrices(product(moved * direction)), rounding.shape()));
        coupled = coupled || max(abs(response) > stop_gradient(rounding) && stop_gradient(moved) == 0);
    }
    return coupled;
}

/// The matrices whose column j is `product` of unit matrix j, flattened. That moves every item of x at once, which is
/// right only if none reads another. Unless the graph proves that, it is checked at evaluation.
template <class R, class T, class Space, class Product>
[[nodiscard]] lazy<T, dynamic, dynamic, Space> jacobian_by_columns(const char* function, const shape& x,
                                                                   const shape& whole, const Product& product) {
    using matrices = lazy<T, dynamic, dynamic, Space>;
    using reals = lazy<R, dynamic, dynamic, Space>;
    if (whole.size() == 0) return zeros<T>(whole);
    std::vector<matrices> columns;
    bool independent = batch_size(x) == 1;
    for (std::int64_t j = 0; j < cols(whole); ++j) {
        const auto unit = ones_where<R, Space>(one_matrix(x), [j](std::int64_t i) { return i == j; });
        const value units = view_value<R, Space, true>(value_as<R, Space>(unit), {{}, x});
        const matrices column = product(reals(units));
        // Every column has the same graph.
        if (j == 0 && !independent) independent = keeps_items_apart(units, value_as<T, Space>(column));
        columns.push_back(reshape(column, with_matrix(whole, rows(whole), 1)));
    }
    const matrices assembled = concat(columns, -1);
    if (independent) return assembled;
    return fail_where(
        find_coupled_items<R, Space>(x, product, assembled),
        {function, "depends on other matrices of the batch; to differentiate across the batch, reshape x to a column"},
        assembled);
}

template <class X>
constexpr void require_real_argument() {
    static_assert(is_real<typename X::value_type>,
                  "ream: jacobian and hessian take a float or double argument; for a complex one use jvp or hvp");
}

}  // namespace detail

/// For f from (…, m, n) to (…, p, q), the matrices (…, p q, m n) of each item's derivatives, entries counted by rows.
template <class Function, matrix_expression X>
[[nodiscard]] auto jacobian(Function&& f, const X& x) {
    using namespace detail;
    require_real_argument<X>();
    using R = typename X::value_type;
    using space = space_of<X>;
    const auto [y, pull] = vjp(std::forward<Function>(f), x);
    using Y = std::remove_const_t<decltype(y)>;
    static_assert(matrix_expression<Y>, "ream::jacobian: f must return one expression; concat joins several");
    using T = typename Y::value_type;
    static_assert(is_inexact<T>, "ream::jacobian: integers and masks have no derivative");
    using matrices = lazy<T, dynamic, dynamic, space>;
    const shape whole = jacobian_shape("jacobian", x.shape(), y.shape());
    if constexpr (std::is_same_v<R, T>) {
        if (batch_size(whole) == 1 && rows(whole) < cols(whole)) {
            const auto row = [&back = pull](const matrices& unit) -> matrices { return back(unit); };
            return matrices(transpose(jacobian_by_columns<R, T, space>(
                "jacobian", y.shape(), with_matrix(whole, cols(whole), rows(whole)), row)));
        }
    }
    const pushforward push(pull, y);
    return jacobian_by_columns<R, T, space>(
        "jacobian", x.shape(), whole,
        [&](const lazy<R, dynamic, dynamic, space>& unit) -> matrices { return push(unit); });
}

/// For x of shape (…, m, n), the matrices (…, m n, m n) of the second derivatives of f, which is as for `grad`.
template <class Function, matrix_expression X>
[[nodiscard]] auto hessian(Function&& f, const X& x) {
    using namespace detail;
    require_real_argument<X>();
    using R = typename X::value_type;
    using matrices = lazy<R, dynamic, dynamic, space_of<X>>;
    const auto pull = vjp([&](const auto& at) { return grad(f, at); }, x).second;
    return jacobian_by_columns<R, R, space_of<X>>("hessian", x.shape(), jacobian_shape("hessian", x.shape(), x.shape()),
                                                  [&](const matrices& unit) -> matrices { return pull(unit); });
}

}  // namespace ream::inline REAM_TARGET
