// Tracks which value each register holds, for `allocate.hpp`. When no register is free, it evicts the value whose next
// use is furthest away (Belady 1966).
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <utility>

#include "../../base/arena.hpp"
#include "vector_program.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::codegen::x86 {

/// Vector registers are numbered from 0, and mask registers from this number.
inline constexpr int first_mask_register = 32;
/// In place of a register's number: the operand is in memory, at the instruction's address `at`.
inline constexpr int in_memory = -1;

enum class form : std::uint8_t {
    plain,
    /// For `multiply_add`, which operand the result replaces: d = a b + d, d = d a + b, or d = d b + a.
    onto_addend,
    onto_factor,
    onto_factor_times_last,
    /// For `permute_two`, which operand the result replaces: the first table, or the indices.
    onto_table,
    onto_indices,
    /// A plain copy, d = b.
    move,
};

/// An instruction with its registers: d for the result, and a, b and c for the operands.
struct placed_instruction {
    vector_instruction v;
    form how = form::plain;
    int d = 0, a = 0, b = 0, c = 0;
};

class register_file {
public:
    pooled_vector<placed_instruction> made;
    /// The number of slots, each of one vector, that evicted values need before the frame.
    int slots = 0;

    /// The last vector registers are not given out: each holds the doubts of a pack.
    [[gnu::noinline]] explicit register_file(const vector_program& p)
        : p_(p),
          values_(memory_.make_span<value>(p.end())),
          later_uses_(memory_.make_span<id>(3 * std::int64_t{p.end()})),
          vectors_((std::uint64_t{1} << ((p.target.has_mask_registers() ? 32 : 16) - p.target.packs)) - 1) {
        made.reserve(2 * p.code.size());
        for (id x = p.end() - 1; x > 0; --x) {
            values_[x].has_home = p[x].what == mnemonic::memory;
            values_[x].home = p[x].at;
            id* later = &later_uses_[3 * std::int64_t{x}];
            p[x].for_each_operand([&](id operand) { *later++ = values_[operand].next_use; });
            p[x].for_each_operand([&](id operand) { values_[operand].next_use = x; });
        }
    }

    /// Starts on instruction x. Those of its operands that are in registers are locked there, and cannot be evicted.
    [[gnu::noinline]] void begin(id x) {
        free_slots_of(std::exchange(now_, x));
        locked_ = 0;
        const id* later = &later_uses_[3 * std::int64_t{x}];
        p_[x].for_each_operand([&](id operand) {
            values_[operand].next_use = *later++;
            if (holds(operand)) locked_ |= bit(values_[operand].where);
        });
    }

    /// Frees the registers of the operands for which instruction x is the last use.
    [[gnu::noinline]] void retire_operands(id x) {
        p_[x].for_each_operand([&](id operand) {
            if (may_overwrite(operand)) release(values_[operand].where);
        });
    }

    [[nodiscard]] bool holds(id x) const noexcept { return values_[x].where != in_memory; }
    [[nodiscard]] bool is_last_use(id x) const noexcept { return values_[x].next_use == never; }
    [[nodiscard]] bool may_overwrite(id x) const noexcept { return holds(x) && is_last_use(x); }

    [[gnu::noinline]] int fetch(id x) {
        if (!holds(x)) copy_to(take(is_mask(x)), x, x);
        return values_[x].where;
    }

    /// Returns a register if x is in one, or is worth loading into one. Otherwise sets `at` and returns `in_memory`.
    [[nodiscard, gnu::noinline]] int fetch_or_address(id x, address& at) {
        const value& v = values_[x];
        const bool must_load = is_mask(x) || (v.home.broadcast && !p_.target.has_mask_registers());
        if (holds(x) || must_load) return fetch(x);
        // Load a value that is used again if two registers are free, since the result wants one too, or if the value to
        // evict is needed much later.
        if (!is_last_use(x) &&
            (std::popcount(vectors_ & ~used_) > 1 || distance_of(victim(vectors_)) > 2 * distance_of_value(v)))
            return fetch(x);
        at = v.home;
        return in_memory;
    }

    /// Returns a register that holds x and may be overwritten. It is a copy if x is needed again.
    [[nodiscard, gnu::noinline]] int fetch_copy(id x) {
        if (may_overwrite(x)) return values_[x].where;
        const int r = take(false);
        copy_to(r, x, 0);
        return r;
    }

    /// Gives the result x a register. Call it after `retire_operands`, so that it can reuse an operand's register.
    [[nodiscard]] int define(id x) {
        locked_ = 0;
        return define_in(x, take(is_mask(x)));
    }
    [[gnu::noinline]] int define_in(id x, int r) {
        owners_[r] = x;
        used_ |= bit(r);
        return values_[x].where = r;
    }

    /// Call this before a store overwrites the memory that x is read from. It loads x if x is needed again.
    [[gnu::noinline]] void rescue(id x) {
        if (x == 0 || is_last_use(x) || values_[x].has_slot || !values_[x].has_home) return;
        fetch(x);
        values_[x].has_home = false;
    }

