// The description of an operation that the graph, the passes and the back ends read. None of them knows the operation's
// C++ type, so this is a table of flags and function pointers.
#pragma once

#include <cstdint>
#include <string>

#include "../base/target.hpp"

namespace ream::inline REAM_TARGET::detail {

/// How an operation reads and writes its operands, which is what scheduling needs. The order matters: the kinds from
/// `map` on compute something, and those from `loop` on run a program of their own.
enum class node_kind : std::uint8_t {
    source,      // the memory of an array or a view, on the host or the device
    literal,     // immutable host memory, usable from any space
    alias,       // output j is input j; any further inputs only serve the adjoint
    variable,    // an alias that is an argument of a differentiation
    constant,    // an alias that no gradient crosses
    view,        // the elements of its input, with other strides
    recast,      // the row-major memory of its input, under another shape
    map,         // a fused elementwise loop
    matrix,      // a function of each matrix of a batch
    reduction,   // reduces a set of axes
    sum,         // a reduction that may accumulate across tiles
    matrix_sum,  // a function of each matrix, summed over some axes of the batch as it is computed
    scatter,     // places or adds each input into a part of the output
    reshape,     // copies its input in row-major order
    indexed,     // reads or writes along one axis at run-time indices
    loop,        // runs a program of its own for each step
    opaque,      // runs a program of its own that no pass or compiler can see into, such as a sum over ranks
};

[[nodiscard]] constexpr bool has_own_program(node_kind kind) noexcept { return kind >= node_kind::loop; }

/// What passes and proofs may assume of an operation's mathematics. The back ends never ask.
enum class node_role : std::uint8_t {
    other,
    addition,         // the elementwise sum of two inputs
    multiplication,   // the elementwise product of two inputs, or the square of one
    scaling,          // the elementwise product of two inputs, but zero wherever the first is zero
    conversion,       // its one input, in another element type
    linear,           // a linear function of each matrix of its one input, of the same shape
    zero_guard,       // its first input, but zero in each matrix where the other inputs are all zero
    product,          // the matrix product of its two inputs, or one triangle of that product
    column_solve,     // applies its first input to each column of its second; only the first can make it fail
    hidden_argument,  // a constant that gradients bypass, by the adjoint of a later node such as a custom_vjp
    approach,         // an alias that records how its input comes to zero (ops/norm/approach_adjoint.hpp)
};

class node;
struct rewrites;

/// The address of `type_tag<Op>` identifies Op at run time.
template <class Op>
inline char type_tag = 0;

/// One operation on one back end. For most, `describe_operation` in spaces.hpp fills it in from the operation's struct.
struct operation {
    const char* name = "";
    node_kind kind = node_kind::source;
    /// Appends the node's steps to a back end's program; the argument is that back end's binding.
    /// Null for a shortcut that the back end does not take, which a pass then spells out.
    void (*bind)(void* binding) = nullptr;
    /// If set, the back end asks this how the node should run, before any step is bound. The argument is its question.
    void (*advise)(void* question) = nullptr;
    /// Records the node's work in an item program; the argument is a `traced_call`. If null, the item program calls the
    /// node's ordinary steps.
    void (*trace)(const void* call) = nullptr;
    /// The size of the SIMD registers that the node's steps use, or 0 if no item program may trace or call the node.
    int register_bytes = 0;
    /// The last output is a status: an int32, 1 x 1 per matrix.
    bool has_status = false;
    /// Names a fused formula for `explain`.
    void (*describe)(std::string& text) = nullptr;
    /// The destructor and the copy constructor of parameters that own something. Null for plain bytes.
    void (*destroy)(void* parameters) = nullptr;
    void (*copy)(void* to, const void* from) = nullptr;
    /// The kernel is right when its first output is stored over its first input.
    bool may_overwrite = false;
    node_role role = node_role::other;
    const char* type = nullptr;
    /// Whether two nodes of this operation give the same results from the same inputs. If null, no two are merged.
    bool (*same_options)(const node& a, const node& b) = nullptr;
    /// A hash of the options that `same_options` compares.
    std::uint64_t (*digest_options)(const node& n) = nullptr;
    const rewrites* offered = nullptr;
};

/// The wording of a node's failures. The parameters of every matrix node start with this.
struct failure_label {
    /// The function that the user called.
    const char* caller = "";
    /// Completes "the matrix ..." for a positive status, `status_no_derivative`, `status_undefined` or
    /// `status_step_limit`.
    const char* reason = "";
    /// If set, a failed matrix becomes NaN and never throws, under any policy. It is for a node whose caller judges the
    /// outcome itself.
    bool silent = false;
};

}  // namespace ream::inline REAM_TARGET::detail
