// What the tests of second derivatives at special points share.
#pragma once

#include <ream/scan.hpp>

#include "transformations.hpp"

namespace test::second_order {

using namespace transformations;

inline expr minus(const expr& a, const expr& b) { return a - b; }
inline expr length(const expr& x) { return norm(x); }
inline expr modulus(const expr& x) { return abs(x); }
inline expr positive(const expr& x) { return maximum(x, 0); }
inline expr symmetric(const expr& x) { return times(0.5, plus(x, transpose(x))); }
inline expr sum_of_squares(const expr& x) { return sum(squared(x)); }

/// f(x), as the mean over the steps of a loop. x is carried through them, or else captured.
inline expr in_loop(const function& f, const expr& x, bool is_carried, std::int64_t steps = 2) {
    const auto step = [&](const std::tuple<expr, expr>& carry, const expr& one) {
        const auto& [carried, total] = carry;
        return std::tuple{carried, plus(total, f(times(is_carried ? carried : x, one)))};
    };
    const expr start = ream::zeros<double>(f(x).shape()), ones = ream::full<double>({steps, 1, 1}, 1);
    return times(std::get<1>(ream::scan(step, std::tuple{x, start}, ones)), 1.0 / static_cast<double>(steps));
}

/// The Hessian of f is that of `smooth`, which takes no norm or decomposition, however the two orders are taken.
inline void check_hessian(const function& f, const function& smooth, const expr& x, double tolerance = 1e-12) {
    const doubles want = fetch(hessian_of(smooth, x));
    CHECK_CLOSE(hessian_of(f, x), tolerance, want);
    const expr t = place(random<double>(x.shape(), 1)), u = place(random<double>(x.shape(), 2));
    const function slope = [&](const expr& at) { return gradient(f, at); };
    const function along = [&](const expr& at) { return tangent(f, at, t); };
    const doubles product = fetch(curvature(smooth, x, t));
    CHECK_CLOSE(tangent(slope, x, t), 10 * tolerance, product);
    CHECK_CLOSE(gradient(along, x), 10 * tolerance, product);
    CHECK_CLOSE(tangent(along, x, u), 100 * tolerance, fetch(sum(times(place(product), u))));
}

}  // namespace test::second_order