    /// Gives every value that is needed later a home in memory. They stay in their registers too.
    [[gnu::noinline]] void save_all() {
        for (std::uint64_t rest = used_; rest != 0; rest &= rest - 1) {
            if (!is_last_use(owners_[std::countr_zero(rest)])) save(std::countr_zero(rest));
        }
    }
    [[gnu::noinline]] void forget_all() {
        while (used_ != 0) release(std::countr_zero(used_));
    }

    /// Copies x to register r. If `owner` is not 0, r is then recorded as holding that value.
    [[gnu::noinline]] void copy_to(int r, id x, id owner) {
        if (values_[x].where != r) made.push_back({{.at = values_[x].home}, form::move, r, 0, values_[x].where});
        if (owner != 0) define_in(owner, r);
    }
    [[nodiscard]] int register_of(id x) const noexcept { return values_[x].where; }

    void enter_loop(id x) noexcept { loops_[depth_++].start = x; }
    void leave_loop() {
        for (const id offset : std::exchange(loops_[--depth_].slots, {})) free_slots_.push_back(offset);
    }

private:
    static constexpr id never = std::numeric_limits<id>::max();
    /// The mask registers k1 to k7. k0 cannot mask an instruction.
    static constexpr std::uint64_t masks = std::uint64_t{0xFE} << first_mask_register;

    struct value {
        id next_use = never;
        int where = in_memory;
        address home;
        bool has_home = false, has_slot = false;
    };

    struct open_loop {
        id start = 0;
        pooled_vector<id> slots;
    };

    [[nodiscard]] static std::uint64_t bit(int r) noexcept { return std::uint64_t{1} << r; }

    [[nodiscard]] bool is_mask(id x) const noexcept {
        const mnemonic what = p_[x].what;
        return p_.target.has_mask_registers() &&
               (what == mnemonic::compare || (what >= mnemonic::mask_and && what <= mnemonic::mask_not));
    }

    [[nodiscard]] std::int64_t distance_of_value(const value& v) const noexcept {
        return std::int64_t{v.next_use} - now_;
    }
    /// How far away the next use of a register's value is. A value with a home in memory can be evicted with no store,
    /// so it counts as twice as far.
    [[nodiscard]] std::int64_t distance_of(int r) const noexcept {
        const value& v = values_[owners_[r]];
        return distance_of_value(v) * (v.has_home ? 2 : 1);
    }

    [[nodiscard, gnu::noinline]] int victim(std::uint64_t kind) const noexcept {
        int best = 0;
        std::int64_t furthest = -1;
        for (std::uint64_t rest = kind & used_ & ~locked_; rest != 0; rest &= rest - 1) {
            const int r = std::countr_zero(rest);
            if (distance_of(r) <= furthest) continue;
            furthest = distance_of(r);
            best = r;
        }
        return best;
    }

    [[nodiscard, gnu::noinline]] int take(bool mask) {
        const std::uint64_t kind = mask ? masks : vectors_, free = kind & ~used_ & ~locked_;
        const int r = free != 0 ? std::countr_zero(free) : victim(kind);
        if (free == 0) {
            save(r);
            release(r);
        }
        locked_ |= bit(r);
        return r;
    }

    [[gnu::noinline]] void save(int r) {
        value& v = values_[owners_[r]];
        if (v.has_home) return;
        if (free_slots_.empty()) free_slots_.push_back(slots++ * p_.target.vector_bytes);
        v.home = {in_frame, free_slots_.back()};
        v.has_home = v.has_slot = true;
        free_slots_.pop_back();
        made.push_back({{.what = mnemonic::store, .at = v.home}, form::plain, 0, r});
    }

    [[gnu::noinline]] void free_slots_of(id done) {
        p_[done].for_each_operand([&](id operand) {
            value& v = values_[operand];
            if (!is_last_use(operand) || !std::exchange(v.has_slot, false)) return;
            // A loop that began after the value was made will read it again in the next trip, so the slot stays taken
            // until that loop ends.
            int outermost = 0;
            while (outermost < depth_ && operand > loops_[outermost].start) ++outermost;
            (outermost < depth_ ? loops_[outermost].slots : free_slots_).push_back(v.home.offset);
        });
    }

    void release(int r) noexcept {
        values_[owners_[r]].where = in_memory;
        used_ &= ~bit(r);
    }

    const vector_program& p_;
    arena memory_;
    std::span<value> values_;
    /// Three entries for each instruction: for each operand, the next instruction that uses the same value.
    std::span<id> later_uses_;
    std::uint64_t vectors_, used_ = 0, locked_ = 0;
    id owners_[first_mask_register + 8] = {};
    pooled_vector<id> free_slots_;
    open_loop loops_[deepest_nest + 1];
    int depth_ = 0;
    id now_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail::codegen::x86
REAM_END_QUICK_BUILD
