// The smooth pieces of the elementwise functions with a kink, and of the formulas that hold them: see
// autodiff/kinks.hpp. Each `of_…` or `resolve_…` function takes the arguments x in all four forms, and changes the
// forms of the result y.
#pragma once

#include <cstddef>
#include <limits>
#include <type_traits>

#include "../../autodiff/partials.hpp"
#include "../../autodiff/pieces.hpp"
#include "../../expr/stepwise.hpp"
#include "../norm/approach_adjoint.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
[[nodiscard]] value selected(const value& mask, const value& a, const value& b) {
    const value arguments[] = {mask, a, b};
    return single_operation<lanes::where_fn, Space, true, bool, T, T>::make(arguments);
}

template <class R, class Space>
struct real_pieces {
    /// The mask of where a is greater than b on one side, or less than b if not `Greater`. The nearby values decide a
    /// tie. If they tie too, a wins on one side and b on the other.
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

    /// Makes the piece on one side a where `mask` is set, and b elsewhere. y takes only the piece's derivatives and
    /// keeps its value, so both sides share that value and all that is computed from it.
    static void choose(const value& mask, const sided_value& a, const sided_value& b, std::size_t side,
                       sided_value& y) {
        y.as[side] = make_equivalent(&cotangents_of<R, Space>::algebra, y.as[side],
                                     selected<R, Space>(mask, a.as[side], b.as[side]));
        y.near(side) = selected<R, Space>(mask, a.near(side), b.near(side));
    }

    template <bool Greater>
    static void of_extreme(const sided_value* x, sided_value& y) {
        for (std::size_t side = 0; side < sided_value::sides; ++side)
            choose(leads<Greater>(x[0], x[1], side), x[0], x[1], side, y);
    }

    static void of_abs(const sided_value* x, sided_value& y) {
        const sided_value zero = sided_value::everywhere(value_as<R, Space>(0));
        const sided_value negated = in_each_form({x, 1}, sided_value::forms, [](const auto& own, std::size_t /*form*/) {
            return single_operation<lanes::negate_fn, Space, true, R>::make(own.data());
        });
        for (std::size_t side = 0; side < sided_value::sides; ++side)
            choose(leads<true>(*x, zero, side), *x, negated, side, y);
    }

    static void of_sign(const sided_value* x, sided_value& y) {
        for (std::size_t side = 0; side < sided_value::sides; ++side) {
            const auto at = untracked<R, Space>(x->as[side]), near = untracked<R, Space>(x->near(side));
            y.near(side) = y.as[side] =
                make_constant(to_value<Space>(sign(where(at == R(0) && !isnan(near), near, at))));
        }
    }

    /// `copysign` and `remainder` jump, so nearby they stay on the branch that they take at the point.
    static void of_copysign(const sided_value* x, sided_value& y) {
        for (std::size_t side = 0; side < sided_value::sides; ++side) {
            const value arguments[] = {x[0].near(side), x[1].as[side]};
            y.near(side) = single_operation<lanes::copysign_fn, Space, true, R, R>::make(arguments);
        }
    }

    static void of_remainder(const sided_value* x, sided_value& y) {
        for (std::size_t side = 0; side < sided_value::sides; ++side) {
            const auto a = untracked<R, Space>(x[0].as[side]), b = untracked<R, Space>(x[1].as[side]);
            const auto quotient = fuse<lanes::round_fn>((a - untracked<R, Space>(y.as[side])) / b);
            y.near(side) = stepwise<Space>(untracked<R, Space>(x[0].near(side)) -
                                           scaled(quotient, untracked<R, Space>(x[1].near(side))));
        }
    }

    /// A comparison keeps its result nearby, unless its operands tie at the point.
    static void of_comparison(const sided_value* x, sided_value& y) {
        for (std::size_t side = 0; side < sided_value::sides; ++side) {
            const auto ties = untracked<R, Space>(x[0].as[side]) == untracked<R, Space>(x[1].as[side]);
            y.near(side) = selected<bool, Space>(stepwise<Space>(ties), y.near(side), y.as[side]);
        }
    }
};

