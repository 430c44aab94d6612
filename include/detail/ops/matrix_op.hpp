// What the operations on whole matrices share.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>

#include "../expr/fuse.hpp"
#include "../lanes/matrix.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The base of a function of each matrix. The derived struct has a `name`, an `enum slot` of its operands, any options
/// with a `key()` of them, and `operator()(lanes::frame<V>)`, which returns the status if it has one.
/// With `traces`, compiled stages run that on traced lanes. Otherwise they call the kernel.
/// With `takes_team`, the call operator may be given a team too, as in lanes/team.hpp.
///
/// Faster forms for tiles are optional:
/// - To unroll the sizes 2 to 4, it adds `operands` (their count; all but the status are of type T),
///   `unrolled_size(layouts)` and `unrolled<N>(frame)`. `unrolls_to_eight` extends that to 8. With `pauses`, `unrolled`
///   also takes a function to call between columns.
/// - Other sizes can take several packs at once, with `interleaves(layouts)` and `interleaved<Packs>(frame, next)`.
/// - An iterative function of one input takes two packs at once up to `twin_rows`.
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

[[nodiscard, gnu::noinline]] inline pooled_vector<result_type> outputs_of(std::initializer_list<result_type> results,
                                                                          std::initializer_list<result_type> workspaces,
                                                                          bool has_status) {
    pooled_vector<result_type> all;
    all.reserve(results.size() + workspaces.size() + 1);
    for (const result_type& type : results) all.push_back(type);
    for (const result_type& type : workspaces) all.push_back(type);
    if (has_status) all.push_back(result<std::int32_t>(with_matrix(all.front().shape, 1, 1)));
    return all;
}

/// Every result and workspace has the whole batch. The status is appended here.
template <class Space, bool Tracked, class Op>
[[nodiscard, gnu::noinline]] value make_matrix_node(const Op& op, std::initializer_list<value> inputs,
                                                    std::initializer_list<result_type> results,
                                                    std::initializer_list<result_type> workspaces = {}) {
    const pooled_vector<result_type> all = outputs_of(results, workspaces, Op::has_status);
    constexpr bool has_rule = Tracked && is_inexact<typename Op::value_type>;
    return make_node<Space, has_rule>(op, inputs, all, static_cast<int>(workspaces.size()));
}

/// Gives `results`, the status last if there is one, the rule of Op with respect to `arguments`.
template <class Space, bool Tracked, class Op>
[[nodiscard]] value make_composite_node(const Op& op, std::initializer_list<value> results,
                                        std::initializer_list<value> arguments) {
    pooled_vector<value> inputs(results);
    pooled_vector<result_type> outputs;
    for (const value& v : results) outputs.push_back(v.type());
    for (const value& v : arguments) inputs.push_back(v);
    return make_node<Space, Tracked>(op, inputs, outputs);
}

/// Whether a reduction suits a kernel that takes one matrix at a time. Along the rows of a long one it would not read
/// memory in order.
[[nodiscard]] inline bool folds_within_matrices(const shape& s, axis_set axes) noexcept {
    const bool skips_through = axes == only(row_axis) && cols(s) > 1 && rows(s) * cols(s) > 256;
    return s.rank() >= 2 && s.size() > 0 && (axes & ~matrix_axes) == 0 && !skips_through;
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
    return v.sibling(static_cast<int>(std::ssize(n.outputs())) - 1);
}

}  // namespace ream::inline REAM_TARGET::detail
