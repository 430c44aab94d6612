// The pieces of the elementwise functions with a kink, and of the formulas that hold them: see autodiff/kinks.hpp.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include "../../autodiff/pieces.hpp"
#include "../../expr/stepwise.hpp"
#include "../norm/approach_adjoint.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

template <class R, class Space>
struct real_pieces {
    /// Where a is the greater on one side, or else the less. A tie that lasts nearby goes each way once.
    template <bool Greater>
    [[nodiscard]] static value leads(const sided_value& a, const sided_value& b, std::size_t side) {
        const auto beats = [](const auto& x, const auto& y) {
            if constexpr (Greater) {
                return x > y;
            } else {
                return x < y;
            }
        };
        const auto x = untracked<R, Space>(a.as[side]), y = untracked<R, Space>(b.as[side]);
        const auto near_x = untracked<R, Space>(a.near(side)), near_y = untracked<R, Space>(b.near(side));
        const auto wins_tie = untracked<bool, Space>(value_as<bool, Space>((side == 0) == Greater));
        return to_value<Space>(beats(x, y) || isnan(x) ||
                               (x == y && (beats(near_x, near_y) || (wins_tie && !beats(near_y, near_x)))));
    }

    /// The value stays that of the function, so both sides share it, and what follows from it.
    static void choose(const value& mask, const value& a, const value& b, value& y) {
        const value arguments[] = {mask, a, b};
        y = make_equivalent(&cotangents_of<R, Space>::algebra, y,
                            single_operation<lanes::where_fn, Space, true, bool, R, R>::make(arguments));
    }

    template <bool Greater>
    static void of_extreme(const sided_value* x, sided_value& y) {
        for (std::size_t side = 0; side < sided_value::sides; ++side)
            choose(leads<Greater>(x[0], x[1], side), x[0].as[side], x[1].as[side], y.as[side]);
    }

    static void of_abs(const sided_value* x, sided_value& y) {
        const sided_value zero = sided_value::everywhere(value_as<R, Space>(0));
        for (std::size_t side = 0; side < sided_value::sides; ++side) {
            const value negated = single_operation<lanes::negate_fn, Space, true, R>::make(&x->as[side]);
            choose(leads<true>(*x, zero, side), x->as[side], negated, y.as[side]);
        }
    }

    static void of_sign(const sided_value* x, sided_value& y) {
        for (std::size_t side = 0; side < sided_value::sides; ++side) {
            const auto at = untracked<R, Space>(x->as[side]), near = untracked<R, Space>(x->near(side));
            y.as[side] = make_constant(to_value<Space>(sign(where(at == R(0) && !isnan(near), near, at))));
        }
    }
};

template <class T, class Space>
void resolve_modulus(const sided_value* x, sided_value& y) {
    const auto noted = with_approach<T, Space>(*x, y);
    for (std::size_t side = 0; side < sided_value::sides; ++side)
        y.as[side] = single_operation<lanes::abs_fn, Space, true, T>::make(&noted[side]);
}

/// Which functions with a kink a cotangent reaches in a formula.
struct formula_kinks {
    bool has_pieces = false, jumps = false, has_complex_modulus = false;

    template <class Function, class T>
    static constexpr formula_kinks of_function() {
        constexpr bool is_abs = std::is_same_v<Function, lanes::abs_fn>;
        constexpr bool is_sign = std::is_same_v<Function, lanes::sign_fn>;
        constexpr bool is_extreme =
            std::is_same_v<Function, lanes::maximum_fn> || std::is_same_v<Function, lanes::minimum_fn>;
        return {is_real<T> && (is_abs || is_sign || is_extreme), is_real<T> && is_sign, is_complex<T> && is_abs};
    }

    constexpr formula_kinks operator|(const formula_kinks& other) const {
        return {has_pieces || other.has_pieces, jumps || other.jumps, has_complex_modulus || other.has_complex_modulus};
    }
    [[nodiscard]] constexpr bool any() const { return has_pieces || has_complex_modulus; }
};

template <class F>
inline constexpr formula_kinks kinks_of{};
template <class Function, class T, class X, class... Xs>
requires(is_inexact<T> &&
         (X::leaves + ... + Xs::leaves) > 0) inline constexpr formula_kinks kinks_of<call<Function, T, X, Xs...>> =
    ((formula_kinks::of_function<Function, typename X::type>() | kinks_of<X>) | ... | kinks_of<Xs>);

/// Replaces the pieces of one step of a formula. Null for a smooth one.
using step_resolver = void (*)(const sided_value* x, sided_value& y);

template <class Function, class T, class Space>
constexpr step_resolver resolver_of() {
    constexpr formula_kinks own = formula_kinks::of_function<Function, T>();
    if constexpr (own.has_complex_modulus) {
        return &resolve_modulus<T, Space>;
    } else if constexpr (!own.has_pieces) {
        return nullptr;
    } else if constexpr (own.jumps) {
        return &real_pieces<T, Space>::of_sign;
    } else if constexpr (std::is_same_v<Function, lanes::abs_fn>) {
        return &real_pieces<T, Space>::of_abs;
    } else {
        return &real_pieces<T, Space>::template of_extreme<std::is_same_v<Function, lanes::maximum_fn>>;
    }
}

/// In the order of `spell`.
template <class Space, class F>
constexpr void list_resolvers(F /*formula*/, step_resolver*& next) {
    next += F::leaves + F::numbers + F::operations;
}
template <class Space, class Function, class T, class X, class... Xs>
requires(kinks_of<call<Function, T, X, Xs...>>.any()) constexpr void list_resolvers(
    call<Function, T, X, Xs...> /*formula*/, step_resolver*& next) {
    list_resolvers<Space>(X{}, next);
    (list_resolvers<Space>(Xs{}, next), ...);
    *next++ = resolver_of<Function, typename X::type, Space>();
}

/// A formula as single operations, in every form.
[[nodiscard, gnu::noinline]] inline sided_value build_pieces(list<const formula_step> steps,
                                                             const step_resolver* resolvers, const sided_value* leaves,
                                                             const number_cell* numbers) {
    pooled_vector<sided_value> stack;
    for (const formula_step& step : steps) {
        const sided_value* x = list_of(stack).end() - step.arguments;
        const auto make = [&](const pooled_vector<value>& own, std::size_t /*form*/) {
            return step.is_number ? make_filled({{}, step.element}, numbers++) : step.make(own.data());
        };
        sided_value y = step.make != nullptr || step.is_number
                            ? in_each_form({x, step.arguments}, sided_value::forms, make)
                            : *leaves++;
        if (const step_resolver resolve = *resolvers++) resolve(x, y);
        stack.resize(stack.size() - static_cast<std::size_t>(step.arguments));
        stack.push_back(y);
    }
    return stack.back();
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD
