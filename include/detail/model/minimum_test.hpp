// The default test of L-BFGS: is a gradient negligible? No gradient is small in itself, so each entry is compared
// with its own change when the parameters are nudged. Only like is compared with like, and all units cancel.
#pragma once

#include <random>
#include <utility>

#include "vectors.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A parameter passes if its slope changes by its own size within a radius, and following the slope that far would
/// gain next to nothing. The radius starts as a small share of the parameter, and grows while the gain allows it: a
/// parameter near 0 says nothing of its own scale.
class minimum_test {
public:
    using vector = vectors::vector;
    enum class verdict { again, pass, fail };

    minimum_test() = default;
    /// The radii are positive. `loss` is its magnitude, and `stalled` says that no step lowers it.
    minimum_test(vector radii, double loss, double epsilon, bool stalled)
        : radii_(std::move(radii)),
          changes_(radii_.size()),
          loss_(loss),
          negligible_(0.1 * epsilon * loss),
          stalled_(stalled) {}

    /// To the point at which the gradient is wanted next. The signs vary, so that the effects of several parameters
    /// do not cancel every time, but in a fixed sequence, so that every rank of MPI visits the same points.
    [[nodiscard]] vector nudge() {
        return vectors::tabulate(radii_.size(), [&](std::size_t i) {
            const auto draw = static_cast<double>(dice_()) / std::minstd_rand::max() - 0.5;
            return radii_[i] * (draw + std::copysign(0.5, draw));
        });
    }

    verdict tell(const vector& gradient, const vector& nudged_gradient) {
        ++rounds_;
        for (std::size_t i = 0; i < radii_.size(); ++i) {
            changes_[i] = std::max(changes_[i], std::abs(nudged_gradient[i] - gradient[i]));
            // The rounding of the parameters can outweigh that of the loss, so a gain far below the nudge's effect
            // is excused too. A narrow valley looks the same, so this needs a loss near 0, or one that cannot fall.
            const double excused = 0.01 * radii_[i] * changes_[i];
            if (rounds_ <= first_rounds && (stalled_ || loss_ <= excused)) negligible_ = std::max(negligible_, excused);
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

    vector radii_, changes_;
    double loss_ = 0;
    /// The largest gain that does not count.
    double negligible_ = 0;
    bool stalled_ = false;
    std::minstd_rand dice_;
    int rounds_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail
