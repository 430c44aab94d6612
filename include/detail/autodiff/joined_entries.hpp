// Joins the entries of several expressions into one column for each item, and splits such a column again. `hessian`
// uses it for an argument that is a tuple, a result struct or a map. That structure is called the `Form`.
#pragma once

#include <cstdint>
#include <tuple>
#include <type_traits>
#include <vector>

#include "../../ream/core/grad.hpp"
#include "../../ream/core/join.hpp"
#include "../../ream/core/views.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class X>
struct member_element : std::type_identity<typename operand_traits<X>::value_type> {};
template <class Map>
requires requires { typename Map::mapped_type; }
struct member_element<Map> : member_element<typename Map::mapped_type> {};

/// The type of the joined column: a `lazy` with the element type of the form's first member.
template <class Form>
using column_for =
    lazy<typename member_element<
             std::remove_cvref_t<std::tuple_element_t<0, decltype(flatten(std::declval<Form>()))>>>::type,
         dynamic, dynamic, tree_space<Form>>;

/// The entries of one member after another, each in row-major order.
template <class Form>
[[nodiscard]] column_for<Form> joined_entries(const char* function, const Form& members) {
    using column = column_for<Form>;
    std::vector<column> parts;
    for_each_in_tree(members, [&]<class X>(const X& x) {
        static_assert(std::is_same_v<typename X::value_type, typename column::value_type>,
                      "ream::hessian: the members must have one element type; use cast<T>");
        parts.emplace_back(x);
    });
    if (parts.empty()) fail(function, "there are no members");
    const shape first = parts[0].shape();
    for (column& part : parts) {
        const shape s = part.shape();
        if ((differing_axes(s, first) & ~matrix_axes) != 0) {
            fail(function, "the members must have one batch, but have shapes ", first, " and ", s,
                 "; use broadcast_to, or capture what the batch shares");
        }
        part = reshape(part, with_matrix(first, rows(s) * cols(s), 1));
    }
    return concat(parts, -2);
}

/// The inverse of `joined_entries`: the entries of a column, in the form and the shapes of `members`.
template <class Column, class Form>
[[nodiscard]] auto split_entries(const Column& entries, const Form& members) {
    std::int64_t next = 0;
    return map_tree(members, [&]<class X>(const X& x) {
        const std::int64_t start = next;
        next += rows(x.shape()) * cols(x.shape());
        return lazy_for<tree_space<Form>, X>(reshape(slice(entries, -2, start, next), x.shape()));
    });
}

}  // namespace ream::inline REAM_TARGET::detail
