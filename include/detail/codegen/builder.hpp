// Builds an item program from the operations that a traced kernel performs, and simplifies each as it arrives.
// `finish.hpp` has the simplifications that need the whole program.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "recorder.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::codegen {

/// How far the simplified code may differ from the operations that were traced.
enum class strictness : std::uint8_t {
    /// Every bit is kept: for the elementwise operations that a user wrote.
    exact,
    /// A product and a sum may become one fused multiply-add.
    kernel,
    /// In addition, zero times anything is zero, the sign of a zero is ignored, and quotients may share a reciprocal.
    derivative,
};

/// If `speculates` is set, this builds a usual program: it takes the common way at every branch, and doubts the items
/// that needed the other way. Otherwise it builds a careful program.
class builder : public recorder {
public:
    strictness rules = strictness::exact;
    const bool speculates;
    /// For a careful program: it holds every repair itself, and selects for each item the result that the item needs.
    bool takes_every_branch = false;
    /// For a usual program: it also drops a kernel's products with zero, and computes a derivative's `hypot` as the
    /// root of the sum of squares. It doubts the items for which that is wrong, so the careful program runs more often.
    bool takes_shortcuts = false;
    /// Set when traced code needs a branch that the program cannot take. The results of that code are then useless.
    bool met_branch = false;
    /// Set when an allocation failed while traced code was recorded, since that code must not throw.
    bool lacks_memory = false;

    builder(int real_bytes, bool speculating) : recorder(real_bytes), speculates(speculating) {}

    /// The builder that traced lanes record into, on this thread.
    [[nodiscard]] static builder*& active() noexcept {
        thread_local builder* mine = nullptr;
        return mine;
    }

    [[nodiscard, gnu::noinline]] id constant(double x) {
        return share({.op = opcode::constant,
                      .immediate = std::bit_cast<std::int64_t>(real_bytes() == 4 ? static_cast<float>(x) : x)});
    }
    [[nodiscard, gnu::noinline]] id truth(bool x) { return share({.op = opcode::truth, .immediate = x ? 1 : 0}); }

    [[nodiscard, gnu::noinline]] id apply(opcode op, id a, id b = 0, id c = 0) {
        if (op >= opcode::both) return logic(op, settled(a), settled(b));
        if (op == opcode::select) return select(settled(a), b, c);
        if (is_constant(a) && (b == 0 || is_constant(b)) && (c == 0 || is_constant(c))) return fold(op, a, b, c);
        switch (op) {
            case opcode::add:
            case opcode::subtract: return sum(op == opcode::subtract, a, b);
            case opcode::multiply: return product(a, b, rules != strictness::exact);
            case opcode::divide: return quotient(a, b, rules == strictness::derivative);
            case opcode::multiply_add: return multiply_add(a, b, c);
            case opcode::negate: return is(a, opcode::negate) ? (*this)[a].a : share({.op = op, .a = a});
            case opcode::abs: return is(a, opcode::abs) ? a : share({.op = op, .a = unsigned_part(a)});
            default: return op >= opcode::equal ? compare(op, a, b) : share({.op = op, .a = a, .b = b});
        }
    }

    [[nodiscard, gnu::noinline]] id apply(function which, id a, id b) {
        if (which == function::hypot && takes_shortcuts && rules == strictness::derivative && !is_constant(a) &&
            !is_constant(b))
            return root_of_squares(a, b);
        return share({.op = opcode::function, .a = a, .b = b, .immediate = static_cast<std::int64_t>(which)});
    }

    [[nodiscard, gnu::noinline]] id product(id a, id b, bool contracts) {
        if (is_constant(a) && is_constant(b)) return fold(opcode::multiply, a, b, 0);
        if (is_zero_product(a, b)) return constant(0);
        const bool minus = strip_sign(a) != strip_sign(b);
        if (is_number(a, 1) || is_number(b, 1)) return with_sign(minus, is_number(a, 1) ? b : a);
        return with_sign(minus, share({.op = opcode::multiply,
                                       .flags = allow(contracts, instruction::contracts),
                                       .a = std::min(a, b),
                                       .b = std::max(a, b)}));
    }

