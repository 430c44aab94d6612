// The nodes that compute nothing: memory, views and aliases.
#pragma once

#include <cstring>
#include <new>

#include "spaces.hpp"
#include "strided_layout.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A record of how an array's storage has been moved or swapped. From it a plan tells whether it still reads the array
/// that it was given: see engine/input_watch.hpp.
struct custody {
    /// The address of the array that now holds the storage.
    std::uintptr_t holder = 0;
    /// How often an array that the storage was moved out of has been filled again, as in a swap.
    std::uint32_t replaced = 0;
    /// How often a move assignment took the elements and left the storage, and whether nothing was assigned after the
    /// last such move.
    std::uint32_t drained = 0;
    bool is_drained = false;
};

/// The parameters of a source or literal node.
struct storage {
    strided_layout layout;
    std::size_t owned_bytes = 0;
    void (*release)(void* data, std::size_t bytes) = nullptr;
    /// The array took another shape, and no longer writes here.
    bool retired = false;
    custody held{};

    static void destroy(void* parameters) {
        const auto& dead = *static_cast<storage*>(parameters);
        if (dead.release != nullptr) dead.release(dead.layout.base, dead.owned_bytes);
    }
};

inline constexpr operation source_operation{.name = "input", .kind = node_kind::source, .destroy = storage::destroy};
inline constexpr operation literal_operation{
    .name = "literal", .kind = node_kind::literal, .destroy = storage::destroy};
inline constexpr operation view_operation{.name = "view", .kind = node_kind::view};
inline constexpr operation variable_operation{.name = "variable", .kind = node_kind::variable};
inline constexpr operation constant_operation{.name = "stop_gradient", .kind = node_kind::constant};
inline constexpr operation hidden_argument_operation{
    .name = "stop_gradient", .kind = node_kind::constant, .role = node_role::hidden_argument};

[[nodiscard]] inline storage& storage_of(const value& source) noexcept {
    return source.producer().parameters<storage>();
}

[[nodiscard]] inline value make_borrowed(const result_type& type, const strided_layout& layout,
                                         const operation& op = source_operation) {
    const storage borrowed{.layout = layout};
    return node::make(op, nullptr, {}, {&type, 1}, &borrowed, sizeof borrowed);
}

[[nodiscard]] inline std::size_t bytes_of(const result_type& type) {
    std::int64_t bytes = 0;
    if (__builtin_mul_overflow(type.shape.size(), std::int64_t{type.element.bytes}, &bytes)) {
        fail("array", "the size in bytes of shape ", type.shape, " overflows 64 bits");
    }
    return static_cast<std::size_t>(bytes);
}

/// Uninitialised row-major memory in `Space`.
template <class Space>
[[nodiscard, gnu::noinline]] value make_owned(const result_type& type) {
    const std::size_t bytes = bytes_of(type);
    value source = make_borrowed(type, row_major(nullptr, type.shape, type.element.bytes));
    storage& owned = storage_of(source);
    owned.layout.base = static_cast<char*>(backend<Space>::allocate(bytes));
    owned.owned_bytes = bytes;
    owned.release = &backend<Space>::release;
    return source;
}

/// A literal of zeroed host memory, which the caller fills before any other node uses it. The caller may set other
/// strides, but all elements must lie in the `owned_bytes` from `layout.base`.
[[nodiscard, gnu::noinline]] inline value make_literal(const result_type& type, std::size_t bytes) {
    value literal = make_borrowed(type, row_major(nullptr, type.shape, type.element.bytes), literal_operation);
    storage& owned = storage_of(literal);
    owned.layout.base = static_cast<char*>(std::memset(pool::allocate(bytes), 0, bytes));
    owned.owned_bytes = bytes;
    owned.release = &pool::release;
    return literal;
}

/// One element, repeated over a shape.
[[nodiscard, gnu::noinline]] inline value make_filled(const result_type& type, const void* element) {
    value literal = make_literal(type, type.element.bytes);
    strided_layout& layout = storage_of(literal).layout;
    std::memcpy(layout.base, element, type.element.bytes);
    std::fill_n(layout.stride, max_rank, 0);
    return literal;
}

[[nodiscard]] inline value make_zeros(const result_type& type) {
    const unsigned char zero[16] = {};
    return make_filled(type, zero);
}

[[nodiscard, gnu::noinline]] inline value make_view(const value& base, axis_map map, const shape& s,
                                                    rule_function adjoint) {
    map.normalise(base.shape(), s);
    const result_type type{s, base.type().element};
    return node::make(view_operation, adjoint, {&base, 1}, {&type, 1}, &map, sizeof map);
}

[[nodiscard]] inline variable_state& state_of(const value& variable) noexcept {
    return variable.producer().parameters<variable_state>();
}

[[nodiscard]] inline value make_variable(const value& x, rule_function adjoint) {
    value variable = node::make(variable_operation, adjoint, {&x, 1}, {&x.type(), 1}, nullptr, sizeof(variable_state));
    new (variable.producer().parameter_bytes()) variable_state;
    return variable;
}

/// While it lives, the variable refuses evaluation as a placeholder does, because the graph that is being built on it
/// will run on other values too.
class stand_in_scope {
public:
    stand_in_scope(value variable, const char* role) noexcept : variable_(std::move(variable)) {
        state_of(variable_).stands_for = role;
    }
    stand_in_scope(const stand_in_scope&) = delete;
    stand_in_scope& operator=(const stand_in_scope&) = delete;
    ~stand_in_scope() { state_of(variable_).stands_for = nullptr; }

private:
    value variable_;
};

/// x, with no gradient.
[[nodiscard]] inline value make_constant(const value& x, const operation& op = constant_operation) {
    return node::make(op, nullptr, {&x, 1}, {&x.type(), 1}, nullptr, 0);
}

/// The inputs that evaluating a node reads.
[[nodiscard]] inline std::span<const value> evaluated_inputs(const node& n) noexcept {
    return n.kind() == node_kind::alias ? n.inputs().first(n.outputs().size()) : n.inputs();
}

/// The inputs that a node's adjoint sends cotangents to.
[[nodiscard]] inline std::span<const value> differentiated_inputs(const node& n) noexcept {
    if (n.kind() == node_kind::constant) return {};
    const std::int64_t skipped = n.kind() == node_kind::alias ? std::ssize(n.outputs()) : 0;
    return n.inputs().subspan(skipped);
}

}  // namespace ream::inline REAM_TARGET::detail