/// `where` keeps the branch that it takes at the point. If the mask switches nearby on just one side, that branch holds
/// only on the other side, so both sides get the other side's piece.
template <class T, class Space>
void resolve_where(const sided_value* x, sided_value& y) {
    if (!y.has_sides()) return;
    const auto switches = [&](std::size_t side) {
        return untracked<bool, Space>(x->near(side)) != untracked<bool, Space>(x->as[side]);
    };
    const sided_value own = y;
    for (std::size_t side = 0; side < sided_value::sides; ++side)
        y.as[side] =
            selected<T, Space>(stepwise<Space>(switches(side) && !switches(1 - side)), own.as[1 - side], own.as[side]);
}

template <class T, class Space>
void resolve_modulus(const sided_value* x, sided_value& y) {
    const auto noted = with_approach<T, Space>(*x, y);
    for (std::size_t side = 0; side < sided_value::sides; ++side)
        y.as[side] = single_operation<lanes::abs_fn, Space, true, T>::make(&noted[side]);
}

/// The `sign` of a complex zero that moves has no smooth pieces, so it is given a slope of NaN.
template <class T, class Space>
void resolve_phase(const sided_value* x, sided_value& y) {
    const T nan(std::numeric_limits<real_t<T>>::quiet_NaN());
    const auto& algebra = cotangents_of<T, Space>::algebra;
    for (std::size_t side = 0; side < sided_value::sides; ++side) {
        const auto leaves_zero = untracked<T, Space>(x->as[side]) == T(0) && untracked<T, Space>(x->near(side)) != T(0);
        const value slope = stepwise<Space>(where(leaves_zero, nan, T(0)));
        y.as[side] = make_equivalent(&algebra, y.as[side], algebra.add(y.as[side], algebra.scale(x->as[side], slope)));
    }
}

/// Keeps a rounded number, an integer or a mask at the value that it has at the point. Nearby it might have crossed a
/// threshold at which it did not tie.
inline void hold_mask(const sided_value* /*x*/, sided_value& y) {
    for (std::size_t side = 0; side < sided_value::sides; ++side) y.near(side) = y.as[side];
}

/// What a cotangent meets in a formula. `has_pieces`: a kink. `jumps`: a real `sign`. `has_norm`: a complex `abs`.
/// `has_mask`: something that must follow the sides, such as `where`, a rounding, a bool or an integer.
struct formula_kinks {
    bool has_pieces = false, jumps = false, has_norm = false, has_mask = false;

    constexpr formula_kinks operator|(const formula_kinks& other) const {
        return {has_pieces || other.has_pieces, jumps || other.jumps, has_norm || other.has_norm,
                has_mask || other.has_mask};
    }
    [[nodiscard]] constexpr bool any() const { return has_pieces || has_norm || has_mask; }
};

/// Puts the pieces into the forms of one step of a formula. Null for a smooth step.
using step_resolver = void (*)(const sided_value* x, sided_value& y);

/// The kinks of one function, whose result has type T and whose first argument has type U.
template <class Function, class T, class U>
struct function_kinks {
    template <class Other>
    static constexpr bool is = std::is_same_v<Function, Other>;
    static constexpr bool is_extreme = is<lanes::maximum_fn> || is<lanes::minimum_fn>;
    static constexpr formula_kinks own{
        .has_pieces = is<lanes::sign_fn> || (is_real<U> && (is<lanes::abs_fn> || is_extreme)),
        .jumps = is_real<U> && is<lanes::sign_fn>,
        .has_norm = is_complex<U> && is<lanes::abs_fn>,
        .has_mask = is<lanes::where_fn> || is<lanes::copysign_fn> || is<lanes::remainder_fn> ||
                    calculus::is_rounding<Function>};

