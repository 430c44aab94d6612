// The default convergence test of L-BFGS: is the gradient negligible? No gradient is small in itself, so each entry is
// compared with how much it changes when the parameters are nudged. That makes the test independent of all units.
#pragma once

#include <cmath>
#include <cstdint>
#include <utility>

#include "../base/generic_number.hpp"
#include "../lanes/matrix.hpp"
#include "vectors.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A parameter passes if its slope changes by its own size within some radius, and following the slope that far would
/// gain next to nothing. The radius starts as a small share of the parameter. It first shrinks until the gradient is
/// linear within it, because the parameter may have a large offset. Then it grows while the gain stays negligible,
/// because a parameter near 0 says nothing of its own scale.
template <class Vector>
class minimum_test {
public:
    using vector = Vector;
    using index = vectors::index;
    enum class verdict { again, pass, fail };

    struct evidence {
        /// No step lowers the loss.
        bool stalled;
        /// A gain that is negligible beside the fall of the loss so far.
        double small_gain;
    };

    minimum_test() = default;
    /// `spacings` are the rounding errors of the parameters, and must be positive. `loss` is the magnitude of the loss.
    REAM_PORTABLE minimum_test(vector spacings, double loss, double epsilon, evidence e)
        : spacings_(std::move(spacings)),
          radii_(spacings_),
          changes_(radii_.zeros()),
          loss_(loss),
          negligible_(0.1 * epsilon * loss),
          evidence_(e) {
        vectors::divide(radii_, std::sqrt(epsilon) / 16);
    }

    /// The offset of the point at which the gradient is wanted next. The signs vary, so that the effects of several
    /// parameters do not cancel every time. They follow a fixed sequence, so that every rank of MPI visits the same
    /// points.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE vector nudge() {
        if (rounds_ == 0) drawn_ = 0;
        const index first = drawn_;
        drawn_ += radii_.whole_size();
        return vectors::tabulate(radii_, [&](index i) {
            return radii_[i] * generic_fraction(static_cast<std::uint64_t>(first + radii_.position(i)));
        });
    }

    [[nodiscard]] REAM_PORTABLE const vector& radii() const noexcept { return radii_; }
    /// The largest change that the nudges have made to each entry of the gradient.
    [[nodiscard]] REAM_PORTABLE const vector& changes() const noexcept { return changes_; }

    [[nodiscard]] REAM_PORTABLE bool covers(const vector& step) const {
        return step.empty() || !vectors::any_of(step, [&](index i) { return !(std::abs(step[i]) <= radii_[i]); });
    }

    /// `move` is the nudge after rounding.
    [[gnu::noinline]] REAM_PORTABLE verdict tell(const vector& move, const vector& gradient,
                                                 const vector& nudged_gradient) {
        const vector change = vectors::difference(nudged_gradient, gradient);
        if (rounds_ == 0 && shrink(vectors::dot(move, change))) return verdict::again;
        ++rounds_;
        for (index i = 0; i < radii_.size(); ++i) {
            changes_[i] = lanes::larger(changes_[i], std::abs(change[i]));
            // The rounding of the parameters can outweigh that of the loss, so a gain far below the nudge's effect is
            // negligible too, if the loss is near 0 or cannot fall. A gradient that is not linear could make any gain
            // pass so, and then the gain must also be below `small_gain`.
            const double excused = lanes::larger(0.01 * radii_[i], 4 * spacings_[i]) * changes_[i];
            if (rounds_ <= first_rounds && (evidence_.stalled || loss_ <= excused))
                negligible_ =
                    lanes::larger(negligible_, linear_ ? excused : lanes::smaller(excused, evidence_.small_gain));
        }
        negligible_ = radii_.largest(negligible_);
        const bool gains =
            vectors::any_of(radii_, [&](index i) { return std::abs(gradient[i]) * radii_[i] > negligible_; });
        const bool all_turn = !vectors::any_of(radii_, [&](index i) {
            const double slope = std::abs(gradient[i]);
            if (slope <= changes_[i]) return false;
            if (rounds_ >= first_rounds) radii_[i] *= 4 * slope / lanes::larger(changes_[i], slope / 256);
            return true;
        });
        if (all_turn && !gains) return verdict::pass;
        return (gains && rounds_ >= first_rounds) || rounds_ >= most_rounds ? verdict::fail : verdict::again;
    }

private:
    /// The radii do not grow during the first rounds.
    static constexpr int first_rounds = 3, most_rounds = 30;

    /// Quarters the radii and returns true, unless the gradient is linear within them or the nudges are lost in
    /// rounding. For a linear gradient, a quarter of the nudge gives a sixteenth of `curvature`, which is sᵀ y.
    REAM_PORTABLE bool shrink(double curvature) {
        if (vectors::any_of(radii_, [&](index i) { return radii_.position(i) == 0 && radii_[i] <= 8 * spacings_[i]; }))
            return false;
        linear_ = std::abs(16 * curvature - last_curvature_) <= 0.25 * std::abs(last_curvature_) + 16 * negligible_;
        if (linear_) return false;
        last_curvature_ = curvature;
        vectors::divide(radii_, 4);
        return true;
    }

    vector spacings_, radii_, changes_;
    double loss_ = 0, last_curvature_ = lanes::poison<double>();
    /// The largest gain that does not count.
    double negligible_ = 0;
    evidence evidence_{};
    index drawn_ = 0;
    int rounds_ = 0;
    bool linear_ = false;
};

}  // namespace ream::inline REAM_TARGET::detail
