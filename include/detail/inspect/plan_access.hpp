// Gives the functions that draw and profile a plan access to its private members.
#pragma once

#include <vector>

#include "../../ream/core/eval.hpp"

namespace ream::inline REAM_TARGET::detail {

struct plan_access {
    template <class Plan>
    [[nodiscard]] static const dataflow& flow(const Plan& p) noexcept {
        return *p.flow_;
    }
    template <class Plan>
    [[nodiscard]] static program& steps(const Plan& p) noexcept {
        return *p.program_;
    }
    template <class Plan>
    [[nodiscard]] static const auto& results(const Plan& p) noexcept {
        return p.results_;
    }
};

/// A note for each entry of the dataflow, which says where and how the node runs.
[[nodiscard]] inline std::vector<node_note> notes_of(const dataflow& flow, const program& steps) {
    std::vector<node_note> notes(static_cast<std::size_t>(std::ssize(flow.entries())));
    steps.annotate(std::span(notes.data(), std::ssize(flow.entries())));
    return notes;
}

[[nodiscard]] inline std::string describe_node(const node& n, const node_note& note) {
    return describe_node(n) + (note.library_call != nullptr ? text_of(", by ", note.library_call) : "");
}

}  // namespace ream::inline REAM_TARGET::detail
