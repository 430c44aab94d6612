// The line search of L-BFGS, which finds the length of one step. The length meets the weak Wolfe conditions, or where
// rounding hides the decrease, the approximate ones of Hager and Zhang (2005). The first guess may be wrong by hundreds
// of orders of magnitude.
#pragma once

#include <cmath>
#include <limits>

#include "../simd/real.hpp"

namespace ream::inline REAM_TARGET::detail {

class line_search {
public:
    enum class verdict { again, accept, fail };

    line_search() = default;
    /// `slope` is the derivative at length 0. Changes of the loss up to `noise` mean nothing. A loss whose terms cancel
    /// is noisier than its size suggests, so a rise of up to `most_noise` that contradicts the slopes is taken for
    /// noise too.
    REAM_PORTABLE line_search(double slope, double noise, double most_noise)
        : slope_(slope), noise_(noise), most_noise_(most_noise) {}

    [[nodiscard]] REAM_PORTABLE double length() const noexcept { return length_; }

    /// Takes the change of the loss, and the slope, at `length()`. Either is NaN or infinite where the loss failed.
    REAM_PORTABLE verdict tell(double change, double slope) {
        const bool finite = lanes::is_finite(change) && lanes::is_finite(slope);
        // The relative change of the slope.
        const double bend = std::abs(slope / slope_ - 1);
        if (finite && bend <= 0.1 && change > noise_ && change <= most_noise_) {
            noise_ = 4 * change;
            longest_ = unbounded;
        }
        const bool hidden = std::abs(change) <= noise_;
        const bool lower = finite && (hidden ? slope <= -0.8 * slope_ : change <= 1e-4 * length_ * slope_);
        const bool last = ++trials_ >= most_trials;
        // Next to a wall, beyond which the loss is not finite, the slope may never flatten. A decrease is enough there.
        const bool at_wall = walled_ && longest_ <= 16 * length_;
        if (lower && (slope >= 0.9 * slope_ || at_wall || last)) return verdict::accept;
        if (last) return verdict::fail;

        (lower ? shortest_ : longest_) = length_;
        if (!lower) walled_ = !finite;
        if (longest_ == unbounded) {
            // No trial has been too long yet. A much longer step may leave the basin, so it needs a slope that has
            // hardly changed. Where the slope steepens, as below the rim of a basin, the step only doubles, which
            // cannot cross the basin.
            length_ *= bend < 1e-3 ? lanes::smaller(0.5 / bend, reach_) : slope < slope_ ? 2 : 4;
        } else if (shortest_ == 0) {
            // The minimum of the parabola that fits both slopes, or else the first slope and the change of the loss.
            const double promised = -slope_ * length_;
            const double guess = !finite ? 0 : hidden ? 1 / bend : promised / (2 * (change + promised));
            length_ *= guess > 1 / reach_ ? lanes::smaller(guess, 0.5) : 1 / reach_;
        } else {
            // Once the bracket has closed, as it does on a kink, one more trial settles the search.
            if (longest_ - shortest_ <= (hidden ? 1e-3 : 1e-9) * longest_) trials_ = most_trials;
            length_ =
                longest_ > 4 * shortest_ ? std::sqrt(shortest_) * std::sqrt(longest_) : (shortest_ + longest_) / 2;
        }
        if (trials_ > 1) reach_ = lanes::smaller(reach_ * reach_, 1e16);
        return verdict::again;
    }

private:
    static constexpr int most_trials = 50;
    static constexpr double unbounded = std::numeric_limits<double>::infinity();

    double slope_ = 0, noise_ = 0, most_noise_ = 0;
    /// The step's length, the bracket around a good length, and the most by which one trial may scale the length.
    double length_ = 1, shortest_ = 0, longest_ = unbounded, reach_ = 10;
    int trials_ = 0;
    /// The loss was not finite at `longest_`.
    bool walled_ = false;
};

}  // namespace ream::inline REAM_TARGET::detail
