// The one expression type: a fused formula, with the graph values and plain numbers that it reads.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "../base/shape_checks.hpp"
#include "../graph/leaves.hpp"
#include "../lanes/traced_formula.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

/// Only a formula that applies one function directly to its leaves has a role other than `other`.
template <class F>
inline constexpr node_role role_of_formula = node_role::other;
template <class T>
inline constexpr node_role role_of_formula<call<lanes::add_fn, T, leaf<T>, leaf<T>>> = node_role::addition;
template <class T>
inline constexpr node_role role_of_formula<call<lanes::multiply_fn, T, leaf<T>, leaf<T>>> = node_role::multiplication;
template <class T>
inline constexpr node_role role_of_formula<call<lanes::square_fn, T, leaf<T>>> = node_role::multiplication;
template <class T>
inline constexpr node_role role_of_formula<call<lanes::scaled_fn, T, leaf<T>, leaf<T>>> = node_role::scaling;
template <class T, class From>
inline constexpr node_role role_of_formula<call<lanes::cast_fn<T>, T, leaf<From>>> = node_role::conversion;

/// A fused loop as a node. A back end calls `state::start` once, then `step` with the address of each slot.
template <class F>
struct map_op {
    static constexpr const char* name = "fused";
    static constexpr node_kind kind = node_kind::map;
    static constexpr node_role role = role_of_formula<F>;
    static constexpr int slots = F::leaves + 1;
    using formula = F;
    using widest = typename F::widest;
    template <int N>
    using state = lanes::evaluation<F, N>;

    number_cell numbers[F::numbers + 1];

    static void describe(std::string& text) { F::describe(text); }
    /// The operand, counting inputs and then outputs, that a slot addresses.
    [[nodiscard]] static int operand_of(int slot) noexcept { return slot; }

    template <int N>
    REAM_INLINE void step(state<N>& values, char* const* slot, std::uint64_t moved) const {
        values.update(slot, moved);
        lanes::store(slot[F::leaves], values.result);
    }

    void trace(const lanes::traced_call& traced) const {
        lanes::trace_formula(traced, std::span(lanes::traced_words<F>), numbers);
    }
};

template <class F>
inline constexpr bool is_leaf = std::is_same_v<F, leaf<typename F::type>>;

/// What an expression reads.
template <int Leaves, int Numbers>
struct formula_operands {
    std::array<value, Leaves> leaves;
    std::array<number_cell, Numbers> numbers;
    ream::shape extents;
};

}  // namespace detail

/// What ream's functions and operators return: a calculation that knows its shape but holds no result. Keep one in an
/// `auto` variable, or in a `lazy` if it must be assigned again. It keeps the storage of its arrays alive, but not the
/// memory of its views.
///
/// Only `shape()`, `value_type`, `static_rows` and `static_cols` are public. The template arguments and the other
/// members are for ream's own use.
template <class Formula, std::int64_t Rows, std::int64_t Cols, class Space, bool Tracked>
class [[nodiscard]] expression {
public:
    /// The elementwise operations that the expression fuses, as a type.
    using formula = Formula;
    /// The element type.
    using value_type = typename Formula::type;
    /// The memory space.
    using space_type = Space;
    /// The values and numbers that the formula reads.
    using operands_type = detail::formula_operands<Formula::leaves, Formula::numbers>;
    static constexpr std::int64_t static_rows = Rows,  ///< The number of rows that the type fixes, or `dynamic`.
        static_cols = Cols;                            ///< The number of columns that the type fixes, or `dynamic`.
    /// Whether the expression descends from a `lazy`, and so can be differentiated.
    static constexpr bool tracked = Tracked;

    /// The formula applied to these operands.
    explicit expression(operands_type operands) noexcept : operands_(std::move(operands)) {}
    /// One value of the graph.
    explicit expression(detail::value v) noexcept requires detail::is_leaf<Formula> {
        operands_.extents = v.shape();
        operands_.leaves[0] = std::move(v);
    }
    /// Refers to the same calculation, and copies no elements.
    ///@{
    expression(const expression&) = default;
    expression(expression&&) noexcept = default;
    ///@}
    ~expression() = default;

