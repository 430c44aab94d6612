// The simplifications that need the whole item program, since they depend on who reads each value. `finish` runs them
// after the tracing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "builder.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::codegen {

/// Rewrites a program: it takes the old instructions out, and a pass then adds the new ones in order.
class copier {
public:
    explicit copier(item_program& p) : old_(std::exchange(p.code, {{}})), made_(p.code), renamed_(old_.size()) {
        made_.reserve(old_.size());
    }

    [[nodiscard]] id end() const noexcept { return static_cast<id>(old_.size()); }
    [[nodiscard]] const instruction& operator[](id x) const noexcept { return old_.data()[x]; }
    /// The id of the new instruction that stands for the old instruction x.
    [[nodiscard]] id& name_of(id x) noexcept { return renamed_.data()[x]; }

    /// A copy of an old instruction, with the new ids of its operands.
    [[nodiscard]] instruction renamed(id x) noexcept {
        instruction copy = (*this)[x];
        for (id* operand : {&copy.a, &copy.b, &copy.c}) *operand = name_of(*operand);
        return copy;
    }

    [[gnu::noinline]] id add(const instruction& made) {
        made_.push_back(made);
        return static_cast<id>(made_.size()) - 1;
    }
    void keep(id x) { name_of(x) = add(renamed(x)); }

private:
    pooled_vector<instruction> old_;
    pooled_vector<instruction>& made_;
    pooled_vector<id> renamed_;
};

[[nodiscard, gnu::noinline]] inline pooled_vector<id> count_uses(const item_program& p) {
    pooled_vector<id> uses(p.code.size());
    for (const instruction& x : p.code) {
        for (const id operand : {x.a, x.b, x.c}) ++uses.data()[operand];
    }
    return uses;
}

/// Removes the instructions that nothing with an effect depends on. See also `instruction::tag`.
[[gnu::noinline]] inline void drop_dead(item_program& p) {
    copier code(p);
    id tags = 0;
    for (id x = 1; x < code.end(); ++x) tags = std::max(tags, code[x].tag);
    // The stores with the same tag are linked in a list, so that a live load can keep them all alive.
    pooled_vector<id> last_store(static_cast<std::size_t>(tags) + 1), earlier(static_cast<std::size_t>(code.end()));
    pooled_vector<id> live(earlier.size()), pending;
    for (id x = 1; x < code.end(); ++x) {
        if (code[x].op < opcode::store) continue;
        if (code[x].tag == 0) pending.push_back(x);
        if (code[x].tag != 0) earlier.data()[x] = std::exchange(last_store.data()[code[x].tag], x);
    }
    while (!pending.empty()) {
        const id x = pending.back();
        pending.pop_back();
        if (x == 0 || std::exchange(live.data()[x], 1) != 0) continue;
        const id store = code[x].op == opcode::load ? last_store.data()[code[x].tag] : earlier.data()[x];
        for (const id needed : {code[x].a, code[x].b, code[x].c, store}) pending.push_back(needed);
    }
    for (id x = 1; x < code.end(); ++x) {
        if (live.data()[x] != 0) code.keep(x);
    }
}

/// Replaces divisions by products with one reciprocal, where several share a divisor, or where the divisor comes from
/// outside the division's loop. The reciprocal of a subnormal number may overflow, so it is marked `presumed_finite`,
/// unless the divisor is a square root, which is never that small.
[[gnu::noinline]] inline void share_reciprocals(item_program& p) {
    copier code(p);
    const auto is_reciprocal = [&](const instruction& x) {
        return code[x.a].op == opcode::constant && code[x.a].number() == 1;
    };
    const auto may_share = [&](const instruction& x) {
        return x.op == opcode::divide && ((x.flags & instruction::inverts) != 0 || is_reciprocal(x));
    };
    pooled_vector<id> takers(static_cast<std::size_t>(code.end())), reciprocal(takers.size());
    for (id x = 1; x < code.end(); ++x) {
        if (may_share(code[x])) takers.data()[code[x].b] += code[x].depth > code[code[x].b].depth ? 2 : 1;
    }
    const id one = code.add({.op = opcode::constant, .immediate = std::bit_cast<std::int64_t>(1.0)});
    for (id x = 1; x < code.end(); ++x) {
        instruction made = code.renamed(x);
        const id shared = may_share(code[x]) ? reciprocal.data()[code[x].b] : 0;
        if (shared != 0 && is_reciprocal(code[x])) {
            p.code.data()[code.name_of(x) = shared].flags |= made.flags & instruction::presumed_finite;
        } else if (shared != 0) {
            if (code[code[x].b].op != opcode::sqrt) p.code.data()[shared].flags |= instruction::presumed_finite;
            made.op = opcode::multiply;
            made.b = shared;
            code.name_of(x) = code.add(made);
        } else {
            code.keep(x);
        }
        if (takers.data()[x] > 1)
            reciprocal.data()[x] =
                code.add({.op = opcode::divide, .depth = made.depth, .a = one, .b = code.name_of(x)});
    }
}

