// Measures what a loop's body reads with `take` from the arrays that it captures. That decides how much memory the
// loop's gradient needs: see taken_adjoint.hpp.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../../graph/loop.hpp"
#include "../../graph/parameters.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A part is "sparse" if it is at most 1 / sparse_share of its array. The gradient keeps the cotangent of a sparse part
/// until the loop has ended. For a larger part, each step adds a cotangent of the whole array to a total.
inline constexpr std::int64_t sparse_share = 8;

[[nodiscard]] inline bool is_sparse_part(const shape& part, const shape& whole) noexcept {
    return whole.size() > 0 && part.size() <= whole.size() / sparse_share;
}

/// The size of the sparse parts that one step takes, and of the largest array that they come from.
struct taken_parts {
    double bytes_per_step = 0, largest_array_bytes = 0;

    [[nodiscard, gnu::noinline]] static taken_parts in(const subgraph& body) {
        taken_parts all;
        const auto add = [&](double bytes, double array_bytes) {
            all = {all.bytes_per_step + bytes, std::max(all.largest_array_bytes, array_bytes)};
        };
        for (const node* n : body.nodes()) {
            if (n->kind() == node_kind::loop) {
                const auto& op = n->parameters<loop_op>();
                const taken_parts inner = in(op.body->graph);
                add(std::min(inner.bytes_per_step * static_cast<double>(op.steps), inner.largest_array_bytes),
                    inner.largest_array_bytes);
            }
            if (!gathers(*n)) continue;
            const value& array = n->inputs()[0];
            if (array.producer().follows_open_variable() && is_sparse_part(n->outputs()[0].shape, array.shape()) &&
                std::find(body.captures().begin(), body.captures().end(), array) != body.captures().end())
                add(static_cast<double>(bytes_of(n->outputs()[0])), static_cast<double>(bytes_of(array.type())));
        }
        return all;
    }
};

}  // namespace ream::inline REAM_TARGET::detail
