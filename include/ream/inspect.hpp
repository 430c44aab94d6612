// Looking inside a plan: a drawing for Graphviz, the operations of its compiled stages, and the time that each node
// takes. The texts are meant for people, and their wording may change. See docs/inspecting.md.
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

/// The schedule of a plan as a graph in the DOT language, for Graphviz to draw.
///
/// It has a box for each node and a frame for each stage. A result is named by its place in its tuple or map.
template <class Results, class Space>
[[nodiscard]] std::string explain_graphviz(const plan<Results, Space>& p) {
    using access = detail::plan_access;
    return detail::dot_graph(access::flow(p), access::steps(p), detail::paths_of("result", access::results(p)));
}

/// The schedule that a plan of these expressions would have, as a graph in the DOT language.
template <detail::expression_tree... Xs>
requires(sizeof...(Xs) > 0) [[nodiscard]] std::string explain_graphviz(const Xs&... xs) {
    return explain_graphviz(plan(xs...));
}

/// Lists the scalar operations that each compiled stage of a plan does for one item. Empty if no stage is compiled.
///
/// In the list, `%n` is a value, and `@n` is an array or the item's scratch. On CUDA it gives the source of each
/// generated kernel instead.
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

/// Runs a plan `runs` times, and gives the shortest time that each node took. On the host it uses one thread.
/// @throws shape_error If `runs` is not positive.
template <class Results, class Space>
[[nodiscard]] plan_profile profile(plan<Results, Space>& p, int runs = 5) {
    return detail::profile_of(detail::plan_access::flow(p), detail::plan_access::steps(p), runs);
}

}  // namespace ream::inline REAM_TARGET
