// The nodes of the graph that expressions build. A node is immutable, is shared by reference counting, and knows its
// element types only at run time.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <new>

#include <type_traits>
#include <utility>

#include "../base/arena.hpp"
#include "../base/axes.hpp"
#include "../base/element.hpp"
#include "../base/pool.hpp"
#include "../base/status.hpp"
#include "operation.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The shape and the element type of a value.
struct result_type {
    ream::shape shape;
    element_type element;
};

class backward_step;
/// An adjoint: see autodiff/sweep.hpp.
using rule_function = void (*)(backward_step&);

/// An operation names its operands in an `enum slot`: the inputs, then the results, then the workspaces.
template <class Slot>
concept operand_name = std::is_enum_v<Slot>;

/// A handle to one output of a node. It keeps the node alive.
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
    ~value();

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
    /// Another output of the same node, by its name in the operation's `enum slot`.
    template <operand_name Slot>
    [[nodiscard]] value sibling(Slot slot) const noexcept;

private:
    friend class node;

    const node* node_ = nullptr;
    int output_ = 0;
};

/// While it lives, the nodes that this thread builds are marked as part of a derivative, or as not part of one.
/// Compiled code simplifies marked nodes more freely. A shared library may have its own copy of the flag and miss the
/// mark, which is harmless: its nodes then keep the stricter rules.
class derivative_scope {
public:
    [[nodiscard]] explicit derivative_scope(bool inside) noexcept : outer_(std::exchange(is_open(), inside)) {}
    derivative_scope(const derivative_scope&) = delete;
    derivative_scope& operator=(const derivative_scope&) = delete;
    ~derivative_scope() { is_open() = outer_; }

    [[nodiscard]] static bool& is_open() noexcept {
        thread_local bool open = false;
        return open;
    }

private:
    bool outer_;
};

/// The parameters of a variable.
struct variable_state {
    /// True while the function that the variable was given to is running.
    std::atomic<bool> open{true};
    /// Set while the variable has no one value, so that evaluating it must throw. The text completes the message "this
    /// expression depends on ...".
    std::atomic<const char*> stands_for{nullptr};
};

/// One operation on some inputs. Its parameters, its inputs and the types of its outputs follow it in one allocation.
class alignas(16) node {
public:
    /// Returns the first output of a new node. Its parameters start as a copy of the given bytes, or as zeros if
    /// `parameters` is null. `outputs` lists the results, then `workspaces` workspaces, then any status.
    [[nodiscard, gnu::noinline]] static value make(const operation& op, rule_function rule,
                                                   std::span<const value> inputs, std::span<const result_type> outputs,
                                                   const void* parameters, std::size_t parameter_bytes,
                                                   int workspaces = 0) {
        const std::size_t padded = (parameter_bytes + 15) / 16 * 16;
        const std::size_t bytes = sizeof(node) + padded + static_cast<std::size_t>(std::ssize(inputs)) * sizeof(value) +
                                  static_cast<std::size_t>(std::ssize(outputs)) * sizeof(result_type);
        auto* made = new (pool::allocate(bytes)) node(op, rule, next_birth(inputs), bytes, workspaces);
        char* next = static_cast<char*>(made->parameter_bytes());
        if (op.copy != nullptr) {
            op.copy(next, parameters);
        } else if (parameters != nullptr) {
            std::memcpy(next, parameters, parameter_bytes);
        } else {
            std::memset(next, 0, parameter_bytes);
        }
        made->inputs_ = {reinterpret_cast<value*>(next + padded), inputs.size()};
        made->outputs_ = {reinterpret_cast<result_type*>(made->inputs_.data() + inputs.size()), outputs.size()};
        for (std::int64_t i = 0; i < std::ssize(inputs); ++i) new (made->inputs_.data() + i) value(inputs[i]);
        for (std::int64_t i = 0; i < std::ssize(outputs); ++i) new (made->outputs_.data() + i) result_type(outputs[i]);
        if (op.kind != node_kind::constant) made->find_outermost_variable();
        return {*made, 0};
    }

    /// A node of the same operation on other values of the same types.
    [[nodiscard]] value with_inputs(std::span<const value> inputs) const { return copy(rule_, inputs, outputs_); }
    /// A node of the same operation with other output types, such as those of another batch.
    [[nodiscard]] value with_inputs(std::span<const value> inputs, std::span<const result_type> outputs) const {
        return copy(rule_, inputs, outputs);
    }

    /// As `with_inputs`, but the new node has no adjoint. Passes use it, since they run after differentiation.
    [[nodiscard]] value with_shapes(std::span<const value> inputs, std::span<const result_type> outputs) const {
        return copy(nullptr, inputs, outputs);
    }

    /// The parameters if the node is an Op, and otherwise null. It may also give null for an Op that another shared
    /// library built.
    template <class Op>
    [[nodiscard]] const Op* as() const noexcept {
        return op_->type == &type_tag<Op> ? &parameters<Op>() : nullptr;
    }