    [[nodiscard, gnu::noinline]] id quotient(id a, id b, bool inverts) {
        if (is_constant(a) && is_constant(b)) return fold(opcode::divide, a, b, 0);
        if (vanishes(a)) return constant(0);
        const bool minus = strip_sign(a) != strip_sign(b);
        if (has_exact_reciprocal(b)) return with_sign(minus, product(a, constant(1 / (*this)[b].number()), false));
        const std::uint8_t flags = allow(inverts, instruction::inverts | instruction::contracts);
        return with_sign(minus, share({.op = opcode::divide, .flags = flags, .a = a, .b = b}));
    }

    /// Adds an item's term to the running total of a sum over the items.
    [[nodiscard]] id add_to_total(id total, id term) {
        return append({.op = is(term, opcode::negate) ? opcode::subtract : opcode::add,
                       .flags = instruction::contracts | instruction::is_total,
                       .a = total,
                       .b = unsigned_part(term)});
    }

    /// Returns x, but zero where the mask is set. x must be zero or NaN there. So a usual program can return x as it
    /// is, and doubt the item if x is not finite.
    [[nodiscard, gnu::noinline]] id cleared(id mask, id x) {
        if (!speculates || rules == strictness::exact || is_constant(x) || is(settled(mask), opcode::truth))
            return apply(opcode::select, mask, constant(0), x);
        (*this)[unsigned_part(x)].flags |= instruction::presumed_finite;
        return x;
    }

    /// Whether a mask is known to equal `wanted` in every item.
    [[nodiscard]] bool always(id mask, bool wanted) noexcept {
        const instruction& known = (*this)[settled(mask)];
        return known.op == opcode::truth && (known.immediate != 0) == wanted;
    }

    /// Goes on as if a mask equalled `wanted` in every item, and doubts the items where it does not. Sets `met_branch`
    /// instead if the program does not speculate, or if the mask is known to differ.
    [[gnu::noinline]] void assume(id mask, bool wanted) {
        if (always(mask, wanted)) return;
        if (!speculates || always(mask, !wanted)) {
            met_branch = true;
            return;
        }
        const instruction x = (*this)[mask];
        if (x.op == opcode::invert) {
            assume(x.a, !wanted);
        } else if (x.op == (wanted ? opcode::both : opcode::either)) {
            assume(x.a, wanted);
            assume(x.b, wanted);
        } else if (const id tested = tested_for_finiteness(x, wanted)) {
            (void)share({.op = opcode::probe, .a = unsigned_part(tested)});
        } else if (!assume_of_status(x, wanted)) {
            (void)share({.op = opcode::doubt, .a = wanted ? apply(opcode::invert, mask) : mask});
        }
        const id known = truth(wanted);
        assumed_.resize(static_cast<std::size_t>(size()));
        assumed_.data()[mask] = known;
    }

private:
    [[nodiscard]] bool is(id x, opcode op) { return (*this)[x].op == op; }
    [[nodiscard]] bool is_constant(id x) { return is(x, opcode::constant); }
    [[nodiscard]] bool is_number(id x, double number) { return is_constant(x) && (*this)[x].number() == number; }
    [[nodiscard]] bool vanishes(id x) { return rules == strictness::derivative && is_number(x, 0); }
    [[nodiscard]] id unsigned_part(id x) { return is(x, opcode::negate) ? (*this)[x].a : x; }
    [[nodiscard]] id with_sign(bool minus, id x) { return minus ? apply(opcode::negate, x) : x; }
    [[nodiscard]] static std::uint8_t allow(bool allowed, int flags) noexcept {
        return static_cast<std::uint8_t>(allowed ? flags : 0);
    }

    [[nodiscard, gnu::noinline]] bool is_zero_product(id a, id b) {
        if (vanishes(a) || vanishes(b)) return true;
        if (!takes_shortcuts || rules != strictness::kernel || is_constant(a) == is_constant(b)) return false;
        if (!is_number(a, 0) && !is_number(b, 0)) return false;
        (void)share({.op = opcode::probe, .a = unsigned_part(is_constant(a) ? b : a)});
        return true;
    }

