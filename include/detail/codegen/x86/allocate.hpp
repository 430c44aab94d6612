// Register allocation: gives each vector instruction the registers or the memory operand that its x86 form allows.
// `registers.hpp` tracks what the registers hold.
#pragma once

#include <utility>

#include "registers.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::codegen::x86 {

/// No value stays in a register across a call, or from one trip of a loop to the next.
class allocator {
public:
    register_file registers;

    [[gnu::noinline]] explicit allocator(const vector_program& p) : registers(p), p_(p) {
        for (id x = 1; x < p.end(); ++x) {
            if (p[x].what == mnemonic::memory) continue;
            registers.begin(x);
            const placed_instruction placed = place(x);
            registers.made.push_back(placed);
        }
    }

private:
    [[nodiscard, gnu::noinline]] placed_instruction place(id x) {
        placed_instruction m{p_[x]};
        const vector_instruction& v = m.v;
        if (v.what == mnemonic::multiply_add) return place_multiply_add(x);
        if (v.what == mnemonic::permute_two) return place_permutation(x);
        if (v.what == mnemonic::function) return place_function(x);
        if (v.is_barrier()) {
            registers.save_all();
            registers.forget_all();
            if (v.what == mnemonic::begin_loop) registers.enter_loop(x);
            if (v.what == mnemonic::end_loop) registers.leave_loop();
            return m;
        }
        const bool commutes = v.what <= mnemonic::bit_xor || (v.what == mnemonic::probe && v.b != 0);
        if (commutes && is_better_in_memory(v.a, v.b)) std::swap(m.v.a, m.v.b);
        if (v.a != 0) m.a = registers.fetch(v.a);
        if (v.c != 0) m.c = registers.fetch(v.c);
        if (v.what == mnemonic::store) {
            registers.rescue(v.b);
        } else if (v.b != 0) {
            m.b = registers.fetch_or_address(v.b, m.v.at);
        }
        registers.retire_operands(x);
        if (v.gives_value()) m.d = registers.define(x);
        return m;
    }

    [[nodiscard]] bool is_better_in_memory(id x, id other) const noexcept {
        return !registers.holds(x) && (registers.holds(other) || registers.is_last_use(x));
    }

    [[nodiscard, gnu::noinline]] placed_instruction place_multiply_add(id x) {
        placed_instruction m{p_[x], form::onto_addend};
        id a = m.v.a, b = m.v.b;
        const id c = m.v.c;
        // The instruction overwrites an operand. Prefer one that dies here, and then one that must be loaded anyway.
        const auto merit = [&](id operand) {
            return registers.may_overwrite(operand) ? 3
                   : registers.holds(operand)       ? 0
                   : registers.is_last_use(operand) ? 2
                                                    : 1;
        };
        if (merit(b) > merit(a)) std::swap(a, b);
        id target = c, second = a, last = b;
        if (merit(a) > merit(c)) {
            m.how = form::onto_factor;
            target = a, second = b, last = c;
        }
        if (is_better_in_memory(second, last)) {
            std::swap(second, last);
            if (m.how == form::onto_factor) m.how = form::onto_factor_times_last;
        }
        return overwrite(x, m, target, second, last);
    }

    [[nodiscard, gnu::noinline]] placed_instruction place_permutation(id x) {
        placed_instruction m{p_[x], form::onto_table};
        if (registers.may_overwrite(m.v.a) || !registers.holds(m.v.a)) return overwrite(x, m, m.v.a, m.v.c, m.v.b);
        m.how = form::onto_indices;
        return overwrite(x, m, m.v.c, m.v.a, m.v.b);
    }

    /// Places an instruction whose result replaces the operand `target`. Only `last` may stay in memory.
    [[nodiscard, gnu::noinline]] placed_instruction overwrite(id x, placed_instruction m, id target, id second,
                                                              id last) {
        m.a = registers.fetch(second);
        m.d = registers.fetch_copy(target);
        m.b = registers.fetch_or_address(last, m.v.at);
        registers.retire_operands(x);
        registers.define_in(x, m.d);
        return m;
    }

    /// The arguments go in the first two registers, and the result comes in the first.
    [[nodiscard, gnu::noinline]] placed_instruction place_function(id x) {
        const vector_instruction& v = p_[x];
        registers.save_all();
        int second = v.b == 0 ? 1 : registers.register_of(v.b);
        if (second == 0) registers.copy_to(second = registers.register_of(v.a) == 1 ? 2 : 1, v.b, 0);
        registers.copy_to(0, v.a, 0);
        if (second == in_memory) {
            registers.copy_to(1, v.b, 0);
        } else if (second != 1) {
            registers.made.push_back({{}, form::move, 1, 0, second});
        }
        registers.retire_operands(x);
        registers.forget_all();
        registers.define_in(x, 0);
        return {v};
    }

    const vector_program& p_;
};

}  // namespace ream::inline REAM_TARGET::detail::codegen::x86
REAM_END_QUICK_BUILD
