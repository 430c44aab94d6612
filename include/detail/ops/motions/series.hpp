// Power series in t = θ² for the even functions of an angle θ that op.hpp needs. Their closed forms are 0 / 0 at zero,
// and near zero each derivative loses more digits to cancellation. Each series has enough terms for three derivatives
// in double.
#pragma once

#include <array>
#include <cstddef>

#include "../../base/target.hpp"

namespace ream::inline REAM_TARGET::detail::angle_series {

/// The terms (-1)ᵏ factorᵏ / (2 k + first)!.
template <std::size_t Count>
[[nodiscard]] constexpr std::array<double, Count> over_factorials(int first, double factor) {
    std::array<double, Count> terms{};
    double term = 1;
    for (int k = 2; k <= first; ++k) term /= k;
    for (double& next : terms) {
        next = term;
        first += 2;
        term *= -factor / (first * (first - 1));
    }
    return terms;
}

/// The series in θ² are used where t is below this.
inline constexpr double widest_angle = 1;

/// cos(θ / 2), sin(θ / 2) / (θ / 2) and (θ - sin θ) / θ³.
inline constexpr auto half_cosine = over_factorials<9>(0, 0.25), half_sinc = over_factorials<9>(1, 0.25);
inline constexpr auto sine_defect = over_factorials<10>(3, 1);

/// (1 - (θ / 2) cot(θ / 2)) / θ², whose terms are |B₂ₖ| / (2 k)! for k from 1, with Bernoulli's numbers.
inline constexpr std::array<double, 13> cotangent_defect = [] {
    // The series of the cotangent is that of the cosine over that of the sine.
    constexpr auto cosine = over_factorials<14>(0, 0.25), sinc = over_factorials<14>(1, 0.25);
    std::array<double, 13> terms{};
    for (std::size_t k = 0; k < terms.size(); ++k) {
        terms[k] = sinc[k + 1] - cosine[k + 1];
        for (std::size_t j = 0; j < k; ++j) terms[k] -= terms[j] * sinc[k - j];
    }
    return terms;
}();

/// The series `arctangent`, of atan(√u) / √u, is used where u is below this.
inline constexpr double widest_tangent = 1.0 / 32;
inline constexpr std::array<double, 15> arctangent = [] {
    std::array<double, 15> terms{};
    for (std::size_t k = 0; k < terms.size(); ++k) terms[k] = (k % 2 == 0 ? 1 : -1) / static_cast<double>(2 * k + 1);
    return terms;
}();

}  // namespace ream::inline REAM_TARGET::detail::angle_series