    [[nodiscard]] id root_of_squares(id a, id b) {
        const id squares = sum(false, product(a, a, true), product(b, b, true));
        assume(apply(opcode::less, constant(real_bytes() == 4 ? 0x1p-100 : 0x1p-960), squares), true);
        (void)share({.op = opcode::probe, .a = squares});
        return apply(opcode::sqrt, squares);
    }

    /// The constant that `assume` has fixed for a mask, or else the mask itself.
    [[nodiscard]] id settled(id mask) const noexcept {
        return mask < std::ssize(assumed_) && assumed_.data()[mask] != 0 ? assumed_.data()[mask] : mask;
    }

    /// Removes any minus sign from x, and says whether it had one. Signs move outwards, so that x y and (-x) y share
    /// one product.
    [[nodiscard, gnu::noinline]] bool strip_sign(id& x) {
        const bool minus = is(x, opcode::negate) || (is_constant(x) && (*this)[x].number() < 0);
        x = with_sign(minus, x);
        return minus;
    }

    [[nodiscard]] bool has_exact_reciprocal(id x) {
        int exponent = 0;
        return is_constant(x) && std::frexp((*this)[x].number(), &exponent) == 0.5 && std::abs(exponent) < 100;
    }

    /// Computes an operation on constants. It works in double, which has enough bits that rounding again to float gives
    /// the correct float result, except for the fused multiply-add.
    [[nodiscard, gnu::noinline]] id fold(opcode op, id a, id b, id c) {
        const double x = (*this)[a].number(), y = (*this)[b].number(), z = (*this)[c].number();
        switch (op) {
            case opcode::add: return constant(x + y);
            case opcode::subtract: return constant(x - y);
            case opcode::multiply: return constant(x * y);
            case opcode::divide: return constant(x / y);
            case opcode::multiply_add: return constant(std::fma(x, y, z));
            case opcode::negate: return constant(-x);
            case opcode::abs: return constant(std::fabs(x));
            case opcode::copy_sign: return constant(std::copysign(x, y));
            case opcode::equal: return truth(x == y);
            case opcode::not_equal: return truth(x != y);
            case opcode::less: return truth(x < y);
            case opcode::less_equal: return truth(x <= y);
            default: return op == opcode::sqrt && x >= 0 ? constant(std::sqrt(x)) : share({.op = op, .a = a});
        }
    }

    [[nodiscard, gnu::noinline]] id sum(bool subtracts, id a, id b) {
        if (vanishes(b)) return a;
        if (vanishes(a)) return with_sign(subtracts, b);
        // 0 + |x| is exactly |x|, even for a zero. Sums of magnitudes start this way.
        if (!subtracts && is_number(a, 0) && is(b, opcode::abs)) return b;
        if (is(b, opcode::negate)) return sum(!subtracts, a, (*this)[b].a);
        if (is(a, opcode::negate) && !subtracts) return sum(true, b, (*this)[a].a);
        if (rules == strictness::derivative && subtracts) {
            if (is(a, opcode::negate)) return with_sign(true, sum(false, (*this)[a].a, b));
        }
        if (!subtracts && a > b) std::swap(a, b);
        return share({.op = subtracts ? opcode::subtract : opcode::add,
                      .flags = allow(rules != strictness::exact, instruction::contracts),
                      .a = a,
                      .b = b});
    }

    [[nodiscard, gnu::noinline]] id multiply_add(id a, id b, id c) {
        if (is_zero_product(a, b)) return c;
        if (is_number(c, 0)) return product(a, b, true);
        if (is_constant(a) && is_constant(b)) return sum(false, product(a, b, true), c);
        const bool minus = strip_sign(a) != strip_sign(b);
        if (is_number(a, 1) || is_number(b, 1))
            return apply(minus ? opcode::subtract : opcode::add, c, is_number(a, 1) ? b : a);
        const int flags = instruction::contracts | allow(minus, instruction::minus_product) |
                          allow(is(c, opcode::negate), instruction::minus_addend);
        return share({.op = opcode::multiply_add,
                      .flags = static_cast<std::uint8_t>(flags),
                      .a = std::min(a, b),
                      .b = std::max(a, b),
                      .c = unsigned_part(c)});
    }