    [[nodiscard]] const operation& op() const noexcept { return *op_; }
    [[nodiscard]] node_kind kind() const noexcept { return op_->kind; }
    [[nodiscard]] rule_function rule() const noexcept { return rule_; }
    /// The node's position in the order of creation, which is greater than that of any input. Nodes that different
    /// shared libraries built may have the same birth.
    [[nodiscard]] std::uint64_t birth() const noexcept { return birth_; }
    [[nodiscard]] bool is_derivative() const noexcept { return is_derivative_; }
    /// Whether a gradient may yet be sent through the node: it depends on a variable whose function is still running.
    [[nodiscard]] bool follows_open_variable() const noexcept {
        return outermost_ != nullptr && outermost_->parameters<variable_state>().open.load(std::memory_order_relaxed);
    }
    [[nodiscard]] std::span<const value> inputs() const noexcept { return inputs_; }
    [[nodiscard]] std::span<const result_type> outputs() const noexcept { return outputs_; }
    /// The outputs before the workspaces and the status.
    [[nodiscard]] std::span<const result_type> results() const noexcept {
        return outputs_.first(outputs_.size() - workspaces_ - (has_status() ? 1 : 0));
    }
    /// How many outputs are only room for the kernel to work in.
    [[nodiscard]] int workspaces() const noexcept { return workspaces_; }
    [[nodiscard]] bool has_status() const noexcept { return op_->has_status; }

    /// The position among the outputs of a name in the operation's `enum slot`. The enum of an alias leaves out the
    /// first inputs, which the alias only hands on.
    template <operand_name Slot>
    [[nodiscard]] int output_at(Slot slot) const noexcept {
        return static_cast<int>(std::int64_t{slot} - std::ssize(inputs_) +
                                (kind() == node_kind::alias ? std::ssize(outputs_) : 0));
    }

    /// The parameters. Once a node is shared, only those of storage and of variables may change.
    [[nodiscard]] void* parameter_bytes() const noexcept { return const_cast<node*>(this) + 1; }
    /// Rounded up to a multiple of 16.
    [[nodiscard]] std::size_t parameter_size() const noexcept {
        return static_cast<std::size_t>(reinterpret_cast<char*>(inputs_.data()) -
                                        static_cast<char*>(parameter_bytes()));
    }
    template <class Parameters>
    [[nodiscard]] Parameters& parameters() const noexcept {
        return *static_cast<Parameters*>(parameter_bytes());
    }

private:
    friend class value;

    node(const operation& op, rule_function rule, std::uint64_t birth, std::size_t bytes, int workspaces) noexcept
        : op_(&op), rule_(rule), birth_(birth), bytes_(bytes), workspaces_(workspaces) {}

    [[nodiscard, gnu::noinline]] value copy(rule_function rule, std::span<const value> inputs,
                                            std::span<const result_type> outputs) const {
        value made = make(*op_, rule, inputs, outputs, parameter_bytes(), parameter_size(), workspaces_);
        const_cast<node&>(made.producer()).is_derivative_ = is_derivative_;
        return made;
    }

    /// Finds the oldest open variable that the node depends on. Functions nest, so that variable is the last to close.
    void find_outermost_variable() noexcept {
        if (kind() == node_kind::variable) outermost_ = this;
        for (const value& input : inputs_) {
            const node& n = input.producer();
            if (n.follows_open_variable() && (outermost_ == nullptr || n.outermost_->birth_ < outermost_->birth_))
                outermost_ = n.outermost_;
        }
    }

    /// Each shared library may have a counter of its own, so the counter first catches up with the inputs' births, as
    /// in Lamport's clock.
    [[nodiscard]] static std::uint64_t next_birth(std::span<const value> inputs) noexcept {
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

    /// Drops a reference, and frees every node that this leaves unused. It keeps a work list, because recursion would
    /// overflow the stack on a long loop's graph.
    [[gnu::noinline]] static void release(const node* last) noexcept {
        for (const node* dead = last->drop_reference() ? last : nullptr; dead != nullptr;) {
            const node* next = dead->next_dead_;
            // The parameters go first, while the inputs still hold what a loop's body has captured.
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

    mutable std::atomic<std::int64_t> references_{0};
    mutable const node* next_dead_ = nullptr;
    const node* outermost_ = nullptr;
    const operation* op_;
    rule_function rule_;
    std::uint64_t birth_;
    std::size_t bytes_;
    int workspaces_;
    bool is_derivative_ = derivative_scope::is_open();
    std::span<value> inputs_;
    std::span<result_type> outputs_;
};

inline value::value(const node& producer, int output) noexcept : node_(&producer), output_(output) {
    node_->references_.fetch_add(1, std::memory_order_relaxed);
}

inline value::value(const value& other) noexcept : node_(other.node_), output_(other.output_) {
    if (node_ != nullptr) node_->references_.fetch_add(1, std::memory_order_relaxed);
}

inline const result_type& value::type() const noexcept { return node_->outputs_[output_]; }

template <operand_name Slot>
value value::sibling(Slot slot) const noexcept {
    return sibling(node_->output_at(slot));
}

inline bool value::is_shared() const noexcept { return node_->references_.load(std::memory_order_relaxed) > 1; }

inline value::~value() {
    if (node_ != nullptr) node::release(node_);
}

}  // namespace ream::inline REAM_TARGET::detail
