// A scheduled graph, as every back end returns it.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "dataflow.hpp"

namespace ream::detail {

class program {
public:
    program() = default;
    program(const program&) = delete;
    program& operator=(const program&) = delete;
    virtual ~program() = default;

    /// Reads the inputs and fills the destinations, under the calling thread's failure policy.
    virtual void run() = 0;
    [[nodiscard]] virtual std::string explain() const = 0;
};

/// One line of `explain`: the operation and the shapes it makes.
[[nodiscard]] inline std::string describe_node(const node& n) {
    std::string text = n.op().name;
    if (n.op().describe != nullptr) n.op().describe(text += ' ');
    text += " ->";
    for (std::int64_t j = 0; j < n.outputs().count - (n.has_status() ? 1 : 0); ++j) {
        text += text_of(" ", n.outputs()[j].shape);
    }
    return text;
}

/// Sets in every line but the first.
[[nodiscard]] inline std::string indented(const std::string& lines) {
    std::string text;
    for (const char c : lines) (text += !text.empty() && text.back() == '\n' ? "    " : "") += c;
    return text;
}

}  // namespace ream::detail
