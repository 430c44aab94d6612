// What a back end decides while a stage is traced for it.
#pragma once

#include <cstdint>

#include "item_memory.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Any of its functions may refuse the stage. Their operands are numbers, whose lane axes have extent 1.
class stage_target : public item_memory {
public:
    using item_memory::item_memory;

    /// The most operations that may be traced: in all, and for one matrix of one node.
    std::int64_t most_operations = 0, most_for_a_matrix = 0;

    /// Where a value of the stage's graph lies, or is to be stored. Nowhere, if no other stage needs it.
    [[nodiscard]] virtual location home_of(int value) = 0;
    /// Before the kernel of a node is traced or called.
    virtual void admit(const node& n) = 0;
    /// For a kernel that cannot be traced. It fills in the operands of the outputs.
    virtual void call(const node& n, std::span<strided_layout> operands) = 0;
    /// In a program that does not speculate: passes on the statuses of a node that reports its failures.
    virtual void report(const node& n, const node& reported_as, const strided_layout& statuses, axis_set lanes) = 0;
    /// The result of a `take`.
    [[nodiscard]] virtual strided_layout gather(const node& n, location x, const location& indices, axis_set lanes) = 0;
    /// Takes the item's terms of the stage's next sum over the items.
    virtual void add_to_sum(int value, std::span<const id> terms) = 0;
    /// Around a loop that ends once its items have stopped. With all its trips it would make `reports` reports.
    virtual void begin_early_exit() {}
    virtual void end_early_exit(std::int64_t /*reports*/, bool /*holds_loop*/) {}
    /// After a node whose instructions start at `first`, and which runs so many times for an item.
    virtual void note_work(const node& /*n*/, std::int64_t /*first*/, bool /*in_loop*/, double /*trips*/) {}
};

/// The size of the real numbers of a stage.
[[nodiscard, gnu::noinline]] inline int real_bytes_of(const dataflow& flow, std::span<const int> entries) {
    for (const int entry : entries) {
        for (const value& input : flow.at(entry).inputs()) {
            if (input.type().element.is_inexact()) return input.type().element.real_bytes();
        }
    }
    refuse("it has no real numbers");
}

}  // namespace ream::inline REAM_TARGET::detail