    template <class Space>
    static constexpr step_resolver resolver() {
        if constexpr (!own.any()) {
            return nullptr;
        } else if constexpr (calculus::is_rounding<Function>) {
            return &hold_mask;
        } else if constexpr (is<lanes::copysign_fn>) {
            return &real_pieces<U, Space>::of_copysign;
        } else if constexpr (is<lanes::remainder_fn>) {
            return &real_pieces<U, Space>::of_remainder;
        } else if constexpr (own.has_mask) {
            return &resolve_where<T, Space>;
        } else if constexpr (own.has_norm) {
            return &resolve_modulus<U, Space>;
        } else if constexpr (is_complex<U>) {
            return &resolve_phase<U, Space>;
        } else if constexpr (own.jumps) {
            return &real_pieces<U, Space>::of_sign;
        } else if constexpr (is_extreme) {
            return &real_pieces<U, Space>::template of_extreme<is<lanes::maximum_fn>>;
        } else {
            return &real_pieces<U, Space>::of_abs;
        }
    }
};

template <class F>
inline constexpr formula_kinks kinks_of{.has_mask = !is_inexact<typename F::type> && F::leaves > 0};
template <class Function, class T, class X, class... Xs>
requires(is_inexact<T> &&
         (X::leaves + ... + Xs::leaves) > 0) inline constexpr formula_kinks kinks_of<call<Function, T, X, Xs...>> =
    ((function_kinks<Function, T, typename X::type>::own | kinks_of<X>) | ... | kinks_of<Xs>);

/// Writes the resolver of each step of a formula, in the postfix order of `spell`.
template <class Space, class F>
constexpr void list_resolvers(F /*formula*/, step_resolver*& next) {
    next += F::leaves + F::numbers + F::operations;
    if constexpr (!is_inexact<typename F::type>) next[-1] = &hold_mask;
}
template <class Space, class Function, class T, class X, class... Xs>
requires(is_inexact<T>&& kinks_of<call<Function, T, X, Xs...>>.any()) constexpr void list_resolvers(
    call<Function, T, X, Xs...> /*formula*/, step_resolver*& next) {
    list_resolvers<Space>(X{}, next);
    (list_resolvers<Space>(Xs{}, next), ...);
    *next++ = function_kinks<Function, T, typename X::type>::template resolver<Space>();
}
template <class Space, class Function, class X, class Y>
requires(is_real<typename X::type>&& std::is_same_v<typename X::type, typename Y::type>) constexpr void list_resolvers(
    call<Function, bool, X, Y> /*formula*/, step_resolver*& next) {
    next += X::leaves + X::numbers + X::operations + Y::leaves + Y::numbers + Y::operations;
    *next++ = &real_pieces<typename X::type, Space>::of_comparison;
}

/// Builds a formula from single operations in all four forms, and resolves each kink on the way.
[[nodiscard, gnu::noinline]] inline sided_value build_pieces(std::span<const formula_step> steps,
                                                             const step_resolver* resolvers, const sided_value* leaves,
                                                             const number_cell* numbers, bool has_one_piece) {
    pooled_vector<sided_value> stack;
    for (const formula_step& step : steps) {
        const sided_value* x = std::span(stack).last(step.arguments).data();
        const auto make = [&](const pooled_vector<value>& own, std::size_t /*form*/) {
            return step.is_number ? make_filled({{}, step.element}, numbers++) : step.make(own.data());
        };
        sided_value y = step.make != nullptr || step.is_number
                            ? in_each_form(std::span(x, step.arguments), sided_value::forms, make)
                            : *leaves++;
        y.has_one_piece = has_one_piece;
        if (const step_resolver resolve = *resolvers++) resolve(x, y);
        stack.resize(stack.size() - static_cast<std::size_t>(step.arguments));
        stack.push_back(y);
    }
    return stack.back();
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD
