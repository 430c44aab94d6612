// The shared, immutable, type-erased nodes that expressions build.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <new>
#include <string>
#include <type_traits>
#include <utility>

#include "../base/arena.hpp"
#include "../base/axes.hpp"
#include "../base/element.hpp"
#include "../base/pool.hpp"

namespace ream::inline REAM_TARGET::detail {

/// What a scheduler must know of an operation.
enum class node_kind : std::uint8_t {
    source,     // memory in the graph's space
    literal,    // immutable host memory, usable from any space
    alias,      // output j is input j; further inputs only serve the rule
    variable,   // an alias that is an argument of a differentiation
    constant,   // an alias that no gradient crosses
    view,       // other strides over its input
    map,        // a fused elementwise loop
    matrix,     // a function of each matrix
    reduction,  // folds a set of axes
    sum,        // a reduction that may accumulate across tiles
    scatter,    // places or adds each input into a part of the output
    reshape,
    indexed,  // reads or writes along one axis at run-time indices
    loop,     // runs a program of its own for each step
};

/// The matrix operations that a scheduler may merge into a sum over the batch.
enum class node_role : std::uint8_t { other, real_product, zero_guard };

/// The status of one matrix: 0, a pivot's position counted from 1, or one of these.
enum status_code : int {
    status_not_finite = -1,
    status_not_converged = -2,
    status_no_derivative = -3,
    status_overflow = -4,
    /// Outside the domain of a function, or an equation with no unique solution.
    status_undefined = -5
};

/// An operation as one memory space sees it.
struct operation {
    const char* name = "";
    node_kind kind = node_kind::source;
    /// Appends the node's steps to a back end's program; the argument is that back end's binding.
    void (*bind)(void* binding) = nullptr;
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
};

/// The parameters of every matrix node start with this: how its failures read.
struct failure_label {
    /// The function that the user called.
    const char* caller = "";
    /// Completes "the matrix ..." for a positive status, `status_no_derivative` or `status_undefined`.
    const char* reason = "";
    /// Failed matrices are NaN under any policy. For steps whose caller judges the outcome itself.
    bool silent = false;
};

struct result_type {
    ream::shape shape;
    element_type element;
};

class node;
class backward_step;
using rule_function = void (*)(backward_step&);

/// One output of a node, which it keeps alive.
class value {
public:
    value() = default;
    value(const node& producer, int output) noexcept;
    value(const value& other) noexcept;
    value(value&& other) noexcept : node_(std::exchange(other.node_, nullptr)), output_(other.output_) {}
    value& operator=(value other) noexcept {
        std::swap(node_, other.node_);
        output_ = other.output_;
        return *this;
    }
    ~value() {
        if (node_ != nullptr) release(node_);
    }

    explicit operator bool() const noexcept { return node_ != nullptr; }
    friend bool operator==(const value& a, const value& b) noexcept = default;

    [[nodiscard]] const node& producer() const noexcept { return *node_; }
    [[nodiscard]] int output() const noexcept { return output_; }
    [[nodiscard]] const result_type& type() const noexcept;
    [[nodiscard]] const ream::shape& shape() const noexcept { return type().shape; }
    /// Whether anything else keeps the node alive.
    [[nodiscard]] bool is_shared() const noexcept;
    /// Another output of the same node.
    [[nodiscard]] value sibling(int output) const noexcept { return {*node_, output}; }

private:
    static void release(const node* last) noexcept;

    const node* node_ = nullptr;
    int output_ = 0;
};

/// Inputs, outputs and parameters follow the node in one block.
class alignas(16) node {
public:
    /// The parameters start as a copy of the given bytes, or as zeros if there are none to copy.
    [[nodiscard, gnu::noinline]] static value make(const operation& op, rule_function rule, list<const value> inputs,
                                                   list<const result_type> outputs, const void* parameters,
                                                   std::size_t parameter_bytes) {
        const std::size_t padded = (parameter_bytes + 15) / 16 * 16;
        const std::size_t bytes = sizeof(node) + padded + static_cast<std::size_t>(inputs.count) * sizeof(value) +
                                  static_cast<std::size_t>(outputs.count) * sizeof(result_type);
        auto* made = new (pool::allocate(bytes)) node(op, rule, next_birth(inputs), bytes);
        char* next = static_cast<char*>(made->parameter_bytes());
        if (op.copy != nullptr) {
            op.copy(next, parameters);
        } else if (parameters != nullptr) {
            std::memcpy(next, parameters, parameter_bytes);
        } else {
            std::memset(next, 0, parameter_bytes);
        }
        made->inputs_ = {reinterpret_cast<value*>(next + padded), inputs.count};
        made->outputs_ = {reinterpret_cast<result_type*>(made->inputs_.end()), outputs.count};
        for (std::int64_t i = 0; i < inputs.count; ++i) new (made->inputs_.data + i) value(inputs[i]);
        for (std::int64_t i = 0; i < outputs.count; ++i) new (made->outputs_.data + i) result_type(outputs[i]);
        return {*made, 0};
    }

