// The parameters that all nodes of one kind start with, so that code can read them without knowing the operation.
#pragma once

#include "node.hpp"
#include "strided_layout.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The parameters of a `matrix_sum` start with this.
struct summed_terms {
    axis_set axes = 0;
    /// The shape of the terms, before they are summed.
    ream::shape shape;
};

[[nodiscard]] inline bool is_reduction(const node& n) noexcept {
    return n.kind() == node_kind::reduction || n.kind() == node_kind::sum || n.kind() == node_kind::matrix_sum;
}

/// The parameters of every reduction start with the axes that it folds.
[[nodiscard]] inline axis_set folded_axes(const node& n) noexcept { return n.parameters<axis_set>(); }

/// The parameters of an `indexed` node, whose inputs are the elements and the indices.
struct indexed_header {
    int axis;
    /// True if the node adds its input into the output at the indices, and false if it reads its input at them.
    bool adds;
};

[[nodiscard]] inline int indexed_axis(const node& n) noexcept { return n.parameters<indexed_header>().axis; }
[[nodiscard]] inline bool gathers(const node& n) noexcept {
    return n.kind() == node_kind::indexed && !n.parameters<indexed_header>().adds;
}

/// The position along an axis that index i stands for, where a negative i counts from the end. Throws if out of range.
[[nodiscard]] inline std::int64_t checked_position(std::int64_t i, std::int64_t length) {
    if (i < -length || i >= length) fail("take", "index ", i, " is out of range for an axis of extent ", length);
    return i < 0 ? i + length : i;
}

/// The parameters of a scatter are this, and then an axis map for each input.
struct alignas(8) scatter_header {
    /// Start from zeros, because the pieces do not cover the output.
    bool clears;
    /// Pieces may overlap, so they are added and not copied. In an `OntoFirst` scatter the first piece is still copied.
    bool adds;

    [[nodiscard]] const axis_map& place(std::int64_t input) const noexcept {
        return reinterpret_cast<const axis_map*>(this + 1)[input];
    }
};

}  // namespace ream::inline REAM_TARGET::detail
