// Collects the instructions of an item program, as the base of `builder`. It merges equal instructions, and hoists each
// to the outermost loop that it can run in.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include "program.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::codegen {

class recorder {
public:
    /// How many of the item's cells are in use.
    std::int64_t cells = 0;

    explicit recorder(int real_bytes)
        : made_{real_bytes, {{}}, {{.item_stride = real_bytes}, {.in_cells = 1}}, {0}}, table_(1024) {}

    [[nodiscard]] int real_bytes() const noexcept { return made_.real_bytes; }
    [[nodiscard]] std::int64_t size() const noexcept { return std::ssize(made_.code); }
    [[nodiscard]] std::uint16_t depth() const noexcept { return depth_; }
    [[nodiscard]] instruction& operator[](id x) noexcept { return made_.code.data()[x]; }
    [[nodiscard]] pooled_vector<pointer>& pointers() noexcept { return made_.pointers; }

    /// Returns an equal instruction if there is one, and otherwise adds this one, which may be hoisted. A shared
    /// instruction keeps the flags `contracts` and `inverts` only if every request for it has them.
    [[nodiscard, gnu::noinline]] id share(instruction wanted) {
        wanted.depth =
            std::max({wanted.depth, (*this)[wanted.a].depth, (*this)[wanted.b].depth, (*this)[wanted.c].depth});
        id& known = slot_of(wanted);
        if (known != 0) {
            (*this)[known].flags &= static_cast<std::uint8_t>(wanted.flags | ~liberties);
            return known;
        }
        const id made = known = record(wanted);
        if (2 * size() > std::ssize(table_)) grow_table();
        return made;
    }

    /// Adds an instruction that must run at this point, such as a store. It is neither shared nor hoisted.
    id append(instruction wanted) {
        wanted.depth = depth_;
        return record(wanted);
    }

    /// Returns the number of the loop.
    int begin_loop(std::int64_t trips) {
        made_.trips.push_back(trips);
        open_loops_[++depth_] = static_cast<int>(made_.trips.size()) - 1;
        return open_loops_[depth_];
    }

    [[gnu::noinline]] void end_loop() {
        const int loop = open_loops_[depth_];
        const pooled_vector<id> body = std::exchange(open_[depth_--], {});
        append({.op = opcode::begin_loop, .immediate = loop});
        for (const id x : body) open_[depth_].push_back(x);
        append({.op = opcode::end_loop, .immediate = loop});
    }

    /// Allocates a cell for a number that passes between trips of a loop. Its stores are dropped if it is unread.
    [[nodiscard]] std::int64_t new_variable(id start) { return set(cells++, start); }
    [[gnu::noinline]] std::int64_t set(std::int64_t variable, id x) {
        append({.op = opcode::store,
                .a = x,
                .pointer = cells_pointer,
                .tag = static_cast<id>(variable + 1),
                .immediate = variable});
        return variable;
    }
    [[nodiscard, gnu::noinline]] id get(std::int64_t variable) {
        return append({.op = opcode::load,
                       .pointer = cells_pointer,
                       .tag = static_cast<id>(variable + 1),
                       .immediate = variable});
    }

    /// Ends the loop over the items, and hands over the program in running order, dead instructions included.
    [[nodiscard, gnu::noinline]] item_program take() {
        end_loop();
        pooled_vector<id> renamed(made_.code.size());
        pooled_vector<instruction> ordered(made_.code.size());
        id next = 0;
        for (const id x : open_[0]) {
            instruction& moved = ordered.data()[renamed.data()[x] = ++next] = (*this)[x];
            for (id* operand : {&moved.a, &moved.b, &moved.c}) *operand = renamed.data()[*operand];
        }
        made_.code = std::move(ordered);
        return std::move(made_);
    }

private:
    static constexpr int liberties = instruction::contracts | instruction::inverts;
    static constexpr int signs = instruction::minus_product | instruction::minus_addend;

    [[gnu::noinline]] id record(const instruction& wanted) {
        const auto made = static_cast<id>(size());
        made_.code.push_back(wanted);
        open_[wanted.depth].push_back(made);
        return made;
    }

    [[nodiscard, gnu::noinline]] id& slot_of(const instruction& x) noexcept {
        auto hash = static_cast<std::uint64_t>(x.immediate);
        for (const id word : {x.a, x.b, x.c, x.pointer * 64 + static_cast<int>(x.op)})
            hash = (std::rotl(hash, 23) ^ static_cast<std::uint32_t>(word)) * 0x9E3779B97F4A7C15U;
        for (std::size_t i = hash >> 36;; ++i) {
            id& slot = table_[i & (table_.size() - 1)];
            const instruction& y = (*this)[slot];
            if (slot == 0 || (x.op == y.op && x.a == y.a && x.b == y.b && x.c == y.c && x.immediate == y.immediate &&
                              x.pointer == y.pointer && ((x.flags ^ y.flags) & signs) == 0))
                return slot;
        }
    }

    [[gnu::noinline]] void grow_table() {
        const pooled_vector<id> old = std::exchange(table_, pooled_vector<id>(std::bit_ceil(4 * made_.code.size())));
        for (const id x : old) {
            if (x != 0) slot_of((*this)[x]) = x;
        }
    }

    item_program made_;
    pooled_vector<id> table_;
    /// By depth: the instructions of each open loop so far. When a loop ends it is appended to the loop around it, so
    /// it follows all that was hoisted out of it.
    pooled_vector<id> open_[deepest_nest + 2];
    int open_loops_[deepest_nest + 2] = {};
    std::uint16_t depth_ = 1;
};

}  // namespace ream::inline REAM_TARGET::detail::codegen
REAM_END_QUICK_BUILD
