// The interface of a graph that a back end has scheduled and can run. Plans, loops and profiles work through it.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "../graph/dataflow.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The copies that a loop makes before and after each run of its body, for `count` of its `items` items from `first`.
class loop_driver {
public:
    std::int64_t steps = 0;
    /// Row-major memory that the driver reads or writes between runs.
    std::span<const strided_layout> buffers;

    virtual void before(std::int64_t step, std::int64_t first, std::int64_t count, std::int64_t items) const = 0;
    virtual void after(std::int64_t step, std::int64_t first, std::int64_t count, std::int64_t items) const = 0;

protected:
    ~loop_driver() = default;
};

/// Is told of each piece of work in a run as it finishes, for a profile.
class run_observer {
public:
    /// The work since the last call belonged to n. If n is null, it was the moving of data between nodes.
    virtual void finished(const node* n) = 0;

protected:
    ~run_observer() = default;
};

namespace codegen {
struct item_program;
}

/// Where and how a node runs, for drawings and profiles.
struct node_note {
    /// Stages count from 1. It is 0 if the back end has no stages.
    std::int64_t stage = 0;
    /// The number of items in a tile; 0 if the node runs on whole operands.
    std::int64_t tile_width = 0;
    const char* library_call = nullptr;
    /// The node's fraction of the operations of its compiled stage, which is timed only as a whole. 0 if not compiled.
    double compiled_share = 0;
    const codegen::item_program* compiled_from = nullptr;
    /// The source of the generated CUDA kernel that holds the node, if any.
    const char* source_text = nullptr;
};

class program {
public:
    program() = default;
    program(const program&) = delete;
    program& operator=(const program&) = delete;
    virtual ~program() = default;

    /// Reads the inputs and fills the destinations, under the calling thread's failure policy.
    virtual void run() = 0;
    [[nodiscard]] virtual std::string explain() const = 0;
    /// Like `run`, but on one thread, and it tells the observer of each step.
    virtual void run_observed(run_observer& /*observer*/) { run(); }
    /// Fills in a note for each entry of the dataflow.
    virtual void annotate(std::span<node_note> /*notes*/) const {}

    /// Prepares for `run_first`, which runs only the first items of the batch that the `sources` hold along `axis`, and
    /// reads no others. Returns the number that the count of those items must be a multiple of, or 0 if the program
    /// cannot stop early.
    [[nodiscard]] virtual std::int64_t allow_partial_runs(std::span<const value> /*sources*/, int /*axis*/) {
        return 0;
    }
    virtual void run_first(std::int64_t /*items*/) { run(); }

    /// For the body of a loop: whether its items are independent, each with an equal share of the driver's buffers.
    [[nodiscard]] virtual bool suits_loop_by_items(const loop_driver& /*driver*/) const { return false; }
    /// For such a body: takes a few items through every step of the loop before the next few. Returns false if there is
    /// a failure to report.
    [[nodiscard]] virtual bool run_loop_by_items(const loop_driver& /*driver*/) { return false; }
};

/// One line of `explain`: the operation and the shapes it makes.
[[nodiscard]] inline std::string describe_node(const node& n) {
    std::string text = n.op().name;
    if (n.op().describe != nullptr) n.op().describe(text += ' ');
    text += " ->";
    for (const result_type& type : n.results()) {
        const bool is_left_out = &type != n.results().data() && rows(type.shape) == 0 && cols(type.shape) == 0;
        if (!is_left_out) text += text_of(" ", type.shape);
    }
    return text;
}

/// Indents every line but the first.
[[nodiscard]] inline std::string indented(const std::string& lines) {
    std::string text;
    for (const char c : lines) (text += !text.empty() && text.back() == '\n' ? "    " : "") += c;
    return text;
}

}  // namespace ream::inline REAM_TARGET::detail
