// The target into which a stage is traced for a device. A thread cannot call the host's kernels, so the careful program
// holds every repair itself.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../../stages/stage_target.hpp"
#include "limits.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// A reserved pointer of the item program. A store through it at offset k gives the item's term of column k of the
/// stage's sums.
inline constexpr int terms_pointer = 2;

/// The status of one of the matrices that a node has in each item. In the item program, a `call` instruction with the
/// report's number hands the status over.
struct status_report {
    const node *n, *reported_as;
    axis_set lanes;
    /// Which of the item's matrices this is, and how many reports of the same node come just before this one.
    std::int64_t matrix, rank;
};

/// A value that is a sum over the batch, and the count of real numbers in it.
struct summed_value {
    int value;
    std::int64_t columns;
};

/// What a stage knows of its graph before any memory is laid out.
class stage_surroundings {
public:
    /// Where the tracer should take a value to lie. The location is empty if the value never leaves the stage.
    [[nodiscard]] virtual location home_of(int value) = 0;
    /// Called for each node of the stage, and of any loop in it. It may throw a `refusal`.
    virtual void admit(const node& /*n*/) {}

protected:
    ~stage_surroundings() = default;
};

/// A row-major location for a value whose memory is not allocated yet. The address is a dummy, and is never read.
[[nodiscard]] inline location unplaced_home(const dataflow& flow, int value) noexcept {
    const result_type& type = *flow[value].type;
    auto* const anywhere = reinterpret_cast<char*>(std::uintptr_t{1} << 46);  // NOLINT(performance-no-int-to-ptr)
    return location::of_array(location::kind::memory, type.element,
                              row_major(anywhere, type.shape, type.element.bytes));
}

class kernel_target final : public stage_target {
public:
    pooled_vector<status_report> reports;
    pooled_vector<summed_value> sums;
    std::int64_t sum_columns = 0;

    kernel_target(stage_surroundings& around, int real_bytes, bool speculates, std::int64_t count)
        : stage_target(real_bytes, speculates, count), around_(around) {
        program.takes_every_branch = !speculates;
        most_operations = most_traced_for_a_kernel;
        most_for_a_matrix = most_traced_for_a_matrix;
        addresses.push_back(nullptr);
        origins.push_back(-1);
        program.pointers().emplace_back();
    }

    [[nodiscard]] location home_of(int value) override {
        location found = around_.home_of(value);
        found.origin = value;
        return found;
    }

    [[nodiscard]] strided_layout read(const location& from, axis_set lanes, const shape& batch) override {
        const bool is_on_host = from.is == location::kind::constant && from.origin < 0;
        if (is_on_host && !holds_constants(from, open(from, lanes, batch)))
            refuse("a constant in a loop differs from item to item");
        return item_memory::read(from, lanes, batch);
    }

    void admit(const node& n) override { around_.admit(n); }
    void call(const node& /*n*/, std::span<strided_layout> /*operands*/) override { refuse("it cannot be traced"); }
    [[nodiscard]] strided_layout gather(const node& /*n*/, location /*x*/, const location& /*indices*/,
                                        axis_set /*lanes*/) override {
        refuse("a loop reads or adds at indices");
    }

    void report(const node& n, const node& reported_as, const strided_layout& statuses, axis_set lanes) override {
        const element_walk each = walk({statuses});
        for (std::int64_t i = 0, rank = 0; i < each.size(); ++i) {
            const id status = *each.numbers(0, i);
            if (status == program.constant(0)) continue;
            program.append({.op = opcode::call, .a = status, .immediate = std::ssize(reports)});
            reports.push_back({&n, &reported_as, lanes, i, rank++});
        }
    }

    /// Threads leave a `while_loop` at different steps. Those that have left would miss the barriers of an inner loop,
    /// and lose count of the moments (see failures.hpp).
    void end_early_exit(std::int64_t most_reports, bool holds_loop) override {
        if (most_reports > 0 || holds_loop) refuse("the body of a while_loop can fail, or holds a loop");
    }

    void add_to_sum(int value, std::span<const id> terms) override {
        sums.push_back({value, std::ssize(terms)});
        for (const id term : terms)
            program.append({.op = opcode::store, .a = term, .pointer = terms_pointer, .immediate = sum_columns++});
    }

private:
    stage_surroundings& around_;
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
