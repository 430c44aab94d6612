// An item program as x86 vector instructions, with one item to a lane. It has no limit on its registers: `select.hpp`
// makes it, and `allocate.hpp` later assigns real ones.
#pragma once

#include <cstdint>
#include <cstring>

#include "../program.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::codegen::x86 {

/// What the code is made for. The struct has no padding, since its bytes are part of the key of the code cache.
struct machine {
    /// 32 for AVX2, and 64 for AVX-512.
    int vector_bytes;
    int real_bytes;
    /// How many registers of items go through the code together, 1 or 2, and the longest run of instructions in which
    /// they alternate instruction by instruction.
    int packs, longest_interleaved;
    /// The number of lanes of a pack that hold items. Any further lanes repeat the last item.
    int filled_lanes;

    [[nodiscard]] bool has_mask_registers() const noexcept { return vector_bytes == 64; }
    [[nodiscard]] int lanes() const noexcept { return vector_bytes / real_bytes; }
    [[nodiscard]] int width() const noexcept { return lanes() * packs; }
    [[nodiscard]] int cell_bytes() const noexcept { return vector_bytes * packs; }
};

enum class mnemonic : std::uint8_t {
    none,
    /// Not an instruction, but a vector in memory that other instructions read. It may be one number, `broadcast`.
    memory,
    // In these, a and b commute, so either may lie in memory.
    add,
    multiply,
    bit_and,
    bit_or,
    bit_xor,
    // In these, only b may lie in memory.
    subtract,
    divide,
    maximum,
    minimum,
    and_not,
    unpack_low,
    unpack_high,
    permute,  // permutes b by the indices a
    sqrt,     // the root of b
    compare,
    shuffle_blocks,
    blend_fixed,
    blend,  // b where the mask c is set, and otherwise a
    // The next two overwrite one of their operands.
    multiply_add,  // a b + c; bit 0 of the immediate negates c, and bit 1 negates a b
    permute_two,   // picks from the lanes of a and b by the indices c
    mask_and,
    mask_or,
    mask_xor,
    mask_and_not,
    mask_not,
    /// Fills a vector with pieces of `piece_bytes`, each from another item. The first comes from `item`, and the items
    /// are `piece_bytes / real_bytes` apart.
    load_pieces,
    function,
    // The rest have effects, and give no value.
    store,
    store_pieces,
    prefetch,
    doubt,
    probe,  // probes a, and also b if there is one
    ask,
    call,
    begin_loop,
    end_loop,
};

/// `address::base` for the constants, and for the slots of evicted values. Any other base is a pointer's number.
inline constexpr int in_constants = -1, in_frame = -2;

struct address {
    int base = 0;
    std::int32_t offset = 0;
    bool broadcast = false;
};

struct vector_instruction {
    mnemonic what = mnemonic::none;
    std::uint8_t pack = 0, piece_bytes = 0, item = 0;
    /// The value is the same in every pack, so it is computed once.
    bool is_uniform = false;
    /// The operands, each by the position of its instruction. A store's b is the `memory` that it overwrites, if any.
    id a = 0, b = 0, c = 0;
    std::int32_t immediate = 0;
    address at{};

    [[nodiscard]] bool gives_value() const noexcept { return what < mnemonic::store; }
    [[nodiscard]] bool is_barrier() const noexcept { return what >= mnemonic::call; }

    template <class Function>
    void for_each_operand(const Function& f) const {
        for (const id operand : {a, what == mnemonic::store ? 0 : b, c}) {
            if (operand != 0) f(operand);
        }
    }
};

struct vector_program {
    machine target;
    /// The instructions, after a dummy with id 0.
    pooled_vector<vector_instruction> code{{}};
    /// The constant vectors, one after another, as 32-bit words.
    pooled_vector<std::int32_t> constants{};

    [[nodiscard]] const vector_instruction& operator[](id x) const noexcept { return code.data()[x]; }
    [[nodiscard]] id end() const noexcept { return static_cast<id>(code.size()); }

    [[gnu::noinline]] id add(vector_instruction made) {
        if (made.a != 0 || made.b != 0) {
            made.is_uniform = made.what < mnemonic::store;
            made.for_each_operand([&](id x) { made.is_uniform = made.is_uniform && (*this)[x].is_uniform; });
        }
        code.push_back(made);
        return end() - 1;
    }

    /// Adds a constant vector. `words` must fill a whole vector.
    [[nodiscard, gnu::noinline]] id constant(const std::int32_t* words) {
        const auto offset = static_cast<std::int32_t>(4 * constants.size());
        for (int i = 0; i < target.vector_bytes / 4; ++i) constants.push_back(words[i]);
        return add({.what = mnemonic::memory, .is_uniform = true, .at = {in_constants, offset}});
    }
};

}  // namespace ream::inline REAM_TARGET::detail::codegen::x86
REAM_END_QUICK_BUILD
