// The item program: the work for one item of a batch, as scalar operations in single assignment. `builder.hpp` makes
// it, and the folders `x86` and `c` turn it into machine code and source text.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "../base/config.hpp"
#include "../base/library_functions.hpp"
#include "../base/pool.hpp"

namespace ream::inline REAM_TARGET::detail::codegen {

/// The position of an instruction, which also names the real number or the mask that it gives. 0 means none.
using id = std::int32_t;

/// The order matters, since the code tests for ranges of opcodes. `truth` is a constant mask, `binade` is the power of
/// two at or below |a|, and `both`, `either`, `differ` and `invert` are and, or, xor and not.
enum class opcode : std::uint8_t {
    none,
    constant,
    truth,
    load,
    add,
    subtract,
    multiply,
    divide,
    multiply_add,
    negate,
    abs,
    sqrt,
    binade,
    copy_sign,
    larger,
    smaller,
    function,
    select,
    equal,
    not_equal,
    less,
    less_equal,
    both,
    either,
    differ,
    invert,
    // The rest have effects, and give no value.
    store,
    doubt,  // doubts the item if the mask a is set
    probe,  // doubts the item if the number a is not finite
    ask,    // the innermost loop goes on only if the mask a is set for some item
    call,
    begin_loop,
    end_loop,
};

[[nodiscard]] constexpr bool gives_mask(opcode op) noexcept {
    return op == opcode::truth || (op >= opcode::equal && op <= opcode::invert);
}

/// The library functions, such as exp. Those of two arguments come last, from `pow` on.
#define REAM_ENUMERATOR(name) name,
enum class function : std::uint8_t { REAM_LIBRARY_FUNCTIONS(REAM_ENUMERATOR) end };
#undef REAM_ENUMERATOR
inline constexpr int function_count = static_cast<int>(function::end);

struct instruction {
    enum flag : std::uint8_t {
        /// A product and the sum that reads it may be fused, and rounded once, if both have this flag.
        contracts = 1,
        /// The division may be replaced by a product with the reciprocal.
        inverts = 2,
        /// The value can be trusted only if it is finite, so a probe must cover it unless it is dead.
        presumed_finite = 4,
        // The signs in a `multiply_add`.
        minus_product = 8,
        minus_addend = 16,
        /// The instruction adds to a sum over the items, so probing its value would say nothing about this item.
        is_total = 32,
    };

    opcode op = opcode::none;
    std::uint8_t flags = 0;
    /// The number of loops around the instruction. The outermost runs over the items, so a value at depth 0 is the same
    /// for all items.
    std::uint16_t depth = 0;
    id a = 0, b = 0, c = 0;
    /// For a load or a store: the position of its pointer in `item_program::pointers`.
    std::int32_t pointer = 0;
    /// A store with a tag other than 0 is dead unless some live load has the same tag.
    std::int32_t tag = 0;
    /// By opcode: the offset of a load or store, the bits of a constant as a double, 0 or 1 for a truth, a `function`,
    /// or the number of a call or of a loop.
    std::int64_t immediate = 0;

    [[nodiscard]] double number() const noexcept { return std::bit_cast<double>(immediate); }
};

/// How deeply loops may nest inside the loop over the items. The innermost may be the iteration of a kernel.
inline constexpr int deepest_nest = 4;

/// How far a pointer moves in each trip of a loop. Loops count from 1 here, and 0 marks an unused entry.
struct advance {
    std::int64_t loop = 0, stride = 0;

    friend bool operator==(const advance& a, const advance& b) noexcept = default;
};

/// What loads and stores count their offsets from. Its address is given at run time.
struct pointer {
    /// 1 for the item's own scratch, where offsets count cells. 0 for memory, where they count bytes.
    std::int64_t in_cells = 0;
    std::int64_t item_stride = 0;
    /// Offsets in this range are safe to read for every item and trip, even if the program does not need them.
    std::int64_t first_readable = 0, end_readable = 0;
    advance advances[deepest_nest] = {};
    /// 1 if the program touches most of an array that is too large for the cache, so that prefetching pays.
    std::int64_t is_streamed = 0;
    /// If not 0, the memory holds booleans or signed integers of this size, which loads and stores must convert. x86
    /// code leaves that conversion to calls.
    std::int64_t integer_bytes = 0;

    friend bool operator==(const pointer& a, const pointer& b) noexcept = default;
};

/// Pointer 0 leads to one number for each item. A run leaves that number finite unless it doubts the item.
inline constexpr int doubts_pointer = 0;
/// Pointer 1 leads to the first cell, and no loop moves it.
inline constexpr int cells_pointer = 1;

/// Instructions and pointers have no padding, so that the code cache can compare programs by their bytes.
struct item_program {
    int real_bytes = 0;
    /// The instructions in the order that they run, after a dummy with id 0. Loop 0 is the loop over the items.
    pooled_vector<instruction> code;
    pooled_vector<pointer> pointers;
    /// The trips of each loop, or their limit if the loop has an `ask`. The trips of loop 0 are given at run time.
    pooled_vector<std::int64_t> trips;

    [[nodiscard]] bool has_doubts() const noexcept {
        return std::any_of(code.begin(), code.end(),
                           [](const instruction& x) { return x.op == opcode::doubt || x.op == opcode::probe; });
    }

    /// Whether x ends a counted loop: a loop within an item that always makes all its trips, as a `scan` does.
    [[nodiscard]] bool ends_counted_loop(id x) const noexcept {
        const instruction* const i = code.data() + x;
        return i->op == opcode::end_loop && i->immediate != 0 && i[-1].op != opcode::ask;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::codegen
