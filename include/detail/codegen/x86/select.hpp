// The first step of the x86 compiler: chooses the vector instructions for each operation of an item program, for one
// pack of items.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "transposes.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::codegen::x86 {

class selector {
public:
    vector_program made;

    [[gnu::noinline]] selector(const item_program& p, const machine& target)
        : made{target},
          p_(p),
          transposer_(made),
          names_(memory_.make_span<id>(std::ssize(p.code))),
          due_(memory_.make_span<pending_store*>(std::ssize(p.code))),
          accesses_(memory_.make_span<access_list>(2 * std::ssize(p.pointers))) {
        // The assembler expects the first two constants to be all zeros and all ones.
        (void)splat(0.0);
        all_bits_ = splat(std::int64_t{-1});
        find_accesses();
        for (id x = 1; x < std::ssize(names_); ++x) {
            if (names_[x] == 0) names_[x] = select(x);
            for (const pending_store* s = due_[x]; s != nullptr; s = s->next) store_block(*s);
        }
    }

private:
    /// The loads, or the stores, through one pointer to items in memory, sorted by their offsets.
    struct access_list {
        std::span<id> instructions;
        std::span<std::int32_t> offsets;
    };

    struct pending_store {
        block where;
        const id* stores;
        const pending_store* next;
    };

    [[nodiscard]] const instruction& at(id x) const noexcept { return p_.code.data()[x]; }
    [[nodiscard]] const pointer& pointer_of(const instruction& x) const noexcept {
        return p_.pointers.data()[x.pointer];
    }

    [[nodiscard]] access_list* list_of_access(const instruction& x) const noexcept {
        if ((x.op != opcode::load && x.op != opcode::store) || pointer_of(x).in_cells != 0) return nullptr;
        if (x.op == opcode::load && pointer_of(x).item_stride == 0) return nullptr;
        return &accesses_[2 * x.pointer + (x.op == opcode::store ? 1 : 0)];
    }

    [[gnu::noinline]] void find_accesses() {
        const auto counts = memory_.make_span<int>(std::ssize(accesses_));
        for (const instruction& x : p_.code) {
            if (const access_list* own = list_of_access(x)) ++counts[own - accesses_.data()];
        }
        for (int k = 0; k < std::ssize(accesses_); ++k) {
            accesses_[k].offsets = memory_.make_span<std::int32_t>(counts[k]);
            accesses_[k].instructions = memory_.make_span<id>(counts[k]).first(0);
        }
        const auto loop_start = memory_.make_span<id>(std::ssize(names_));
        id open[deepest_nest + 2] = {};
        for (id x = 1; x < std::ssize(names_); ++x) {
            if (at(x).op == opcode::begin_loop) open[at(x).depth + 1] = x;
            loop_start[x] = open[at(x).depth];
            access_list* own = list_of_access(at(x));
            if (own == nullptr) continue;
            // An insertion sort, since the accesses come nearly in order.
            std::int64_t k = std::ssize(own->instructions);
            extend(own->instructions);
            for (; k > 0 && own->offsets[k - 1] > at(x).immediate; --k) {
                own->offsets[k] = own->offsets[k - 1];
                own->instructions[k] = own->instructions[k - 1];
            }
            own->offsets[k] = static_cast<std::int32_t>(at(x).immediate);
            own->instructions[k] = x;
        }
        for (int k = 1; k < std::ssize(accesses_); k += 2) plan_stores(k / 2, loop_start);
    }

    /// Groups the stores through pointer k into blocks. Each block is stored as soon as its last element is computed.
    [[gnu::noinline]] void plan_stores(int k, std::span<const id> loop_start) {
        const access_list& own = accesses_[2 * k + 1];
        const block_planner planner(made.target, p_.pointers.data()[k], own.offsets, false);
        for (std::int64_t next = 0; next < std::ssize(own.offsets);) {
            const block b = planner.starting_at(next);
            const id* stores = &own.instructions[next - (own.offsets[next] - b.offset) / p_.real_bytes];
            id ready = loop_start[stores[0]];
            for (int e = 0; e < b.elements; ++e) ready = std::max(ready, at(stores[e]).a);
            due_[ready] = memory_.make<pending_store>(pending_store{b, stores, due_[ready]});
            next = stores + b.elements - own.instructions.data();
        }
    }

