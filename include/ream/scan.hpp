// Loops whose body is built once, however many steps they run.
#pragma once

#include <string>
#include <type_traits>
#include <utility>

#include "../detail/expr/tree_paths.hpp"
#include "../detail/host/loop.hpp"
#include "../detail/ops/scan/adjoint.hpp"
#include "../detail/ops/scan/traces_op.hpp"
#include "core.hpp"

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

}  // namespace detail

/// Runs `carry = f(carry, x)` for each x along the first axis of xs, and gives the last carry. If f returns
/// `std::pair{carry, y}`, the result is the pair of the last carry and the ys, stacked. Each of carry, xs and y may be
/// an expression, a tuple or a result struct.
template <class Function, detail::expression_tree Carry, detail::expression_tree Sequences>
[[nodiscard]] auto scan(Function&& f, const Carry& carry, const Sequences& xs) {
    using namespace detail;
    using space = tree_space<Carry, Sequences>;
    const auto append = [](pooled_vector<loop_operand>& to, const auto& form) {
        for_each_in_tree(form, [&](const auto& x) { to.push_back(loop_operand::of<space>(x)); });
    };
    const value* next = nullptr;
    const auto take_next = [&]<class X>(const X& /*like*/) {
        return lazy<typename X::value_type, dynamic, dynamic, space>(*next++);
    };

    pooled_vector<loop_operand> given;
    append(given, carry);
    const int carries = static_cast<int>(given.size());
    append(given, xs);
    scan_traces traces(std::move(given), carries);

    for (;;) {
        next = traces.begin_trace();
        auto state = map_tree(carry, take_next);
        auto slices = map_tree(xs, take_next);
        const auto returned = f(state, slices);
        constexpr bool has_outputs = is_pair<std::remove_const_t<decltype(returned)>>;

        pooled_vector<loop_operand> results;
        const auto append_carry = [&](const auto& form) {
            static_assert(std::is_same_v<decltype(map_tree(form, take_next)), decltype(state)>,
                          "ream::scan: f must return the carry in the form and element types that it was given");
            if (!have_same_keys(carry, form)) {
                fail("scan", "f was given ", listed_paths(carry), " to carry, but returned ", listed_paths(form),
                     "; a carry must keep its keys");
            }
            append(results, form);
        };
        if constexpr (has_outputs) {
            append_carry(returned.first);
            append(results, returned.second);
        } else {
            append_carry(returned);
        }
        if (!traces.end_trace(std::move(results))) continue;

        const auto outputs = traces.build<space, backend<space>::longest_copied_carry>();
        next = outputs.data();
        auto last = map_tree(carry, take_next);
        if constexpr (has_outputs) {
            return std::pair{last, map_tree(returned.second, take_next)};
        } else {
            return last;
        }
    }
}

}  // namespace ream::inline REAM_TARGET