/// Fuses a product and the only sum that reads it into a `multiply_add`.
[[gnu::noinline]] inline void contract(item_program& p) {
    const pooled_vector<id> uses = count_uses(p);
    instruction* const code = p.code.data();
    for (instruction& x : p.code) {
        const auto joins = [&](id operand, opcode op) {
            const instruction& y = code[operand];
            return y.op == op && (y.flags & instruction::contracts) != 0 && uses.data()[operand] == 1 &&
                   y.depth == x.depth;
        };
        const bool subtracts = x.op == opcode::subtract;
        if ((x.op != opcode::add && !subtracts) || (x.flags & instruction::contracts) == 0) continue;
        const bool second = joins(x.b, opcode::multiply);
        if (!second && !joins(x.a, opcode::multiply)) continue;
        const instruction product = code[second ? x.b : x.a];
        const int sign = !subtracts ? 0 : second ? instruction::minus_product : instruction::minus_addend;
        x.flags = static_cast<std::uint8_t>(x.flags | sign);
        // If the product was presumed finite, the sum inherits that. A total over the items cannot be probed, so there
        // the factors inherit it: a product of finite factors is never NaN.
        const bool is_total = (x.flags & instruction::is_total) != 0;
        for (instruction* heir : {is_total ? &code[product.a] : &x, is_total ? &code[product.b] : &x})
            heir->flags |= product.flags & instruction::presumed_finite;
        x.op = opcode::multiply_add;
        x.c = second ? x.a : x.b;
        x.a = product.a;
        x.b = product.b;
    }
}

/// Calls f with each operand of x that makes x infinite or NaN whenever that operand is.
template <class Function>
void for_each_contagious(const instruction& x, const Function& f) {
    const bool is_logarithm = x.op == opcode::function && x.immediate == static_cast<std::int64_t>(function::log);
    if ((x.flags & instruction::is_total) != 0) return;
    if (!is_logarithm && (x.op < opcode::add || x.op > opcode::sqrt)) return;
    for (const id operand : {x.a, x.op == opcode::divide ? 0 : x.b, x.c}) {
        if (operand != 0) f(operand);
    }
}

/// Chooses where the probes go. Infinity and NaN spread, so one probe at the end of a calculation covers all the
/// numbers on the way that must be finite.
[[gnu::noinline]] inline void place_probes(item_program& p) {
    copier code(p);
    enum state : id { unknown, needed, covered, probed };
    pooled_vector<id> states(static_cast<std::size_t>(code.end())), heir(states.size()), pending;
    for (id x = 1; x < code.end(); ++x) {
        if (code[x].op == opcode::probe) states.data()[code[x].a] = needed;
        if ((code[x].flags & instruction::presumed_finite) != 0) states.data()[x] = needed;
        for_each_contagious(code[x], [&](id operand) {
            if (code[operand].depth == code[x].depth) heir.data()[operand] = x;
        });
    }
    for (id x = code.end() - 1; x > 0; --x) {
        if (states.data()[x] != needed) continue;
        id last = x;
        while (heir.data()[last] != 0) last = heir.data()[last];
        states.data()[last] = probed;
        for (pending.push_back(last); !pending.empty();) {
            const id reached = pending.back();
            pending.pop_back();
            for_each_contagious(code[reached], [&](id operand) {
                if (states.data()[operand] >= covered) return;
                states.data()[operand] = covered;
                pending.push_back(operand);
            });
        }
    }
    for (id x = 1; x < code.end(); ++x) {
        if (code[x].op != opcode::probe) code.keep(x);
        if (states.data()[x] == probed) code.add({.op = opcode::probe, .depth = code[x].depth, .a = code.name_of(x)});
    }
}

[[nodiscard, gnu::noinline]] inline item_program finish(builder& traced) {
    item_program p = traced.take();
    drop_dead(p);
    if (traced.speculates) share_reciprocals(p);
    contract(p);
    drop_dead(p);
    place_probes(p);
    return p;
}

}  // namespace ream::inline REAM_TARGET::detail::codegen
REAM_END_QUICK_BUILD
