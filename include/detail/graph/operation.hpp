// What the untyped graph knows of an operation.
#pragma once

#include <cstdint>
#include <string>

#include "../base/target.hpp"

namespace ream::inline REAM_TARGET::detail {

/// What a scheduler must know of an operation.
enum class node_kind : std::uint8_t {
    source,      // memory in the graph's space
    literal,     // immutable host memory, usable from any space
    alias,       // output j is input j; further inputs only serve the rule
    variable,    // an alias that is an argument of a differentiation
    constant,    // an alias that no gradient crosses
    view,        // other strides over its input
    recast,      // the row-major memory of its input, under another shape
    map,         // a fused elementwise loop
    matrix,      // a function of each matrix
    reduction,   // folds a set of axes
    sum,         // a reduction that may accumulate across tiles
    matrix_sum,  // a function of each matrix, summed over some axes of the batch as it is computed
    scatter,     // places or adds each input into a part of the output
    reshape,     // copies its input in row-major order
    indexed,     // reads or writes along one axis at run-time indices
    loop,        // runs a program of its own for each step
    opaque,      // runs a program of its own, which is no graph that a pass or a compiler could open
};

[[nodiscard]] constexpr bool has_own_program(node_kind kind) noexcept { return kind >= node_kind::loop; }

/// What passes and proofs may assume of an operation's mathematics. The back ends never ask.
enum class node_role : std::uint8_t {
    other,
    addition,         // the elementwise sum of two inputs
    multiplication,   // the elementwise product of two inputs, or the square of one
    scaling,          // that product, but zero wherever the first input is
    conversion,       // its one input, in another element type
    linear,           // a linear function of each matrix of its one input, of the same shape
    zero_guard,       // its first input, but zero in each matrix where the other inputs are all zero
    product,          // the matrix product of its two inputs, or a triangle of that
    column_solve,     // applies its first input to each column of its second; only the first can make it fail
    hidden_argument,  // a constant to gradients, which go round it by the rule of a later node
    approach,         // an alias that tells how its input comes to zero
};

class node;
struct rewrites;

/// Its address stands for the type.
template <class Op>
inline char type_tag = 0;

/// An operation as one memory space sees it.
struct operation {
    const char* name = "";
    node_kind kind = node_kind::source;
    /// Appends the node's steps to a back end's program; the argument is that back end's binding.
    /// Null for a shortcut that the back end does not take, which a pass then spells out.
    void (*bind)(void* binding) = nullptr;
    /// If set, answers a question of the back end's own before any step is bound.
    void (*advise)(void* question) = nullptr;
    /// Records the node's work in an item program; the argument is a `traced_call`. If null, a program calls its steps.
    void (*trace)(const void* call) = nullptr;
    /// The size of the vectors that those steps work on, or 0 if no program may trace or call it.
    int register_bytes = 0;
    /// The last output is a status: an int32, 1 x 1 per matrix.
    bool has_status = false;
    /// Names a fused formula for `explain`.
    void (*describe)(std::string& text) = nullptr;
    /// For parameters that own something.
    void (*destroy)(void* parameters) = nullptr;
    void (*copy)(void* to, const void* from) = nullptr;
    /// The kernel is right when its first output is stored over its first input.
    bool may_overwrite = false;
    node_role role = node_role::other;
    const char* type = nullptr;
    /// Whether two of its nodes compute the same from the same inputs. If null, none do.
    bool (*same_options)(const node& a, const node& b) = nullptr;
    /// Equal for the same options, and rarely otherwise.
    std::uint64_t (*digest_options)(const node& n) = nullptr;
    const rewrites* offered = nullptr;
};

/// The parameters of every matrix node start with this: how its failures read.
struct failure_label {
    /// The function that the user called.
    const char* caller = "";
    /// Completes "the matrix ..." for a positive status, `status_no_derivative`, `status_undefined` or
    /// `status_step_limit`.
    const char* reason = "";
    /// Failed matrices are NaN under any policy. For steps whose caller judges the outcome itself.
    bool silent = false;
};

}  // namespace ream::inline REAM_TARGET::detail
