// The interface through which a back end, or `export_cpp`, takes part in the tracing of a stage.
#pragma once

#include <cstdint>

#include "item_memory.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Any of these functions may refuse the stage. The layouts that they take and return hold one item's numbers (see
/// `item_memory.hpp`), so their lane axes have extent 1.
class stage_target : public item_memory {
public:
    using item_memory::item_memory;

    /// The most operations that may be traced: in all, and for one matrix of one node.
    std::int64_t most_operations = 0, most_for_a_matrix = 0;

    /// Where a value of the stage's graph lies, or is to be stored. It is `nowhere` if only this stage needs the value.
    [[nodiscard]] virtual location home_of(int value) = 0;
    /// Is called before a node's kernel is traced or called, so that the target can refuse the node.
    virtual void admit(const node& n) = 0;
    /// Emits a call to a kernel that cannot be traced, and replaces the outputs among `operands` by its results.
    virtual void call(const node& n, std::span<strided_layout> operands) = 0;
    /// In the careful program: passes on the statuses of a node that reports its failures.
    virtual void report(const node& n, const node& reported_as, const strided_layout& statuses, axis_set lanes) = 0;
    /// Returns the numbers of an indexed node, such as a `take` from x.
    [[nodiscard]] virtual strided_layout gather(const node& n, location x, const location& indices, axis_set lanes) = 0;
    /// Adds one item's terms to `value`, which is a sum over the items. It is called once for each sum, in order.
    virtual void add_to_sum(int value, std::span<const id> terms) = 0;
    /// These are called before and after a loop that ends as soon as its items have stopped. `reports` is the number of
    /// reports that the loop would make if it ran all its trips.
    virtual void begin_early_exit() {}
    virtual void end_early_exit(std::int64_t /*reports*/, bool /*holds_loop*/) {}
    /// Is called after a node is traced. The node's instructions start at `first`, and run `trips` times for an item.
    virtual void note_work(const node& /*n*/, std::int64_t /*first*/, bool /*in_loop*/, double /*trips*/) {}
};

/// The bytes of a stage's real type, taken from its first real or complex input.
[[nodiscard, gnu::noinline]] inline int real_bytes_of(const dataflow& flow, std::span<const int> entries) {
    for (const int entry : entries) {
        for (const value& input : flow.at(entry).inputs()) {
            if (input.type().element.is_inexact()) return input.type().element.real_bytes();
        }
    }
    refuse("it has no real numbers");
}

}  // namespace ream::inline REAM_TARGET::detail
