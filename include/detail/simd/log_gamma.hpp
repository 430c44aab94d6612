// log Γ of positive floats, in lanes of double. libmvec has none, and libm's is slower and less accurate.
#pragma once

#include "pack.hpp"

#ifndef __CUDA_ARCH__

namespace ream::inline REAM_TARGET::detail::lanes {

/// Horner's rule. The coefficient of the highest power comes first.
template <class V, int Count>
REAM_INLINE V polynomial_at(V x, const double (&coefficients)[Count]) {
    V sum(coefficients[0]);
    REAM_UNROLL for (int k = 1; k < Count; ++k) sum = multiply_add(sum, x, V(coefficients[k]));
    return sum;
}

/// For finite x > 0, to a relative error of 5e-9.
template <class V>
REAM_INLINE V log_gamma_of_positive(V x) {
    // The Chebyshev interpolant of log Γ(2 + t) / (t (1 + t)) for |t| ≤ 1. Dividing out the two zeros of log Γ keeps
    // the result accurate near them.
    static constexpr double near_zeros[] = {-9.0598129847e-06, 1.9230823684e-05, -9.279912816e-06,  2.0481894972e-05,
                                            -8.9252008752e-05, 0.00019553960621, -0.00040346119799, 0.00091063996041,
                                            -0.0021085141886,  0.0049994495117,  -0.012384167946,   0.032964949497,
                                            -0.10031730192,    0.42278433562};
    // x times the remainder of Stirling's formula, as a polynomial in 1 / x², for x ≥ 8.
    static constexpr double stirling[] = {1.0 / 1260, -1.0 / 360, 1.0 / 12};
    constexpr double log_root_of_two_pi_over_e = 0.4189385332046727;

    // Γ(x + 1) = x Γ(x) brings x between 1 and 3, and every difference on the way is exact.
    const auto is_small = x < V(1), is_large = x >= V(8);
    V lowered = select(is_large, V(2), x), factors(1);
    REAM_UNROLL for (int step = 0; step < 5; ++step) {
        const auto is_above = lowered >= V(3);
        lowered = select(is_above, lowered - V(1), lowered);
        factors = select(is_above, factors * lowered, factors);
    }
    const V from_one = select(is_small, x, lowered - V(1)), from_two = lowered - select(is_small, V(1), V(2));
    const V logarithm = log(select(is_small || is_large, x, factors)), inverse = V(1) / select(is_large, x, V(8));
    const V near =
        multiply_add(from_one * from_two, polynomial_at(from_two, near_zeros), select(is_small, -logarithm, logarithm));
    const V rest = multiply_add(inverse, polynomial_at(inverse * inverse, stirling), V(log_root_of_two_pi_over_e));
    return select(is_large, multiply_add(x - V(0.5), logarithm - V(1), rest), near);
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

#endif
