// The last check of L-BFGS before it ends. It looks for a way off a plateau or a maximum, where the slope is negligible
// but grows steeper downhill.
#pragma once

#include <utility>

#include "vectors.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Nudges the parameters downhill, and drops from the direction those whose slope does not grow steeper. The rest move
/// further until the loss falls.
template <class Vector>
class lbfgs_escape {
public:
    using vector = Vector;
    using index = vectors::index;
    enum class verdict { again, found, none };

    lbfgs_escape() = default;
    /// The first nudge moves each parameter by its entry of `radii`. A change of the loss up to `noise` means nothing.
    REAM_PORTABLE lbfgs_escape(vector radii, const vector& gradient, double noise)
        : direction_(std::move(radii)), noise_(noise) {
        for (index i = 0; i < direction_.size(); ++i)
            direction_[i] = gradient[i] == 0 ? 0 : std::copysign(direction_[i], -gradient[i]);
    }

    [[nodiscard]] REAM_PORTABLE const vector& direction() const noexcept { return direction_; }
    [[nodiscard]] REAM_PORTABLE double length() const noexcept { return length_; }

    /// Takes the change of the loss, and the gradient, at `length()`. The change is infinite where the loss failed.
    REAM_PORTABLE verdict tell(double change, const vector& gradient, const vector& nudged_gradient) {
        const vector bend = vectors::difference(nudged_gradient, gradient);
        if (shortest_ == 0 && drop_unless_steeper(bend))
            return vectors::largest_magnitude(direction_) > 0 ? verdict::again : verdict::none;
        const bool steeper = change <= noise_ && vectors::dot(bend, direction_) < 0;
        if (steeper && change < -noise_) return verdict::found;
        (steeper ? shortest_ : longest_) = length_;
        length_ = lanes::smaller(4 * shortest_, (shortest_ + longest_) / 2);
        return vectors::is_normal(length_) && longest_ > 1.001 * shortest_ ? verdict::again : verdict::none;
    }

private:
    /// Returns whether any parameter was dropped. If so the nudge is repeated, since the slopes of the others may have
    /// grown steeper only because that parameter moved.
    REAM_PORTABLE bool drop_unless_steeper(const vector& bend) {
        return vectors::any_of(bend, [&](index i) {
            if (direction_[i] == 0 || (direction_[i] > 0 ? bend[i] < 0 : bend[i] > 0)) return false;
            direction_[i] = 0;
            return true;
        });
    }

    vector direction_;
    double noise_ = 0;
    /// The slope is known to have grown steeper at the length `shortest_`, and no longer to do so at `longest_`.
    double length_ = 1, shortest_ = 0, longest_ = lanes::infinity<double>;
};

}  // namespace ream::inline REAM_TARGET::detail
