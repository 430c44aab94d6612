// The scatter node, which copies or adds its inputs into views of one result, and the joins that are built on it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <tuple>
#include <type_traits>
#include <utility>

#include "../../../ream/core/elementwise.hpp"
#include "../view/op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// One input, and the view of the output that it goes to.
struct piece {
    value content;
    axis_map place;
};

/// With `OntoFirst`, the first piece covers the whole result, so the other pieces may be added to it in place.
template <class T, bool OntoFirst>
struct scatter_op {
    static constexpr const char* name = "scatter";
    static constexpr node_kind kind = node_kind::scatter;
    static constexpr bool may_overwrite = OntoFirst;

    static bool same_options(const node& a, const node& b) noexcept {
        const auto &x = a.parameters<scatter_header>(), &y = b.parameters<scatter_header>();
        return x.clears == y.clears && x.adds == y.adds &&
               std::equal(&x.place(0), &x.place(std::ssize(a.inputs())), &y.place(0));
    }
};

/// The node's parameters are the `header`, followed by the `place` of each piece.
[[nodiscard, gnu::noinline]] inline value make_scatter(const operation& op, rule_function adjoint, const shape& s,
                                                       scatter_header header, std::span<const piece> pieces) {
    pooled_vector<value> inputs;
    for (const piece& p : pieces) inputs.push_back(p.content);
    const result_type type{s, inputs.front().type().element};
    value made = node::make(op, adjoint, inputs, {&type, 1}, nullptr, sizeof header + inputs.size() * sizeof(axis_map));
    auto* places = reinterpret_cast<axis_map*>(new (made.producer().parameter_bytes()) scatter_header(header) + 1);
    for (const piece& p : pieces) (new (places++) axis_map(p.place))->normalise(s, p.content.shape());
    return made;
}

template <class T, class Space, bool Tracked, bool OntoFirst = false>
[[nodiscard]] value scatter_value(const shape& s, scatter_header header, std::span<const piece> pieces) {
    using op = scatter_op<T, OntoFirst>;
    return make_scatter(operation_of<op, Space>, rule_of < op, Space, Tracked && is_inexact < T >> (), s, header,
                        pieces);
}

/// The shape that all the parts broadcast to, with extent 1 along the `joined` axes. Only batch axes may broadcast.
[[nodiscard]] inline shape common_shape(const char* function, std::span<const piece> parts, axis_set joined) {
    const shape& first = parts[0].content.shape();
    shape common = collapsed(first, joined);
    for (std::int64_t k = 0; k < std::ssize(parts); ++k) {
        const shape &s = parts[k].content.shape(), own = collapsed(s, joined);
        const auto clashes = [&](const shape& other) {
            const axis_set fixed = matrix_axes | (long_axes(own) & long_axes(other));
            return !same_rank_apart_from_batch(own, other) || (differing_axes(own, other) & fixed & ~joined) != 0;
        };
        for (std::int64_t earlier = 0; clashes(common); ++earlier) {
            if (const shape& other = parts[earlier].content.shape(); clashes(other))
                fail(function, "shapes ", other, " and ", s, joined == 0 ? " differ" : " differ off the joined axis");
        }
        if (joined >= only(s.rank())) fail(function, "a part of shape ", s, " lacks the joined axis");
        common = broadcast(function, common, own);
    }
    return common;
}

/// Places parts end to end, along an existing axis or a new one, and returns the shape of the whole. `spread` builds
/// the view that broadcasts a part to the common batch.
[[nodiscard]] inline shape lay_end_to_end(const char* function, std::span<piece> parts, std::int64_t user_axis,
                                          bool new_axis, value (*spread)(const value&, const view_recipe&)) {
    if (parts.empty()) fail(function, "there is nothing to join");
    const auto by_rank = [](const piece& a, const piece& b) {
        return a.content.shape().rank() < b.content.shape().rank();
    };
    const shape highest = std::max_element(parts.begin(), parts.end(), by_rank)->content.shape();
    const int axis = internal_axis(function, user_axis, highest.rank() + (new_axis ? 1 : 0), highest);
    const shape common = common_shape(function, parts, new_axis ? 0 : only(axis));
    const shape unit = new_axis ? insert_axes(common, axis, 1).shape : common;
    std::int64_t length = 0;
    for (piece& p : parts) {
        const shape s = new_axis ? common : with_extent(common, axis, extent(p.content.shape(), axis));
        if (s != p.content.shape()) p.content = spread(p.content, {{}, s});
        if (new_axis) p.place = index_recipe(unit, axis, 0).map;
        p.place.start[axis] = length;
        if (__builtin_add_overflow(length, new_axis ? 1 : extent(s, axis), &length))
            fail(function, "the joined extent overflows 64 bits, at a part of shape ", s);
    }
    return with_extent(unit, axis, length);
}

template <class T, class Space, bool Tracked>
[[nodiscard]] auto join_pieces(const char* function, pooled_vector<piece> parts, std::int64_t axis, bool new_axis) {
    const shape whole = lay_end_to_end(function, parts, axis, new_axis, &view_value<T, Space, Tracked>);
    return term<T, Space, Tracked>(scatter_value<T, Space, Tracked>(whole, {false, false}, parts));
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

}  // namespace ream::inline REAM_TARGET::detail
