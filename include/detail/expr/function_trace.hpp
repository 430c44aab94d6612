// Traces a user's function: calls it once on placeholders for one item, and keeps the graph that it builds.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "../graph/subgraph.hpp"
#include "../passes/rewriter.hpp"
#include "fuse.hpp"
#include "tree.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The type of the placeholder that f is given in place of an argument of type X.
template <class Space, class X>
using item_term = term<typename X::value_type, Space, false, X::static_rows, X::static_cols>;

/// The placeholders that f was called on, and the results that it built from them.
template <class Function, class... Terms>
struct function_trace {
    using space = space_of<Terms...>;
    using returned = std::invoke_result_t<Function&, const Terms&...>;
    static_assert(expression_tree<std::remove_cvref_t<returned>>,
                  "ream: f must return an expression or a tuple of them");
    static_assert(std::is_same_v<working_space<space, typename tree<std::remove_cvref_t<returned>>::space>, space>,
                  "ream: host and device operands are mixed; use to_device or to_host");

    struct as_term {
        template <class X>
        auto operator()(const X& x) const {
            // A result with static extents is given rank 2. At a lower rank, a batch in front would become its rows.
            const value v = value_as<typename X::value_type, space>(x);
            const bool is_matrix = X::static_rows != dynamic || X::static_cols != dynamic;
            const shape& s = v.shape();
            return item_term<space, X>(is_matrix ? broadcast_value(v, with_matrix(s, rows(s), cols(s))) : v);
        }
    };

    std::array<value, sizeof...(Terms)> placeholders;
    /// The results in the form that f returned, such as a tuple. `results` lists the same values in order.
    mapped_t<returned, const as_term> outputs;
    pooled_vector<value> results;

    /// `role` is the text for `variable_state::stands_for`.
    function_trace(Function& f, const std::array<shape, sizeof...(Terms)>& shapes, const char* role)
        : function_trace(f, shapes, role, std::index_sequence_for<Terms...>()) {}

private:
    template <std::size_t... I>
    function_trace(Function& f, const std::array<shape, sizeof...(Terms)>& shapes, const char* role,
                   std::index_sequence<I...> /*positions*/)
        : placeholders{closed(make_placeholder({shapes[I], element_of<typename Terms::value_type>}, role))...},
          outputs(map_tree(f(static_cast<const Terms&>(Terms(placeholders[I]))...), as_term())) {
        for_each_in_tree(outputs, [&](const auto& x) { results.push_back(to_value<space>(x)); });
    }

    /// Closes the variable, since no gradient with respect to it is taken from outside f.
    [[nodiscard]] static value closed(value placeholder) noexcept {
        state_of(placeholder).open = false;
        return placeholder;
    }
};

}  // namespace ream::inline REAM_TARGET::detail
