// The formula of the row `chain`, for numbers and for ream's expressions alike: 20 operations on three operands.
#pragma once

#include <cmath>

#include "harness.hpp"

namespace bench {

template <class X>
auto chain(const X& a, const X& b, const X& c) {
    using std::abs, std::sqrt;
    const auto ratio = (a * b + c) * (a - real(0.5) * b) / (real(1) + c * c);
    return ratio + sqrt(abs(a + b)) * (c - real(2)) - (a * a - b * c) * real(0.25);
}

}  // namespace bench
