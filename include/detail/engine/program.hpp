// A scheduled graph, as every back end returns it.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "../graph/dataflow.hpp"

namespace ream::inline REAM_TARGET::detail {

/// What a loop does around each run of its body, for some items of the batch.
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

/// Follows a run, for a profile.
class run_observer {
public:
    /// The work since the last call was this node's; or, for null, the moving of data between nodes.
    virtual void finished(const node* n) = 0;

protected:
    ~run_observer() = default;
};

namespace codegen {
struct item_program;
}

/// Where a node runs.
struct node_note {
    /// From 1; 0 if the back end has no stages.
    std::int64_t stage = 0;
    /// The items of a tile; 0 for whole operands.
    std::int64_t tile_width = 0;
    const char* library_call = nullptr;
    /// In a compiled stage, which runs as one piece: the node's part of its operations. Otherwise 0.
    double compiled_share = 0;
    const codegen::item_program* compiled_from = nullptr;
    /// Of a kernel for a device.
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
    /// As `run`, on one thread.
    virtual void run_observed(run_observer& /*observer*/) { run(); }
    /// Fills in a note for each entry of the dataflow.
    virtual void annotate(std::span<node_note> /*notes*/) const {}

    /// The `sources` hold a batch along one axis. If a run can stop after its first items, and then reads no others,
    /// the number of those must be a multiple of what this gives. Otherwise it gives 0.
    [[nodiscard]] virtual std::int64_t allow_partial_runs(std::span<const value> /*sources*/, int /*axis*/) {
        return 0;
    }
    virtual void run_first(std::int64_t /*items*/) { run(); }

    /// Whether items are independent, and each has its own equal share of the driver's buffers.
    [[nodiscard]] virtual bool suits_loop_by_items(const loop_driver& /*driver*/) const { return false; }
    /// If so, takes a few items through every step before the next few. False if there is a failure to report.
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

/// Sets in every line but the first.
[[nodiscard]] inline std::string indented(const std::string& lines) {
    std::string text;
    for (const char c : lines) (text += !text.empty() && text.back() == '\n' ? "    " : "") += c;
    return text;
}

}  // namespace ream::inline REAM_TARGET::detail
