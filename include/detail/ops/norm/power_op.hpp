// The p-norm (Σ aᵖ)^(1/p) of moduli a, for a finite p other than 0.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "../matrix_op.hpp"
#include "../reduce/op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class R>
struct power_norm_op : composite_op<R> {
    static constexpr const char* name = "vector_norm";
    enum slot : int { a, y };
    R p;
};

/// base^q for q ≥ 1, by repeated squaring.
template <class R, class Space, bool Tracked>
[[nodiscard]] term<R, Space, Tracked> whole_power(const term<R, Space, Tracked>& base, int q) {
    using reals = term<R, Space, Tracked>;
    if (q == 1) return base;
    const reals half = whole_power(base, q / 2), even(to_value<Space>(half * half));
    return q % 2 == 0 ? even : reals(to_value<Space>(even * base));
}

/// (u / v)^q for q > 0. For q < 1 the powers are taken before the ratio, which could overflow or underflow although its
/// root does not.
template <class R, class Space, bool Tracked>
[[nodiscard]] auto power_of_ratio(const term<R, Space, Tracked>& u, const term<R, Space, Tracked>& v, R q) {
    using reals = term<R, Space, Tracked>;
    // A few products are much faster than pow. Their rounding is no worse than the error that the power makes of the
    // ratio's own rounding.
    constexpr R most_multiplied = 16;
    const auto power = [q](const reals& base) {
        return q <= most_multiplied && q == std::floor(q) ? whole_power(base, static_cast<int>(q))
                                                          : reals(to_value<Space>(pow(base, q)));
    };
    const auto ratio = [](const reals& top, const reals& bottom) { return reals(to_value<Space>(top / bottom)); };
    return q < 1 ? ratio(power(u), power(v)) : power(ratio(u, v));
}

/// Each term aᵖ is divided by the largest, so that their sum lies between 1 and their count.
template <class R, class Space, bool Tracked>
[[nodiscard]] value power_norm(const value& moduli, double order, axis_set axes) {
    using limits = std::numeric_limits<R>;
    using reals = term<R, Space, false>;
    const auto q = static_cast<R>(std::clamp<double>(std::abs(order), limits::min(), limits::max()));
    const R p = order > 0 ? q : -q;
    const reals a(moduli);
    const reals lead = p > 0 ? reduce<lanes::maximum_fn, R>(a, axes) : reduce<lanes::minimum_fn, R>(a, axes);
    const reals total = reduce<lanes::add_fn, R>(p > 0 ? power_of_ratio(a, lead, q) : power_of_ratio(lead, a, q), axes);
    // For |p| < 1 the root of the sum can leave the range of R although the norm does not. So it is applied as four
    // equal factors.
    const int factors = q < 1 ? 4 : 1;
    const reals root(to_value<Space>(pow(total, 1 / p / static_cast<R>(factors))));
    value y = to_value<Space>(lead);
    for (int k = 0; k < factors; ++k) y = to_value<Space>(reals(y) * root);
    y = to_value<Space>(where(lead != R(0) && isfinite(lead), reals(y), lead));
    return make_composite_node<Space, Tracked>(power_norm_op<R>{{}, p}, {y}, {moduli});
}

}  // namespace ream::inline REAM_TARGET::detail
