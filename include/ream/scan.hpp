// Loops whose body is built once, however many steps they run. The body is called on placeholders, so it cannot
// evaluate anything that depends on its arguments: branch with `where`, and index with `take`. It may capture
// expressions, and gradients flow to them. A carry may be an expression, a tuple, a map or a result struct. Shapes that
// change, failure and cost are in docs/models.md.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include "../detail/expr/tree_paths.hpp"
#include "../detail/host/loop.hpp"
#include "../detail/ops/scan/adjoint.hpp"
#include "../detail/ops/scan/traces_op.hpp"
#include "../detail/ops/scan/while_op.hpp"
#include "../detail/ops/with_status/adjoint.hpp"
#include "core.hpp"

namespace ream {

/// The options of `while_loop`.
struct while_options {
    /// The most steps for each item. An item whose condition still holds after this many fails.
    std::int64_t max_steps = 1000;
};

}  // namespace ream

namespace ream::inline REAM_TARGET {
namespace detail {

template <class Form>
[[nodiscard]] std::string listed_paths(const Form& form) {
    std::string text;
    for (const std::string& path : paths_of("", form)) (text += text.empty() ? "" : ", ") += path;
    return text.empty() ? "nothing" : text;
}

template <class X>
inline constexpr bool is_pair = false;
template <class A, class B>
inline constexpr bool is_pair<std::pair<A, B>> = true;

template <class X>
concept is_mask_expression = matrix_expression<X> && std::is_same_v<typename X::value_type, bool>;

/// Appends each expression of a tuple, map or result struct to a list.
template <class Space, class Form>
void append_operands(pooled_vector<loop_operand>& to, const Form& form) {
    for_each_in_tree(form, [&](const auto& x) { to.push_back(loop_operand::of<Space>(x)); });
}

/// A tuple, map or result struct like `form`, whose expressions are the values at `next`. It advances `next` past them.
template <class Space, class Form>
[[nodiscard]] auto next_in_form(const Form& form, const value*& next) {
    return map_tree(form, [&]<class X>(const X& /*like*/) {
        return lazy<typename X::value_type, dynamic, dynamic, Space>(*next++);
    });
}

template <class Space, class Form>
using lazy_form = decltype(next_in_form<Space>(std::declval<const Form&>(), std::declval<const value*&>()));

template <class Given, class Returned>
void require_same_keys(const char* function, const char* body, const Given& carry, const Returned& returned) {
    if (have_same_keys(carry, returned)) return;
    fail(function, body, " was given ", listed_paths(carry), " to carry, but returned ", listed_paths(returned),
         "; a carry must keep its keys");
}

template <class Function, class Carry, class Sequences>
[[nodiscard]] auto scan_in_order(bool reversed, Function& f, const Carry& carry, const Sequences& xs) {
    using space = tree_space<Carry, Sequences>;
    const char* const function = reversed ? "reverse_scan" : "scan";
    pooled_vector<loop_operand> given;
    append_operands<space>(given, carry);
    const int carries = static_cast<int>(given.size());
    append_operands<space>(given, xs);
    scan_traces traces(function, std::move(given), carries, reversed);

    for (;;) {
        const value* next = traces.begin_trace();
        auto state = next_in_form<space>(carry, next);
        auto slices = next_in_form<space>(xs, next);
        const auto returned = f(state, slices);
        constexpr bool has_outputs = is_pair<std::remove_const_t<decltype(returned)>>;

        pooled_vector<loop_operand> results;
        const auto append_carry = [&]<class Form>(const Form& form) {
            static_assert(std::is_same_v<lazy_form<space, Form>, decltype(state)>,
                          "ream::scan: f must return the carry in the form and element types that it was given");
            require_same_keys(function, "f", carry, form);
            append_operands<space>(results, form);
        };
        if constexpr (has_outputs) {
            append_carry(returned.first);
            append_operands<space>(results, returned.second);
        } else {
            append_carry(returned);
        }
        if (!traces.end_trace(std::move(results))) continue;

        const auto outputs = traces.build<space, backend<space>::longest_copied_carry>();
        next = outputs.data();
        auto last = next_in_form<space>(carry, next);
        if constexpr (has_outputs) {
            return std::pair{last, next_in_form<space>(returned.second, next)};
        } else {
            return last;
        }
    }
}

}  // namespace detail

/// Runs `carry = f(carry, x)` for each slice x along the first axis of `xs`.
/// @param f Returns the next carry, in the form and element types that it was given; or `std::pair{carry, y}`, to also
/// give an output y at each step. It may be called several times, until the shapes of the carry settle.
/// @param carry The carry before the first step.
/// @param xs An expression of shape (steps, …), or a tuple, map or result struct of such expressions. y may have any of
/// those forms too.
/// @return The last carry, as `lazy` values in the form of `carry`. If `f` returns a pair, the `std::pair` of the last
/// carry and the ys, which are stacked to shape (steps, …).
/// @throws shape_error If the sequences differ in their number of steps, the shapes of the carry never settle, or the
/// keys of a map in the carry change.
template <class Function, detail::expression_tree Carry, detail::expression_tree Sequences>
[[nodiscard]] auto scan(Function&& f, const Carry& carry, const Sequences& xs) {
    return detail::scan_in_order(false, f, carry, xs);
}

/// Runs a `scan` from the last slice of `xs` to the first. Nothing is copied to reverse the order.
/// @return The last carry, or the pair of it and the stacked ys, as for `scan`. Each y has the position of its x.
template <class Function, detail::expression_tree Carry, detail::expression_tree Sequences>
[[nodiscard]] auto reverse_scan(Function&& f, const Carry& carry, const Sequences& xs) {
    return detail::scan_in_order(true, f, carry, xs);
}

/// Runs `carry = body(carry)` for each item of a batch, for as long as that item's `condition(carry)` is true.
///
/// An item that has stopped keeps its carry bit for bit. Gradients go through the steps that each item took. An item
/// whose condition still holds after `max_steps` steps fails, with status −6.
/// @param condition Returns an expression of `bool`, of shape (…, 1, 1).
/// @param body Returns the next carry, with the same form, element types, rows and columns.
/// @param carry The carry before the first step. It is first broadcast to the batch of the condition and of what the
/// body returns.
/// @return The last carry, as `lazy` values in the form of `carry`.
/// @throws shape_error If the condition is not 1×1 for each item, if the body changes the rows, columns or keys of the
/// carry, or if `max_steps` is negative.
template <class Condition, class Body, detail::expression_tree Carry>
[[nodiscard]] auto while_loop(Condition&& condition, Body&& body, const Carry& carry,
                              const while_options& options = {}) {
    using namespace detail;
    using space = tree_space<Carry>;
    pooled_vector<loop_operand> start;
    append_operands<space>(start, carry);
    while_traces traces(std::move(start), options.max_steps);
    for_each_in_tree(carry, [&]<class X>(const X& /*like*/) { traces.add_type<typename X::value_type, space>(); });

    for (bool settled = false; !settled;) {
        const value* next = traces.begin_trace();
        auto state = next_in_form<space>(carry, next);
        const auto goes_on = condition(std::as_const(state));
        static_assert(is_mask_expression<std::remove_const_t<decltype(goes_on)>>,
                      "ream::while_loop: the condition must return an expression of bool, such as a comparison");
        const auto returned = body(state);
        static_assert(std::is_same_v<lazy_form<space, std::remove_const_t<decltype(returned)>>, decltype(state)>,
                      "ream::while_loop: body must return the carry in the form and element types that it was given");
        require_same_keys("while_loop", "body", carry, returned);
        pooled_vector<loop_operand> results;
        append_operands<space>(results, returned);
        settled = traces.end_trace(value_as<bool, space>(goes_on), std::move(results));
    }
    const auto outputs = traces.build<space>();
    const value* next = outputs.data();
    return next_in_form<space>(carry, next);
}

}  // namespace ream::inline REAM_TARGET
