// The base classes of the operations that work on whole matrices, and the functions that build their nodes.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>

#include "../expr/fuse.hpp"
#include "../lanes/matrix.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The base of an operation that applies a kernel to each matrix. The derived struct has a `name`, an `enum slot` that
/// names its operands, and `operator()(lanes::frame<V>)`, which returns the status if `HasStatus`. If the operation has
/// options, `key()` returns them as a tuple. These members are optional:
/// - `traces`: compiled stages trace `operator()`. Without this member they call the ordinary kernel.
/// - `takes_team`: `operator()` accepts a team (lanes/team.hpp) as its second argument.
/// - `may_overwrite`: the first result may be stored over the first input.
///
/// An operation on real matrices may also offer faster forms for tiles (host/matrix_kernels.hpp):
/// - `unrolled<N>(frame)` is used if `unrolled_size(layouts)` is 2 to 4, or 2 to 8 with `unrolls_to_eight`. It needs
///   `operands`, the number of operands including the status; all the others must be of type T. With `pauses`,
///   `unrolled` also takes a function to call between columns, which prefetches.
/// - `interleaved<Packs>(frame, next)` works on several packs at once, and is used if `interleaves(layouts)`. The next
///   pack of operand k lies `next[k]` bytes further on.
/// - `twin_rows`, for an iterative kernel with one input, is the largest size at which the kernel runs on two packs at
///   once.
template <class T, bool HasStatus = false>
struct matrix_op : failure_label {
    using value_type = T;
    static constexpr node_kind kind = node_kind::matrix;
    static constexpr bool has_status = HasStatus;
};

/// The base of a composite: an operation whose results other operations compute, but which has its own adjoint. Its
/// node is an alias of those results.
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

/// The output types of a matrix node, in order: the results, the workspaces, and the status if there is one.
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

/// Builds the node of a `matrix_op`, and returns its first result. The shape of each result and workspace must include
/// the whole batch. Do not list the status: it is appended here.
template <class Space, bool Tracked, class Op>
[[nodiscard, gnu::noinline]] value make_matrix_node(const Op& op, std::initializer_list<value> inputs,
                                                    std::initializer_list<result_type> results,
                                                    std::initializer_list<result_type> workspaces = {}) {
    const pooled_vector<result_type> all = outputs_of(results, workspaces, Op::has_status);
    constexpr bool has_rule = Tracked && is_inexact<typename Op::value_type>;
    return make_node<Space, has_rule>(op, inputs, all, static_cast<int>(workspaces.size()));
}

/// Builds the node of a `composite_op`, and returns its first result. The node hands on `results`, of which the last is
/// the status if Op has one. Their cotangents then go through the adjoint of Op, straight to `arguments`.
template <class Space, bool Tracked, class Op>
[[nodiscard]] value make_composite_node(const Op& op, std::initializer_list<value> results,
                                        std::initializer_list<value> arguments) {
    pooled_vector<value> inputs(results);
    pooled_vector<result_type> outputs;
    for (const value& v : results) outputs.push_back(v.type());
    for (const value& v : arguments) inputs.push_back(v);
    return make_node<Space, Tracked>(op, inputs, outputs);
}

/// Whether a reduction over `axes` suits a kernel that takes one matrix at a time. A reduction down the columns of a
/// large matrix does not, because the kernel would not read memory in order.
[[nodiscard]] inline bool folds_within_matrices(const shape& s, axis_set axes) noexcept {
    const bool skips_through = axes == only(row_axis) && cols(s) > 1 && rows(s) * cols(s) > 256;
    return s.rank() >= 2 && s.size() > 0 && (axes & ~matrix_axes) == 0 && !skips_through;
}

/// Wraps v as an untracked expression, so that the nodes built on it get no adjoints, as inside a composite.
template <class T, class Space>
[[nodiscard]] auto untracked(value v) noexcept {
    return term<T, Space, false>(std::move(v));
}

/// The status output of the node that made v.
[[nodiscard]] inline value status_value(const value& v) {
    const node& n = v.producer();
    if (!n.has_status())
        fail("status", "x must be the very result of a factorisation or a solver; for any other, use all(isfinite(x))");
    return v.sibling(static_cast<int>(std::ssize(n.outputs())) - 1);
}

}  // namespace ream::inline REAM_TARGET::detail
