// Draws a plan in Graphviz's DOT language: its nodes, with a cluster for each stage.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "plan_access.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The length in bytes of the printable UTF-8 character that the text starts with, or 0 if it starts with none.
[[nodiscard]] inline std::size_t printable_length(std::string_view text) noexcept {
    const auto byte = [&](std::size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0; };
    if (byte(0) < 0x80) return byte(0) >= 0x20 && byte(0) != 0x7f ? 1 : 0;
    if (byte(0) < 0xc2 || byte(0) > 0xf4) return 0;
    const std::size_t length = byte(0) < 0xe0 ? 2 : byte(0) < 0xf0 ? 3 : 4;
    int code = byte(0) & (0x7f >> length);
    for (std::size_t i = 1; i < length; ++i) {
        if ((byte(i) & 0xc0) != 0x80) return 0;
        code = code << 6 | (byte(i) & 0x3f);
    }
    const int least = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;
    return code >= least && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? length : 0;
}

/// A label attribute that Graphviz draws as exactly this text, cut short if it is very long. Without escapes, Graphviz
/// would read \N as the node's name, and &lt; as one character.
[[nodiscard]] inline std::string dot_label(std::string_view text) {
    constexpr std::size_t longest = 400;
    std::string label = "label=\"";
    while (!text.empty() && label.size() < longest) {
        const std::size_t length = printable_length(text);
        const char c = text[0];
        if (length == 0) {
            label += {'\\', '\\', 'x', "0123456789abcdef"[(c >> 4) & 15], "0123456789abcdef"[c & 15]};
        } else if (c == '&') {
            label += "&amp;";
        } else {
            (label += c == '"' || c == '\\' ? "\\" : "") += text.substr(0, length);
        }
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return label + (text.empty() ? "\"" : "...\"");
}

[[nodiscard]] inline std::string dot_graph(const dataflow& flow, const program& steps,
                                           const std::vector<std::string>& result_names) {
    const auto notes = notes_of(flow, steps);
    // A view is not drawn as a node. It is a dashed edge from the node that holds its elements.
    const auto edge = [&](int id, const std::string& to) {
        const std::string style =
            !flow[id].is_whole() ? " [style=dashed, " + dot_label(text_of(flow.shape_of(id))) + "]" : "";
        return text_of("  n", flow[id].producer, " -> ", to, style, ";\n");
    };
    std::vector<std::string> stages(1);
    std::string edges;
    for (std::int64_t entry = 0; entry < std::ssize(flow.entries()); ++entry) {
        const node& n = flow.at(entry);
        const node_note& note = notes.data()[entry];
        if (is_memory(n)) {
            const std::string name = text_of(n.op().name, " ", n.outputs()[0].shape);
            stages[0] += text_of("  n", entry, " [shape=ellipse, ", dot_label(name), "];\n");
        }
        if (!computes(n)) continue;
        stages.resize(std::max(stages.size(), static_cast<std::size_t>(note.stage) + 1));
        std::string& stage = stages.data()[note.stage];
        if (stage.empty() && note.stage > 0) {
            const std::string mode = note.compiled_share > 0 ? "compiled"
                                     : note.tile_width > 0   ? text_of("tiles of ", note.tile_width)
                                                             : "whole operands";
            stage = "  " + dot_label(text_of("stage ", note.stage, ": ", mode)) + ";\n";
        }
        stage += text_of("  n", entry, " [", dot_label(describe_node(n, note)), "];\n");
        for (const int input : flow.inputs(entry)) edges += edge(input, text_of("n", entry));
    }
    std::string text = "digraph ream {\n  node [shape=box];\n" + stages[0];
    for (std::size_t s = 1; s < stages.size(); ++s)
        text += text_of("  subgraph cluster_", s, " {\n", stages[s], "  }\n");
    for (std::int64_t i = 0; i < flow.root_count(); ++i) {
        text += text_of("  r", i, " [shape=ellipse, style=bold, ", dot_label(result_names.data()[i]), "];\n");
        edges += edge(flow.root(i), text_of("r", i));
    }
    return text + edges + "}\n";
}

}  // namespace ream::inline REAM_TARGET::detail
