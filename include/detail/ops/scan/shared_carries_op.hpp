// Gives each item its own copy of a carry that the batch shares. The gradient of a shared carry is a sum over the batch
// at every step, so no item could run ahead of another. With copies, the items stay independent until the loop has
// ended.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "../../graph/spread.hpp"
#include "segments_op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// For a batch of `items`, the most rows or columns that a shared matrix may have and still be copied; 0 for no copies.
using copy_policy = std::int64_t (*)(std::int64_t items);

/// A `spreading` that keeps the body differentiable, and refuses to copy large matrices.
class carry_spreading final : public spreading {
public:
    carry_spreading(const shape& batch, std::span<const loop_operand> typed, std::int64_t longest)
        : spreading(batch), typed_(typed), longest_(longest) {}

    [[nodiscard]] bool is_too_large(const shape& s) const noexcept {
        return lacks_batch(s) && std::max(rows(s), cols(s)) > longest_;
    }

private:
    [[nodiscard]] value broadcast(const value& x, const shape& s) const override {
        if (!x.type().element.is_inexact()) return spreading::broadcast(x, s);
        const auto alike = std::find_if(typed_.begin(), typed_.end(), [&](const loop_operand& other) {
            return other.content.type().element == x.type().element;
        });
        return alike != typed_.end() ? alike->view(x, {{}, s}) : value();
    }

    [[nodiscard]] bool may_spread(const node& n, std::span<const value> given) const override {
        // Parameters that own something hold a graph, such as a loop's body or a user's adjoint, built for the old
        // shapes.
        if (n.op().destroy != nullptr) return false;
        // An adjoint may read the other outputs of the node that made its input, and a broadcast would hide that node.
        const bool may_broadcast = takes_shared_inputs(n) || n.kind() == node_kind::scatter;
        const auto is_shared = [&](const value& x) { return lacks_batch(x.shape()); };
        const auto is_large = [&](const result_type& type) { return is_too_large(type.shape); };
        return (may_broadcast || std::none_of(given.begin(), given.end(), is_shared)) &&
               std::none_of(n.outputs().begin(), n.outputs().end(), is_large);
    }

    std::span<const loop_operand> typed_;
    std::int64_t longest_;
};

/// Returns the body with a copy of each shared carry for each item, and broadcasts the carries in `given` to match.
/// Returns null, and leaves `given` as it was, if no gradient can follow, if no carry is shared, or if the body cannot
/// work on copies.
[[nodiscard, gnu::noinline]] inline std::shared_ptr<const loop_body> copy_shared_carries(const loop_body& body,
                                                                                         std::span<loop_operand> given,
                                                                                         copy_policy longest_for) {
    const auto captures = body.graph.captures();
    const auto is_tracked = [](const value& x) { return x.producer().follows_open_variable(); };
    bool may_be_differentiated = std::any_of(captures.begin(), captures.end(), is_tracked), has_shared_carry = false;
    shape batch;
    for (int i = 0; i < std::ssize(given); ++i) {
        const value& x = given[i].content;
        may_be_differentiated = may_be_differentiated || is_tracked(x);
        if (i >= body.carries) continue;
        if (batch_size(x.shape()) > batch_size(batch)) batch = x.shape();
        has_shared_carry = has_shared_carry || (batch_size(x.shape()) == 1 && x.type().element.is_inexact());
    }
    if (!may_be_differentiated || !has_shared_carry || batch_size(batch) == 1) return nullptr;

    carry_spreading spread(batch, given, longest_for(batch_size(batch)));
    pooled_vector<value> arguments;
    for (int i = 0; i < std::ssize(given); ++i) {
        const result_type& type = given[i].content.type();
        if (i < body.carries && spread.is_too_large(type.shape)) return nullptr;
        arguments.push_back(make_loop_placeholder(
            i < body.carries ? result_type{spread.with_batch(type.shape), type.element} : step_type(type)));
    }
    arguments.insert(arguments.end(), captures.begin(), captures.end());
    pooled_vector<value> results = spread(body.graph, arguments);
    if (spread.obstacle != nullptr) return nullptr;
    for (int j = 0; j < std::ssize(results); ++j) {
        value& made = results.data()[j];
        if (j < body.carries) made = spread.for_each_item(made);
        // A stacked output must not gain the batch: copies of a whole sequence could take far too much memory.
        if (made.shape() != (j < body.carries ? arguments.data()[j] : body.graph.results()[j]).shape()) return nullptr;
    }

    for (int i = 0; i < body.carries; ++i) given[i].content = spread.for_each_item(given[i].content);
    return std::make_shared<const loop_body>(loop_body{
        {std::span(arguments.data(), std::ssize(given)), results}, body.carries, body.sequences, body.algebras});
}

/// As `build_scan`, with copies of the shared carries where the policy wants them.
template <class Space>
[[nodiscard]] pooled_vector<value> build_scan(const std::shared_ptr<const loop_body>& body,
                                              std::span<loop_operand> given, std::span<const loop_operand> results,
                                              scan_range range, copy_policy longest_for) {
    const auto apart = copy_shared_carries(*body, given, longest_for);
    auto outputs = build_scan<Space>(apart ? apart : body, given, results, range);
    for (int i = 0; i < body->carries; ++i) {
        const shape& shared = body->graph.results()[i].shape();
        if (value& last = outputs.data()[i]; apart && last.shape() != shared) last = given[i].view(last, {{}, shared});
    }
    return outputs;
}

}  // namespace ream::inline REAM_TARGET::detail
