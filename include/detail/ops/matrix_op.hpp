// What the operations on whole matrices share.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <tuple>

#include "../expr/fuse.hpp"
#include "../lanes/matrix.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The base of a function of each matrix. The derived struct holds the options, and has a `name` and
/// `operator()(lanes::frame<V>)`, which returns the status if it has one. To unroll the sizes 2 to 4 in tiles, it adds
/// `operands` (their count; all but the status are of type T), `unrolled_size(layouts)` and `unrolled<N>(frame)`;
/// `unrolls_to_eight` extends that to 8. Other sizes can take several packs at once, with `interleaves(layouts)` and
/// `interleaved<Packs>(frame, next)`. With `pauses`, `unrolled` also takes a function to call between columns.
/// An iterative function of one input takes two packs at once up to `twin_rows`.
template <class T, bool HasStatus = false>
struct matrix_op : failure_label {
    using value_type = T;
    static constexpr node_kind kind = node_kind::matrix;
    static constexpr bool has_status = HasStatus;
};

/// The base of a function that other operations compute, but which has a rule of its own.
template <class T, bool HasStatus = false>
struct composite_op {
    using value_type = T;
    static constexpr node_kind kind = node_kind::alias;
    static constexpr bool has_status = HasStatus;
};

template <class T>
[[nodiscard]] result_type result(const shape& s) noexcept {
    return {s, element_of<T>};
}

/// Every output has the whole batch; one that nobody reads is a workspace. The status is appended here.
template <class Space, bool Tracked, class Op>
[[nodiscard, gnu::noinline]] value make_matrix_node(const Op& op, std::initializer_list<value> inputs,
                                                    std::initializer_list<result_type> outputs) {
    pooled_vector<result_type> all(outputs);
    if (Op::has_status) all.push_back(result<std::int32_t>(with_matrix(all.front().shape, 1, 1)));
    return make_node < Space, Tracked && is_inexact < typename Op::value_type >> (op, list_of(inputs), list_of(all));
}

/// Gives `results`, the status last if there is one, the rule of Op with respect to `arguments`.
template <class Space, bool Tracked, class Op>
[[nodiscard]] value make_composite_node(const Op& op, std::initializer_list<value> results,
                                        std::initializer_list<value> arguments) {
    pooled_vector<value> inputs(results);
    pooled_vector<result_type> outputs;
    for (const value& v : results) outputs.push_back(v.type());
    for (const value& v : arguments) inputs.push_back(v);
    return make_node<Space, Tracked>(op, list_of(inputs), list_of(outputs));
}

/// A value as an expression that attaches no rules: for the inside of a composite.
template <class T, class Space>
[[nodiscard]] auto untracked(value v) noexcept {
    return term<T, Space, false>(std::move(v));
}

/// The status output of the node that made v.
[[nodiscard]] inline value status_value(const value& v) {
    const node& n = v.producer();
    if (!n.has_status()) fail("status", "x must be the result of a factorisation or a solver, not of ", n.op().name);
    return v.sibling(static_cast<int>(n.outputs().count) - 1);
}

}  // namespace ream::inline REAM_TARGET::detail

namespace ream::inline REAM_TARGET {

/// An integer, 1 x 1 per matrix: 0 for success, k > 0 for a bad pivot k, -1 for NaN or infinity in the input, -2 for
/// no convergence, -4 for a result that overflows, and -5 for one that is undefined. Evaluated alone it never throws.
template <matrix_expression X>
[[nodiscard]] auto status(const X& x) {
    using space = detail::space_of<X>;
    return detail::term<std::int32_t, space, X::tracked, 1, 1>(
        detail::status_value(detail::value_as<typename X::value_type, space>(x)));
}

template <class Result>
requires requires(const Result& result) { result.members(); }
[[nodiscard]] auto status(const Result& result) { return status(std::get<0>(result.members())); }

}  // namespace ream::inline REAM_TARGET