    /// The same operation on other values of the same types.
    [[nodiscard]] value with_inputs(list<const value> inputs) const {
        return make(*op_, rule_, inputs, outputs_, parameter_bytes(), parameter_size());
    }

    [[nodiscard]] const operation& op() const noexcept { return *op_; }
    [[nodiscard]] node_kind kind() const noexcept { return op_->kind; }
    [[nodiscard]] rule_function rule() const noexcept { return rule_; }
    /// Above those of the inputs. It grows with the time of creation, but nodes of different modules may share one.
    [[nodiscard]] std::uint64_t birth() const noexcept { return birth_; }
    [[nodiscard]] list<const value> inputs() const noexcept { return inputs_; }
    [[nodiscard]] list<const result_type> outputs() const noexcept { return outputs_; }
    [[nodiscard]] bool has_status() const noexcept { return op_->has_status; }

    /// Only storage and variables change theirs after construction.
    [[nodiscard]] void* parameter_bytes() const noexcept { return const_cast<node*>(this) + 1; }
    /// Rounded up to a multiple of 16.
    [[nodiscard]] std::size_t parameter_size() const noexcept {
        return static_cast<std::size_t>(reinterpret_cast<char*>(inputs_.data) - static_cast<char*>(parameter_bytes()));
    }
    template <class Parameters>
    [[nodiscard]] Parameters& parameters() const noexcept {
        return *static_cast<Parameters*>(parameter_bytes());
    }

private:
    friend class value;

    node(const operation& op, rule_function rule, std::uint64_t birth, std::size_t bytes) noexcept
        : op_(&op), rule_(rule), birth_(birth), bytes_(bytes) {}

    /// Each shared library may have a counter of its own, so it catches up with inputs from another: Lamport's clock.
    [[nodiscard]] static std::uint64_t next_birth(list<const value> inputs) noexcept {
        static std::atomic<std::uint64_t> births{0};
        std::uint64_t earliest = 0;
        for (const value& input : inputs) earliest = std::max(earliest, input.producer().birth_ + 1);
        for (std::uint64_t next = births.load(std::memory_order_relaxed);;) {
            const std::uint64_t birth = std::max(next, earliest);
            if (births.compare_exchange_weak(next, birth + 1, std::memory_order_relaxed)) return birth;
        }
    }

    [[nodiscard]] bool drop_reference() const noexcept {
        return references_.load(std::memory_order_acquire) == 1 ||
               references_.fetch_sub(1, std::memory_order_acq_rel) == 1;
    }

    mutable std::atomic<std::int64_t> references_{0};
    mutable const node* next_dead_ = nullptr;
    const operation* op_;
    rule_function rule_;
    std::uint64_t birth_;
    std::size_t bytes_;
    list<value> inputs_;
    list<result_type> outputs_;
};

inline value::value(const node& producer, int output) noexcept : node_(&producer), output_(output) {
    node_->references_.fetch_add(1, std::memory_order_relaxed);
}

inline value::value(const value& other) noexcept : node_(other.node_), output_(other.output_) {
    if (node_ != nullptr) node_->references_.fetch_add(1, std::memory_order_relaxed);
}

inline const result_type& value::type() const noexcept { return node_->outputs_[output_]; }

inline bool value::is_shared() const noexcept { return node_->references_.load(std::memory_order_relaxed) > 1; }

// A work list, because recursion would overflow the stack on a long loop's graph.
[[gnu::noinline]] inline void value::release(const node* last) noexcept {
    for (const node* dead = last->drop_reference() ? last : nullptr; dead != nullptr;) {
        const node* next = dead->next_dead_;
        // First, while the inputs still hold what a loop's body has captured.
        if (dead->op_->destroy != nullptr) dead->op_->destroy(dead->parameter_bytes());
        for (const value& input : dead->inputs_) {
            if (!input.node_->drop_reference()) continue;
            input.node_->next_dead_ = next;
            next = input.node_;
        }
        pool::release(const_cast<node*>(dead), dead->bytes_);
        dead = next;
    }
}

template <class T>
[[nodiscard]] list<const T> list_of(const std::initializer_list<T>& items) noexcept {
    return {items.begin(), static_cast<std::int64_t>(items.size())};
}

}  // namespace ream::inline REAM_TARGET::detail
