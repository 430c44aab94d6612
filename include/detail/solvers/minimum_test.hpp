// The default test of L-BFGS: is a gradient negligible? No gradient is small in itself, so each entry is compared
// with its own change when the parameters are nudged. Only like is compared with like, and all units cancel.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include "../base/generic_number.hpp"
#include "vectors.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A parameter passes if its slope changes by its own size within a radius, and following the slope that far would
/// gain next to nothing. The radius starts as a small share of the parameter. It shrinks until the gradient is linear
/// within it, as the parameter may have a large offset. Then it grows while the gain allows it: a parameter near 0 says
/// nothing of its own scale.
class minimum_test {
public:
    using vector = vectors::vector;
    enum class verdict { again, pass, fail };

    struct evidence {
        /// No step lowers the loss.
        bool stalled;
        /// A gain that is negligible beside the fall of the loss so far.
        double small_gain;
    };

    minimum_test() = default;
    /// `spacings` are the rounding of the parameters, and are positive. `loss` is its magnitude.
    minimum_test(vector spacings, double loss, double epsilon, evidence e)
        : spacings_(std::move(spacings)),
          radii_(spacings_),
          changes_(radii_.size()),
          loss_(loss),
          negligible_(0.1 * epsilon * loss),
          evidence_(e) {
        vectors::divide(radii_, std::sqrt(epsilon) / 16);
    }

    /// To the point at which the gradient is wanted next. The signs vary, so that the effects of several parameters
    /// do not cancel every time, but in a fixed sequence, so that every rank of MPI visits the same points.
    [[nodiscard]] vector nudge() {
        if (rounds_ == 0) drawn_ = 0;
        return vectors::tabulate(radii_.size(), [&](std::size_t i) { return radii_[i] * generic_fraction(drawn_++); });
    }

    [[nodiscard]] const vector& radii() const noexcept { return radii_; }
    /// Of the gradient, within the radii.
    [[nodiscard]] const vector& changes() const noexcept { return changes_; }

    [[nodiscard]] bool covers(const vector& step) const {
        return std::equal(step.begin(), step.end(), radii_.begin(),
                          [](double s, double r) { return std::abs(s) <= r; });
    }

    /// `move` is the nudge after rounding.
    verdict tell(const vector& move, const vector& gradient, const vector& nudged_gradient) {
        const vector change = vectors::difference(nudged_gradient, gradient);
        if (rounds_ == 0 && shrink(vectors::dot(move, change))) return verdict::again;
        ++rounds_;
        for (std::size_t i = 0; i < radii_.size(); ++i) {
            changes_[i] = std::max(changes_[i], std::abs(change[i]));
            // The rounding of the parameters can outweigh that of the loss, so a gain far below the nudge's effect
            // is excused too. This needs a loss near 0, or one that cannot fall. A gradient that is not linear
            // can excuse anything, so then the gain must also be small in itself.
            const double excused = std::max(0.01 * radii_[i], 4 * spacings_[i]) * changes_[i];
            if (rounds_ <= first_rounds && (evidence_.stalled || loss_ <= excused))
                negligible_ = std::max(negligible_, linear_ ? excused : std::min(excused, evidence_.small_gain));
        }
        bool all_turn = true, gains = false;
        for (std::size_t i = 0; i < radii_.size(); ++i) {
            const double slope = std::abs(gradient[i]);
            gains = gains || slope * radii_[i] > negligible_;
            if (slope <= changes_[i]) continue;
            all_turn = false;
            if (rounds_ >= first_rounds) radii_[i] *= 4 * slope / std::max(changes_[i], slope / 256);
        }
        if (all_turn && !gains) return verdict::pass;
        return (gains && rounds_ >= first_rounds) || rounds_ >= most_rounds ? verdict::fail : verdict::again;
    }

private:
    /// The first rounds keep the first radii.
    static constexpr int first_rounds = 3, most_rounds = 30;

    /// Where the gradient is linear, a quarter of a nudge meets a sixteenth of the curvature. Returns false once that
    /// holds, or the nudges are lost in rounding.
    bool shrink(double curvature) {
        if (radii_[0] <= 8 * spacings_[0]) return false;
        linear_ = std::abs(16 * curvature - last_curvature_) <= 0.25 * std::abs(last_curvature_) + 16 * negligible_;
        if (linear_) return false;
        last_curvature_ = curvature;
        vectors::divide(radii_, 4);
        return true;
    }

    vector spacings_, radii_, changes_;
    double loss_ = 0, last_curvature_ = std::numeric_limits<double>::quiet_NaN();
    /// The largest gain that does not count.
    double negligible_ = 0;
    evidence evidence_{};
    std::uint64_t drawn_ = 0;
    int rounds_ = 0;
    bool linear_ = false;
};

}  // namespace ream::inline REAM_TARGET::detail
