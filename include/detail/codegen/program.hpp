// The item program: the work for one item of a batch, as scalar operations in single assignment.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "../base/config.hpp"
#include "../base/library_functions.hpp"
#include "../base/pool.hpp"

namespace ream::inline REAM_TARGET::detail::codegen {

/// An instruction, and the real number or the mask that it gives. 0 is none.
using id = std::int32_t;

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
    // The rest give nothing.
    store,
    doubt,  // the item's results are not to be trusted if this mask is set,
    probe,  // or if this number is not finite
    ask,    // the innermost loop goes on only if some item sets this mask
    call,
    begin_loop,
    end_loop,
};

[[nodiscard]] constexpr bool gives_mask(opcode op) noexcept {
    return op == opcode::truth || (op >= opcode::equal && op <= opcode::invert);
}

/// Those of two arguments come last, from `pow` on.
#define REAM_ENUMERATOR(name) name,
enum class function : std::uint8_t { REAM_LIBRARY_FUNCTIONS(REAM_ENUMERATOR) end };
#undef REAM_ENUMERATOR
inline constexpr int function_count = static_cast<int>(function::end);

struct instruction {
    enum flag : std::uint8_t {
        /// A product and the sum that takes it may be rounded once, if both allow it.
        contracts = 1,
        /// A quotient may be a product with the reciprocal.
        inverts = 2,
        /// Right only where it is finite, so it needs a probe unless it is dead.
        presumed_finite = 4,
        // The signs in a `multiply_add`.
        minus_product = 8,
        minus_addend = 16,
        /// It adds to a sum over the items, so it says nothing of this item alone.
        is_total = 32,
    };

    opcode op = opcode::none;
    std::uint8_t flags = 0;
    /// How many loops it lies in. The outermost runs over the items, so at depth 0 it is the same for all.
    std::uint16_t depth = 0;
    id a = 0, b = 0, c = 0;
    /// Of a load or a store.
    std::int32_t pointer = 0;
    /// A store with a tag is dead unless a live load has the same.
    std::int32_t tag = 0;
    /// An offset, the bits of a double, a truth, a function, the number of a call, or that of a loop.
    std::int64_t immediate = 0;

    [[nodiscard]] double number() const noexcept { return std::bit_cast<double>(immediate); }
};

/// Loops within the one over the items. The last may be the iteration of a kernel.
inline constexpr int deepest_nest = 4;

/// How far a pointer moves in each trip of a loop. Loops count from 1.
struct advance {
    std::int64_t loop = 0, stride = 0;

    friend bool operator==(const advance& a, const advance& b) noexcept = default;
};

/// What loads and stores count their offsets from. Its address is given at run time.
struct pointer {
    /// The item's own scratch is counted in cells, each of one real number. Memory is counted in bytes.
    std::int64_t in_cells = 0;
    std::int64_t item_stride = 0;
    /// Offsets in this range may be read for every item and trip, whether the program needs them or not.
    std::int64_t first_readable = 0, end_readable = 0;
    advance advances[deepest_nest] = {};
    /// It runs through memory that is too large for the cache, and touches most of it.
    std::int64_t is_streamed = 0;
    /// If not 0, memory holds truths or signed integers of this size, which loads and stores convert. Only a device's
    /// do.
    std::int64_t integer_bytes = 0;

    friend bool operator==(const pointer& a, const pointer& b) noexcept = default;
};

/// The first pointer leads to a number for each item, which a run leaves finite unless it doubts the item.
inline constexpr int doubts_pointer = 0;
/// The second leads to the first cell, and no loop moves it.
inline constexpr int cells_pointer = 1;

/// No record has padding, so equal programs have equal bytes.
struct item_program {
    int real_bytes = 0;
    /// In the order that they run, after one that is none. Loop 0 is the one over the items.
    pooled_vector<instruction> code;
    pooled_vector<pointer> pointers;
    /// Of each loop, or the most if items `ask`. That of loop 0 is given at run time.
    pooled_vector<std::int64_t> trips;

    [[nodiscard]] bool has_doubts() const noexcept {
        return std::any_of(code.begin(), code.end(),
                           [](const instruction& x) { return x.op == opcode::doubt || x.op == opcode::probe; });
    }

    /// Whether an instruction ends a loop within an item that makes all its trips, as a `scan` does.
    [[nodiscard]] bool ends_counted_loop(id x) const noexcept {
        const instruction* const i = code.data() + x;
        return i->op == opcode::end_loop && i->immediate != 0 && i[-1].op != opcode::ask;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::codegen
