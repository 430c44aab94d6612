// The functions that assemble a result from parts.
#pragma once

#include <initializer_list>
#include <iterator>
#include <tuple>

#include "../view/op.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

/// One input, and the view of the output that it goes to.
struct piece {
    value content;
    axis_map place;
};

struct alignas(8) scatter_header {
    /// Start from zeros, because the pieces do not cover the output.
    bool clears;
    /// Pieces may meet, so they are added. The first of an `OntoFirst` scatter is copied all the same.
    bool adds;

    [[nodiscard]] const axis_map& place(std::int64_t input) const noexcept {
        return reinterpret_cast<const axis_map*>(this + 1)[input];
    }
};

/// Its parameters are a `scatter_header` and then an axis map for each input.
template <class T, bool OntoFirst>
struct scatter_op {
    static constexpr const char* name = "scatter";
    static constexpr node_kind kind = node_kind::scatter;
    static constexpr bool may_overwrite = OntoFirst;
};

[[nodiscard, gnu::noinline]] inline value make_scatter(const operation& op, rule_function adjoint, const shape& s,
                                                       scatter_header header, list<const piece> pieces) {
    pooled_vector<value> inputs;
    for (const piece& p : pieces) inputs.push_back(p.content);
    const result_type type{s, inputs.front().type().element};
    value made =
        node::make(op, adjoint, list_of(inputs), {&type, 1}, nullptr, sizeof header + inputs.size() * sizeof(axis_map));
    auto* places = reinterpret_cast<axis_map*>(new (made.producer().parameter_bytes()) scatter_header(header) + 1);
    for (const piece& p : pieces) (new (places++) axis_map(p.place))->normalise(s, p.content.shape());
    return made;
}

template <class T, class Space, bool Tracked, bool OntoFirst = false>
[[nodiscard]] value scatter_value(const shape& s, scatter_header header, list<const piece> pieces) {
    using op = scatter_op<T, OntoFirst>;
    return make_scatter(operation_of<op, Space>, rule_of < op, Space, Tracked && is_inexact < T >> (), s, header,
                        pieces);
}

/// Places parts end to end, along an existing axis or a new one, and returns the shape of the whole.
[[nodiscard]] inline shape lay_end_to_end(const char* function, list<piece> parts, std::int64_t user_axis,
                                          bool new_axis) {
    if (parts.count == 0) fail(function, "there is nothing to join");
    const shape& first = parts[0].content.shape();
    const int axis = internal_axis(function, user_axis, first.rank() + (new_axis ? 1 : 0), first);
    std::int64_t length = 0;
    for (piece& p : parts) {
        const shape& s = p.content.shape();
        if (new_axis ? s != first : collapsed(s, only(axis)) != collapsed(first, only(axis))) {
            fail(function, "shapes ", first, " and ", s, new_axis ? " differ" : " differ off the joined axis");
        }
        if (new_axis) p.place = index_recipe(insert_axes(s, axis, 1).shape, axis, 0).map;
        p.place.start[axis] = length;
        if (__builtin_add_overflow(length, new_axis ? 1 : extent(s, axis), &length))
            fail(function, "the joined extent overflows 64 bits, at a part of shape ", s);
    }
    return with_extent(new_axis ? insert_axes(first, axis, 1).shape : first, axis, length);
}

template <class T, class Space, bool Tracked>
[[nodiscard]] auto join_pieces(const char* function, pooled_vector<piece> parts, std::int64_t axis, bool new_axis) {
    const shape whole = lay_end_to_end(function, list_of(parts), axis, new_axis);
    return term<T, Space, Tracked>(scatter_value<T, Space, Tracked>(whole, {false, false}, list_of(parts)));
}

template <class Range>
using element_in = std::remove_cvref_t<decltype(*std::begin(std::declval<const Range&>()))>;

template <class Range>
requires matrix_expression<element_in<Range>>
[[nodiscard]] auto join(const char* function, const Range& range, std::int64_t axis, bool new_axis) {
    using X = element_in<Range>;
    using T = typename X::value_type;
    pooled_vector<piece> parts;
    for (const X& x : range) parts.push_back({value_as<T, space_of<X>>(x), {}});
    return join_pieces<T, space_of<X>, X::tracked>(function, std::move(parts), axis, new_axis);
}

template <class... Xs>
[[nodiscard]] auto join(const char* function, const std::tuple<Xs...>& xs, std::int64_t axis, bool new_axis) {
    return std::apply(
        [&]<class... Es>(const Es&... x) {
            using T = common_t<Es...>;
            using space = space_of<Es...>;
            return join_pieces<T, space, any_tracked<Es...>>(function, {piece{value_as<T, space>(x), {}}...}, axis,
                                                             new_axis);
        },
        xs);
}

}  // namespace detail

/// Joins a braced list, a range or a tuple of expressions along one of their axes.
template <class Parts, std::integral Axis>
auto concat(const Parts& parts, Axis axis) -> decltype(detail::join("", parts, 0, false)) {
    return detail::join("concat", parts, static_cast<std::int64_t>(axis), false);
}
template <matrix_expression X, std::integral Axis>
auto concat(std::initializer_list<X> parts, Axis axis) {
    return detail::join("concat", parts, static_cast<std::int64_t>(axis), false);
}
template <matrix_expression A, matrix_expression B, std::integral Axis>
auto concat(const A& a, const B& b, Axis axis) {
    return concat(std::tie(a, b), axis);
}

/// Joins expressions of one shape along a new axis, which is `axis` of the result.
template <class Parts, std::integral Axis>
auto stack(const Parts& parts, Axis axis) -> decltype(detail::join("", parts, 0, true)) {
    return detail::join("stack", parts, static_cast<std::int64_t>(axis), true);
}
template <matrix_expression X, std::integral Axis>
auto stack(std::initializer_list<X> parts, Axis axis) {
    return detail::join("stack", parts, static_cast<std::int64_t>(axis), true);
}
template <matrix_expression A, matrix_expression B, std::integral Axis>
auto stack(const A& a, const B& b, Axis axis) {
    return stack(std::tie(a, b), axis);
}

/// Each column of x as a diagonal matrix.
template <matrix_expression X>
auto diag(const X& x) {
    using T = typename X::value_type;
    using space = detail::space_of<X>;
    static_assert(detail::may_equal(X::static_cols, 1), "ream: diag takes columns; diagonal(x) extracts one");
    const shape s = x.shape();
    detail::require_matrices("diag", "x", s);
    if (detail::cols(s) != 1)
        detail::fail("diag", "x must be columns, but has shape ", s, "; diagonal(x) extracts one");
    const shape square = detail::with_matrix(s, detail::rows(s), detail::rows(s));
    const detail::piece entries{detail::value_as<T, space>(x), detail::diagonal_recipe(square).map};
    return detail::term<T, space, X::tracked, X::static_rows, X::static_rows>(
        detail::scatter_value<T, space, X::tracked>(square, {true, false}, {&entries, 1}));
}

}  // namespace ream::inline REAM_TARGET