    [[gnu::noinline]] void store_block(const pending_store& s) {
        id vectors[longest_dense_item];
        for (int e = 0; e < s.where.elements; ++e) vectors[e] = names_[at(s.stores[e]).a];
        transposer_.store(at(s.stores[0]).pointer, s.where, vectors);
    }

    [[gnu::noinline]] void load_all(const access_list& own, int k) {
        const block_planner planner(made.target, p_.pointers.data()[k], own.offsets, true);
        for (std::int64_t next = 0; next < std::ssize(own.offsets);) {
            const block b = planner.starting_at(next);
            id vectors[longest_dense_item];
            transposer_.load(k, b, vectors);
            for (; next < std::ssize(own.offsets); ++next) {
                const std::int64_t e = (own.offsets[next] - b.offset) / p_.real_bytes;
                if (e >= b.elements) break;
                names_[own.instructions[next]] = vectors[e];
            }
        }
    }

    [[nodiscard, gnu::noinline]] id splat(std::int64_t bits) {
        std::int32_t words[16];
        for (int i = 0; i < 16; ++i)
            words[i] = static_cast<std::int32_t>(bits >> (p_.real_bytes == 8 ? i % 2 * 32 : 0));
        return made.constant(words);
    }
    [[nodiscard, gnu::noinline]] id splat(double x) {
        return splat(p_.real_bytes == 4 ? std::int64_t{std::bit_cast<std::int32_t>(static_cast<float>(x))}
                                        : std::bit_cast<std::int64_t>(x));
    }
    [[nodiscard]] id sign_bit() { return sign_bit_ != 0 ? sign_bit_ : sign_bit_ = splat(-0.0); }
    [[nodiscard]] id magnitude_bits() {
        const std::int64_t bits = std::numeric_limits<std::int64_t>::max() >> (64 - 8 * p_.real_bytes);
        return magnitude_bits_ != 0 ? magnitude_bits_ : magnitude_bits_ = splat(bits);
    }

    [[gnu::noinline]] id emit(mnemonic what, id a, id b = 0, id c = 0, int immediate = 0) {
        return made.add({.what = what, .a = a, .b = b, .c = c, .immediate = immediate});
    }

    [[nodiscard]] address address_of(const instruction& x) const noexcept {
        const bool in_cells = pointer_of(x).in_cells != 0;
        return {x.pointer, static_cast<std::int32_t>(x.immediate * (in_cells ? made.target.cell_bytes() : 1)),
                !in_cells};
    }

