// A schedule drawn by Graphviz, the operations of its compiled stages, and the time that each of its nodes takes.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "../detail/codegen/print.hpp"
#include "../detail/expr/tree_paths.hpp"
#include "../detail/inspect/graphviz.hpp"
#include "../detail/inspect/profile.hpp"
#include "core.hpp"
#include "inspect/plan_profile.hpp"

namespace ream::inline REAM_TARGET {

/// What `explain` tells, for `dot` to draw: a box for each node, a frame for each stage, and results named by their
/// keys.
template <class Results, class Space>
[[nodiscard]] std::string explain_graphviz(const plan<Results, Space>& p) {
    using access = detail::plan_access;
    return detail::dot_graph(access::flow(p), access::steps(p), detail::paths_of("result", access::results(p)));
}

/// The same for the plan that these expressions would make.
template <detail::expression_tree... Xs>
requires(sizeof...(Xs) > 0) [[nodiscard]] std::string explain_graphviz(const Xs&... xs) {
    return explain_graphviz(plan(xs...));
}

/// The scalar operations that each compiled stage does for one item. Empty if no stage is compiled.
template <class Results, class Space>
[[nodiscard]] std::string explain_compiled(const plan<Results, Space>& p) {
    using access = detail::plan_access;
    std::map<std::int64_t, detail::node_note> stages;
    for (const detail::node_note& note : detail::notes_of(access::flow(p), access::steps(p))) {
        if (note.compiled_from != nullptr) stages[note.stage] = note;
    }
    std::string text;
    for (const auto& [stage, note] : stages) {
        text += detail::text_of("stage ", stage, ":\n",
                                note.source_text != nullptr ? note.source_text : print(*note.compiled_from));
    }
    return text;
}

/// Runs the plan several times on one thread, and gives the least time of each node.
template <class Results, class Space>
[[nodiscard]] plan_profile profile(plan<Results, Space>& p, int runs = 5) {
    return detail::profile_of(detail::plan_access::flow(p), detail::plan_access::steps(p), runs);
}

}  // namespace ream::inline REAM_TARGET
