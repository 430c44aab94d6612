// What the tests of fits and roots share.
#pragma once

#include <functional>
#include <ream/least_squares.hpp>

#include "../kernels/lu.hpp"
#include "../kernels/qr.hpp"
#include "literals.hpp"
#include "test.hpp"

namespace test::fits {

using expr = lazy<double>;
using host = ream::array<double>;
/// One type for most residuals, so that the solvers compile once.
using function = std::function<expr(const expr&)>;
using limits = ream::fit_bounds<expr, expr>;

inline expr at(const expr& p, int i) { return entry(p, i, 0); }
inline expr column(std::initializer_list<double> entries) { return given({std::ssize(entries), 1}, entries); }

inline expr decay_times() { return column({0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 4, 5}); }

/// a exp(-b t) + c.
inline expr decay(const expr& p) { return at(p, 0) * expr(exp(expr(-at(p, 1) * decay_times()))) + at(p, 2); }

/// Near (3, 1, 0.5), for a batch of this shape.
inline expr decay_parameters(const ream::shape& s) {
    return column({3, 1, 0.5}) + 0.1 * expr(place(random<double>(s, 1)));
}

inline expr noisy_decay(const expr& p, double noise) {
    const expr exact = decay(p);
    return array<double>(exact + noise * expr(place(random<double>(exact.shape(), 2))));
}

}  // namespace test::fits
