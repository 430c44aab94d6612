// An item program as x86 vector instructions, one item to a lane, on as many registers as it likes.
#pragma once

#include <cstdint>
#include <cstring>

#include "../program.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::codegen::x86 {

/// What the code is made for. It has no padding.
struct machine {
    /// 32 for AVX2, and 64 for AVX-512.
    int vector_bytes;
    int real_bytes;
    /// The registers of items that go through the code together, and the longest run of instructions in which they
    /// alternate.
    int packs, longest_interleaved;
    /// The lanes of a pack that have items. The others repeat the last of those.
    int filled_lanes;

    [[nodiscard]] bool has_mask_registers() const noexcept { return vector_bytes == 64; }
    [[nodiscard]] int lanes() const noexcept { return vector_bytes / real_bytes; }
    [[nodiscard]] int width() const noexcept { return lanes() * packs; }
    [[nodiscard]] int cell_bytes() const noexcept { return vector_bytes * packs; }
};

enum class mnemonic : std::uint8_t {
    none,
    /// No instruction: a vector in memory, which its users read. It may be one number, `broadcast`.
    memory,
    // a and b commute.
    add,
    multiply,
    bit_and,
    bit_or,
    bit_xor,
    // b may lie in memory.
    subtract,
    divide,
    maximum,
    minimum,
    and_not,
    unpack_low,
    unpack_high,
    permute,  // of b, by the indices a
    sqrt,     // of b
    compare,
    shuffle_blocks,
    blend_fixed,
    blend,  // b where the mask c is set, and otherwise a
    // One operand is overwritten.
    multiply_add,  // the immediate has a bit for a minus on c, and above it one for a minus on a b
    permute_two,   // of a and b, by the indices c
    mask_and,
    mask_or,
    mask_xor,
    mask_and_not,
    mask_not,
    /// A piece from each of several items, which are `piece_bytes / real_bytes` apart from `item` on.
    load_pieces,
    function,
    // The rest give nothing.
    store,
    store_pieces,
    prefetch,
    doubt,
    probe,  // of a, and of b if there is one
    ask,
    call,
    begin_loop,
    end_loop,
};

/// The bases of addresses that are not pointers of the program.
inline constexpr int in_constants = -1, in_frame = -2;

struct address {
    int base = 0;
    std::int32_t offset = 0;
    bool broadcast = false;
};

struct vector_instruction {
    mnemonic what = mnemonic::none;
    std::uint8_t pack = 0, piece_bytes = 0, item = 0;
    /// The same in every pack.
    bool is_uniform = false;
    /// Values, by the position of their instruction. A store's b is the `memory` that it overwrites, if any.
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
    /// After one that is none.
    pooled_vector<vector_instruction> code{{}};
    /// Whole vectors, as 32-bit words.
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

    /// `words` fill a vector.
    [[nodiscard, gnu::noinline]] id constant(const std::int32_t* words) {
        const auto offset = static_cast<std::int32_t>(4 * constants.size());
        for (int i = 0; i < target.vector_bytes / 4; ++i) constants.push_back(words[i]);
        return add({.what = mnemonic::memory, .is_uniform = true, .at = {in_constants, offset}});
    }
};

}  // namespace ream::inline REAM_TARGET::detail::codegen::x86
REAM_END_QUICK_BUILD
