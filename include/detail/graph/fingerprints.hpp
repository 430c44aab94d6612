// Hashes that tell which values of a graph were computed alike, before any pass has merged them. Probes use them to
// recognise an expression that was written twice (autodiff/probes.hpp).
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

#include "leaves.hpp"
#include "walk.hpp"

namespace ream::inline REAM_TARGET::detail {

struct fingerprint {
    /// Equal for the same operations on the same inputs, whatever their broadcasts. It is the same in every run.
    std::uint64_t digest = 0;
    /// The axes along which the value may vary. Along any other axis it only repeats itself.
    axis_set varying = 0;
};

[[nodiscard]] inline bool only_broadcasts(const node& view) noexcept {
    const shape& base = view.inputs()[0].shape();
    const auto& map = view.parameters<axis_map>();
    for (int axis = 0; axis < base.rank(); ++axis) {
        if (extent(base, axis) == 1) continue;
        if (map.driver[axis] != axis || !map.is_whole(axis, base, view.outputs()[0].shape)) return false;
    }
    return true;
}

/// A hash of the parameters, which sets a node apart from most other nodes of its operation.
[[nodiscard]] inline std::uint64_t digest_of_parameters(const node& n) noexcept {
    const auto of_bytes = [](const void* bytes, std::size_t count) {
        return std::hash<std::string_view>()({static_cast<const char*>(bytes), count});
    };
    if (n.kind() == node_kind::map) return of_bytes(n.parameter_bytes(), n.parameter_size());
    if (n.kind() == node_kind::view) return of_bytes(n.parameter_bytes(), sizeof(axis_map));
    if (n.kind() != node_kind::literal) return n.op().digest_options != nullptr ? n.op().digest_options(n) : 0;
    return of_bytes(n.parameters<storage>().layout.base, n.parameters<storage>().owned_bytes);
}

/// The fingerprint of each value of a walk, which must follow `evaluated_inputs`.
[[nodiscard, gnu::noinline]] inline pooled_vector<fingerprint> fingerprints_of(const graph_walk& walk) {
    pooled_vector<fingerprint> found;
    // Operations are numbered as they come, since addresses differ between runs.
    pooled_vector<const operation*> known;
    for (const auto& entry : walk.entries()) {
        const node& n = *entry.n;
        const auto inputs = walk.inputs(entry);
        const bool is_unknown =
            (inputs.empty() && n.kind() != node_kind::literal) ||
            (n.kind() == node_kind::variable && n.parameters<variable_state>().stands_for != nullptr);
        const bool hands_on = n.kind() == node_kind::alias || n.kind() == node_kind::variable ||
                              n.kind() == node_kind::constant || (n.kind() == node_kind::view && only_broadcasts(n));
        const auto position = std::find(known.begin(), known.end(), &n.op()) - known.begin();
        if (position == std::ssize(known)) known.push_back(&n.op());
        fingerprint whole{is_unknown ? ~found.size() : digest_of_parameters(n) + static_cast<std::uint64_t>(position)};
        for (const int input : inputs) {
            whole.digest = whole.digest * 0x9E3779B97F4A7C15U + (found.data()[input].digest >> 7);
            whole.varying |= found.data()[input].varying;
        }
        if (n.op().role == node_role::addition && !is_unknown) {
            // A plain sum of digests does not depend on the order of the terms.
            found.push_back({found.data()[inputs[0]].digest + found.data()[inputs[1]].digest, whole.varying});
            continue;
        }
        for (int j = 0; j < std::ssize(n.outputs()); ++j) {
            const bool is_elementwise = n.kind() == node_kind::map && !is_unknown;
            const fingerprint own{(whole.digest + static_cast<std::uint64_t>(j)) * 0xBF58476D1CE4E5B9U,
                                  is_elementwise ? whole.varying : long_axes(n.outputs()[j].shape)};
            found.push_back(hands_on && !is_unknown ? found.data()[inputs[j]] : own);
        }
    }
    return found;
}

}  // namespace ream::inline REAM_TARGET::detail