    [[nodiscard, gnu::noinline]] id select(id n) {
        using enum mnemonic;
        // The predicates of vcmpps.
        constexpr int equal = 0, less = 17, less_equal = 18, not_equal = 4, never = 11, always = 15;
        const instruction& x = at(n);
        const id a = names_[x.a], b = names_[x.b], c = names_[x.c];
        const bool masks = made.target.has_mask_registers();
        switch (x.op) {
            case opcode::constant: return splat(x.number());
            case opcode::truth: return emit(compare, sign_bit(), sign_bit(), 0, x.immediate != 0 ? always : never);
            case opcode::load:
                if (const access_list* own = list_of_access(x)) return load_all(*own, x.pointer), names_[n];
                return made.add({.what = memory, .is_uniform = address_of(x).broadcast, .at = address_of(x)});
            case opcode::store:
                return list_of_access(x) != nullptr
                           ? 0
                           : made.add({.what = store, .a = a, .b = overwritten_by(n), .at = address_of(x)});
            case opcode::add: return emit(add, a, b);
            case opcode::subtract: return emit(subtract, a, b);
            case opcode::multiply: return emit(multiply, a, b);
            case opcode::divide: return emit(divide, a, b);
            case opcode::multiply_add:
                return emit(multiply_add, a, b, c,
                            ((x.flags & instruction::minus_product) != 0 ? 2 : 0) +
                                ((x.flags & instruction::minus_addend) != 0 ? 1 : 0));
            case opcode::negate: return emit(bit_xor, a, sign_bit());
            case opcode::abs: return emit(bit_and, a, magnitude_bits());
            case opcode::sqrt: return emit(sqrt, 0, a);
            case opcode::binade: return emit(bit_and, a, splat(std::numeric_limits<double>::infinity()));
            case opcode::copy_sign: {
                const id magnitude = emit(bit_and, a, magnitude_bits());
                return emit(bit_or, magnitude, emit(bit_and, b, sign_bit()));
            }
            // vmax and vmin give their second operand if either is NaN, which is why a and b are swapped.
            case opcode::larger: return emit(maximum, b, a);
            case opcode::smaller: return emit(minimum, b, a);
            case opcode::function: return emit(mnemonic::function, a, b, 0, static_cast<int>(x.immediate));
            case opcode::select:
                if (!masks && is_zero(x.c)) return emit(bit_and, a, b);
                return !masks && is_zero(x.b) ? emit(and_not, a, c) : emit(blend, c, b, a);
            case opcode::equal: return emit(compare, a, b, 0, equal);
            case opcode::not_equal: return emit(compare, a, b, 0, not_equal);
            case opcode::less: return emit(compare, a, b, 0, less);
            case opcode::less_equal: return emit(compare, a, b, 0, less_equal);
            case opcode::both:
                if (at(x.a).op == opcode::invert) return emit(masks ? mask_and_not : and_not, names_[at(x.a).a], b);
                if (at(x.b).op == opcode::invert) return emit(masks ? mask_and_not : and_not, names_[at(x.b).a], a);
                return emit(masks ? mask_and : bit_and, a, b);
            case opcode::either: return emit(masks ? mask_or : bit_or, a, b);
            case opcode::differ: return emit(masks ? mask_xor : bit_xor, a, b);
            case opcode::invert:
                if (const vector_instruction tested = made[a]; tested.what == compare)
                    return emit(compare, tested.a, tested.b, 0, tested.immediate ^ 4);
                return masks ? emit(mask_not, a) : emit(bit_xor, a, all_bits_);
            case opcode::doubt: return emit(doubt, a);
            case opcode::probe: return emit(probe, a);
            case opcode::ask: return emit(ask, a);
            case opcode::call: return emit(call, 0, 0, 0, static_cast<int>(x.immediate));
            case opcode::begin_loop: return emit(begin_loop, 0, 0, 0, static_cast<int>(x.immediate));
            default: return emit(end_loop, 0, 0, 0, static_cast<int>(x.immediate));
        }
    }

    [[nodiscard]] bool is_zero(id x) const noexcept { return at(x).op == opcode::constant && at(x).immediate == 0; }

    /// The value last loaded from the cell that this store overwrites, or 0. Such a cell holds a carry or a sum, and
    /// the allocator must load the old value before the store if that value is needed again.
    [[nodiscard, gnu::noinline]] id overwritten_by(id store) {
        for (; indexed_ < store; ++indexed_) {
            const instruction& x = at(indexed_);
            if (x.op != opcode::load || !is_fixed_cell(x)) continue;
            if (x.immediate >= std::ssize(latest_load_))
                latest_load_.resize(2 * static_cast<std::size_t>(x.immediate) + 1);
            latest_load_.data()[x.immediate] = indexed_;
        }
        const instruction& x = at(store);
        return is_fixed_cell(x) && x.immediate < std::ssize(latest_load_) ? names_[latest_load_.data()[x.immediate]]
                                                                          : 0;
    }
    [[nodiscard]] bool is_fixed_cell(const instruction& x) const noexcept {
        return pointer_of(x).in_cells != 0 && pointer_of(x).advances[0].loop == 0;
    }

    const item_program& p_;
    arena memory_;
    transposer transposer_;
    std::span<id> names_;
    std::span<pending_store*> due_;
    std::span<access_list> accesses_;
    pooled_vector<id> latest_load_;
    id indexed_ = 1, sign_bit_ = 0, magnitude_bits_ = 0, all_bits_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail::codegen::x86
REAM_END_QUICK_BUILD
