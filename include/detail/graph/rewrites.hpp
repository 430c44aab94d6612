// The rewrites that an operation offers to the passes. Passes know no element types, so they cannot build new kinds of
// node themselves, and call these functions instead.
#pragma once

#include "parameters.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The new value for each output of a node. A workspace, or a result that nothing can read, may stay empty. A status
/// must be that of a matrix node, or a broadcast of such a status. That matrix node then reports the failures.
using replacement = pooled_vector<value>;

/// Every member may be null. `n` is the old node, and `inputs` are its inputs in the graph that is being built.
struct rewrites {
    /// Builds a shortcut as the general operations that do the same work.
    replacement (*spell_out)(const node& n, std::span<const value> inputs) = nullptr;
    /// Whether those general operations are faster than the shortcut at this size.
    bool (*is_slow)(const node& n) = nullptr;

    /// Whether `other` does most of the work of `n`. The only input of `other` is the first input of `n`.
    bool (*is_served_by)(const node& n, const node& other) = nullptr;
    /// Builds the rest of the work of `n`, given an output of `other`.
    replacement (*finish_from)(const node& n, std::span<const value> inputs, const value& other) = nullptr;

    /// Of a matrix product: whether it computes every entry, and not just a triangle.
    bool (*is_whole)(const node& n) = nullptr;
    /// Builds the same kind of product for the factors a and b, with a result of shape s.
    value (*multiply)(const node& n, const value& a, const value& b, const shape& s) = nullptr;
    /// Builds the product and its sum over the batch as one `matrix_sum`. A third input, if there is one, is the
    /// cotangent of a zero guard on the product.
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

/// The replacement for a node of which only the result `slot` and the status are needed.
template <operand_name Slot>
[[nodiscard]] replacement only_result(const node& n, Slot slot, const value& result, const value& status) {
    replacement outputs(static_cast<std::size_t>(std::ssize(n.outputs())));
    outputs.data()[n.output_at(slot)] = result;
    outputs.back() = status;
    return outputs;
}

}  // namespace ream::inline REAM_TARGET::detail
