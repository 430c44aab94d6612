// What an operation offers the passes, which have no types of their own to build nodes with.
#pragma once

#include "parameters.hpp"

namespace ream::inline REAM_TARGET::detail {

/// What stands for each output of a node. A workspace, or a result that nothing can read, may stay empty.
/// A status must be that of a matrix node, or a broadcast of one: that node then reports the failures.
using replacement = pooled_vector<value>;

/// Every member may be null. `inputs` are those of `n` in the graph that is being built.
struct rewrites {
    /// A shortcut, as the general operations that do the same.
    replacement (*spell_out)(const node& n, std::span<const value> inputs) = nullptr;
    /// Whether those are faster at this size.
    bool (*is_slow)(const node& n) = nullptr;

    /// Whether `other`, whose only input is the first of `n`, does the bulk of its work.
    bool (*is_served_by)(const node& n, const node& other) = nullptr;
    /// The rest of that work, given an output of `other`.
    replacement (*finish_from)(const node& n, std::span<const value> inputs, const value& other) = nullptr;

    /// Of a product: whether it keeps every entry.
    bool (*is_whole)(const node& n) = nullptr;
    /// The same product of other factors.
    value (*multiply)(const node& n, const value& a, const value& b, const shape& s) = nullptr;
    /// The same product as a `matrix_sum`. A third input is the cotangent of a zero guard.
    value (*multiply_and_sum)(const node& n, std::span<const value> inputs, const summed_terms& terms) = nullptr;
};

/// An operation's rewrite.hpp specialises this, with static members named as in `rewrites`.
template <class Op, class Space>
struct rewrites_of {};

template <class Offer>
constexpr rewrites collect_rewrites() {
    rewrites all;
    if constexpr (requires { Offer::spell_out; }) all.spell_out = Offer::spell_out;
    if constexpr (requires { Offer::is_slow; }) all.is_slow = Offer::is_slow;
    if constexpr (requires { Offer::is_served_by; }) all.is_served_by = Offer::is_served_by;
    if constexpr (requires { Offer::finish_from; }) all.finish_from = Offer::finish_from;
    if constexpr (requires { Offer::is_whole; }) all.is_whole = Offer::is_whole;
    if constexpr (requires { Offer::multiply; }) all.multiply = Offer::multiply;
    if constexpr (requires { Offer::multiply_and_sum; }) all.multiply_and_sum = Offer::multiply_and_sum;
    return all;
}

template <class Op, class Space>
inline constexpr rewrites offered_by = collect_rewrites<rewrites_of<Op, Space>>();

[[nodiscard]] inline const rewrites& offers(const node& n) noexcept {
    static constexpr rewrites nothing;
    return n.op().offered != nullptr ? *n.op().offered : nothing;
}

/// For a node of which one result and the status are needed.
template <operand_name Slot>
[[nodiscard]] replacement only_result(const node& n, Slot slot, const value& result, const value& status) {
    replacement outputs(static_cast<std::size_t>(std::ssize(n.outputs())));
    outputs.data()[n.output_at(slot)] = result;
    outputs.back() = status;
    return outputs;
}

}  // namespace ream::inline REAM_TARGET::detail