    [[nodiscard, gnu::noinline]] id select(id mask, id a, id b) {
        const instruction m = (*this)[mask];
        if (m.op == opcode::truth) return m.immediate != 0 ? a : b;
        if (a == b) return a;
        if (m.op == opcode::invert) return select(settled(m.a), b, a);
        if (m.op == opcode::less && m.a == b && m.b == a) return share({.op = opcode::larger, .a = b, .b = a});
        if (m.op == opcode::less && m.a == a && m.b == b) return share({.op = opcode::smaller, .a = b, .b = a});
        return share({.op = opcode::select, .a = mask, .b = a, .c = b});
    }

    /// Whether x is a constant, or a tree of selects among constants, as statuses and pivots are. A comparison of such
    /// a choice with a constant can be turned into logic on the masks of the selects.
    [[nodiscard]] bool is_choice(id x, int depth = 8) {
        const instruction& i = (*this)[x];
        return is_constant(x) ||
               (i.op == opcode::select && depth > 0 && is_choice(i.b, depth - 1) && is_choice(i.c, depth - 1));
    }

    [[nodiscard, gnu::noinline]] id compare(opcode op, id a, id b) {
        if (is_constant(b) && is_choice(a, 2)) {
            const instruction choice = (*this)[a];
            const id first = apply(opcode::both, choice.a, apply(op, choice.b, b));
            return apply(opcode::either, first,
                         apply(opcode::both, apply(opcode::invert, choice.a), apply(op, choice.c, b)));
        }
        const bool symmetric = op == opcode::equal || op == opcode::not_equal;
        if (symmetric && (is_number(b, 0) || a == b)) {
            b = a == b ? unsigned_part(a) : b;
            a = unsigned_part(a);
        }
        return settled(share({.op = op, .a = a, .b = b}));
    }

    [[nodiscard, gnu::noinline]] id logic(opcode op, id a, id b) {
        if (op == opcode::invert) {
            if (is(a, opcode::truth)) return truth((*this)[a].immediate == 0);
            return is(a, opcode::invert) ? settled((*this)[a].a) : share({.op = op, .a = a});
        }
        if (is(a, opcode::truth)) std::swap(a, b);
        if (is(b, opcode::truth)) {
            const bool set = (*this)[b].immediate != 0;
            if (op == opcode::differ) return set ? logic(opcode::invert, a, 0) : a;
            return set == (op == opcode::both) ? a : b;
        }
        if (a == b) return op == opcode::differ ? truth(false) : a;
        return settled(share({.op = op, .a = std::min(a, b), .b = std::max(a, b)}));
    }

    /// If the comparison x gives `wanted` whenever some number is finite, returns that number, which a probe can then
    /// test. Otherwise returns 0.
    [[nodiscard]] id tested_for_finiteness(const instruction& x, bool wanted) {
        if (!wanted) return x.op == opcode::not_equal && x.a == x.b ? x.a : 0;
        const bool tests =
            x.op == opcode::less && is(x.a, opcode::abs) && is_number(x.b, std::numeric_limits<double>::infinity());
        return tests ? (*this)[x.a].a : 0;
    }

    /// The case of `assume` where x compares a choice (see `is_choice`) with a constant. It assumes that the selects
    /// avoid each constant that would give the other answer. Returns false if x is no such comparison.
    [[nodiscard]] bool assume_of_status(const instruction& x, bool wanted) {
        if (x.op < opcode::equal || x.op > opcode::less_equal || !is_constant(x.b) || !is_choice(x.a)) return false;
        const instruction choice = (*this)[x.a];
        const id first = apply(x.op, choice.b, x.b), second = apply(x.op, choice.c, x.b);
        if (always(first, !wanted) || always(second, !wanted)) assume(choice.a, always(second, !wanted));
        if (!always(choice.a, false)) assume(first, wanted);
        if (!always(choice.a, true)) assume(second, wanted);
        return true;
    }

    /// By mask: the `truth` instruction that the mask is assumed to equal, or 0.
    pooled_vector<id> assumed_;
};

}  // namespace ream::inline REAM_TARGET::detail::codegen
REAM_END_QUICK_BUILD