    /// Does not compile, and says to declare a `lazy`.
    ///@{
    expression& operator=(const expression& /*other*/) { return refuse_assignment<expression>(); }
    template <class Other>
    expression& operator=(const Other& /*other*/) {
        return refuse_assignment<Other>();
    }
    ///@}

    /// The extents of all the axes. Asking for them evaluates nothing.
    [[nodiscard]] ream::shape shape() const noexcept { return operands_.extents; }
    /// The values and numbers that the formula reads.
    [[nodiscard]] const operands_type& operands() const noexcept { return operands_; }
    /// The expression itself.
    const expression& as_expression() const noexcept { return *this; }

private:
    template <class Other>
    expression& refuse_assignment() {
        static_assert(detail::always_false<Other>,
                      "ream: an expression cannot be reassigned; declare it ream::lazy<T>");
        return *this;
    }

    operands_type operands_;
};

/// An array, a view, a lazy or any other expression. Each has `shape()`, `value_type`, `static_rows` and `static_cols`.
template <class X>
concept matrix_expression = requires(const X& x) {
    typename X::space_type;
    x.as_expression();
};

/// A single C++ number of an element type: `float`, `double`, the `std::complex` of either, `bool` or an integer.
template <class X>
concept plain_number = detail::is_element<X>;

/// An expression or a plain number, which is what the elementwise operators take.
template <class X>
concept operand = matrix_expression<X> || plain_number<X>;

namespace detail {

/// An expression that is one graph value.
template <class T, class Space, bool Tracked, std::int64_t Rows = dynamic, std::int64_t Cols = dynamic>
using term = expression<leaf<T>, Rows, Cols, Space, Tracked>;

template <class X>
struct operand_traits {
    using value_type = typename X::value_type;
    using promotes_as = value_type;
    using space = typename X::space_type;
    static constexpr bool tracked = X::tracked;
    static constexpr std::int64_t static_rows = X::static_rows, static_cols = X::static_cols;
};
template <plain_number X>
struct operand_traits<X> {
    using value_type = X;
    using promotes_as = weak<X>;
    using space = any_space;
    static constexpr bool tracked = false;
    static constexpr std::int64_t static_rows = 1, static_cols = 1;
};

template <class... Xs>
using common_t = promoted_t<typename operand_traits<Xs>::promotes_as...>;
template <class... Xs>
using space_of = working_space<typename operand_traits<Xs>::space...>;
template <class... Xs>
inline constexpr bool any_tracked = (operand_traits<Xs>::tracked || ...);

template <class F, class Space, bool Tracked>
[[nodiscard, gnu::noinline]] value make_map(const formula_operands<F::leaves, F::numbers>& operands) {
    map_op<F> op{};
    for (int i = 0; i < F::numbers; ++i) op.numbers[i] = operands.numbers.data()[i];
    const result_type type{operands.extents, element_of<typename F::type>};
    return make_node < Space, Tracked && is_inexact < typename F::type >> (op, std::span(operands.leaves), {&type, 1});
}

/// The graph value of an expression; a formula becomes a node in `Space`.
template <class Space, class F, std::int64_t R, std::int64_t C, class Own, bool Tracked>
[[nodiscard]] value to_value(const expression<F, R, C, Own, Tracked>& e) {
    if constexpr (is_leaf<F>) {
        return e.operands().leaves[0];
    } else if constexpr (F::operations == 0) {
        return make_filled({e.operands().extents, element_of<typename F::type>}, e.operands().numbers.data());
    } else {
        return make_map<F, working_space<Space, Own>, Tracked>(e.operands());
    }
}

}  // namespace detail
}  // namespace ream::inline REAM_TARGET
