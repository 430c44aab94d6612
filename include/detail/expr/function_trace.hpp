// A user's function, called once on placeholders.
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

/// What f is given in place of an X.
template <class Space, class X>
using item_term = term<typename X::value_type, Space, false, X::static_rows, X::static_cols>;

/// What a function made of placeholders.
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
            // With a batch before it, a result of lower rank would no longer have its static extents.
            const value v = value_as<typename X::value_type, space>(x);
            const bool is_matrix = X::static_rows != dynamic || X::static_cols != dynamic;
            const shape& s = v.shape();
            return item_term<space, X>(is_matrix ? broadcast_value(v, with_matrix(s, rows(s), cols(s))) : v);
        }
    };

    std::array<value, sizeof...(Terms)> placeholders;
    /// In the form that f gave them.
    mapped_t<returned, const as_term> outputs;
    pooled_vector<value> results;

    /// `role` is as in `variable_state`.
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

    /// No gradient comes from outside f.
    [[nodiscard]] static value closed(value placeholder) noexcept {
        state_of(placeholder).open = false;
        return placeholder;
    }
};

}  // namespace ream::inline REAM_TARGET::detail
