// Measures the Newton step of a loss by conjugate gradients, with differences of gradients for products by the Hessian.
// It finds the way along a narrow valley, where no parameter can lower the loss alone.
#pragma once

#include <cstdint>
#include <utility>

#include "vectors.hpp"

namespace ream::inline REAM_TARGET::detail {

class newton_probe {
public:
    using vector = vectors::vector;

    struct limits {
        /// A fall of the loss by `noise` means nothing, nor does a gradient that is `resolution` of its changes.
        double noise, resolution;
        std::int64_t directions;
    };

    newton_probe() = default;
    /// Nudges of `radii` changed the gradient by `changes`.
    newton_probe(vector gradient, vector radii, vector changes, const limits& l)
        : residual_(std::move(gradient)),
          radii_(std::move(radii)),
          changes_(std::move(changes)),
          newton_(radii_.size()),
          energy_(vectors::dot(radii_, changes_)),
          limits_(l) {
        // Nudges that cost far more than the noise suggest a steep wall, beside which a slight slope may matter.
        if (energy_ > l.noise) limits_.resolution *= std::sqrt(l.noise / energy_);
        next_direction();
    }

    [[nodiscard]] bool finished() const noexcept { return nudge_.empty(); }
    [[nodiscard]] bool gave_up() const noexcept { return nudges_ > most_nudges; }
    /// To the point at which the loss is wanted next.
    [[nodiscard]] const vector& nudge() const noexcept { return nudge_; }
    [[nodiscard]] const vector& step() const noexcept { return step_; }
    /// The fall of the loss that `step()` promises.
    [[nodiscard]] double gain() const noexcept { return gain_; }

    /// The rounded nudge `s` changed the gradient by `y`, and the loss by `surprise` more than the slopes explain.
    void tell(vector s, vector y, double surprise) {
        using vectors::add_to, vectors::dot;
        // What rounding took from this nudge is put back into the next.
        vector lost = vectors::difference(nudge_, s);
        conjugate(lost);
        // Any trace of a steep direction would hide a flat one.
        for (const direction& old : directions_) {
            const double share = dot(old.s, y) / old.curvature;
            add_to(s, -share, old.s);
            add_to(y, -share, old.y);
        }
        const double fall = -dot(residual_, s), size = std::abs(fall), curvature = dot(s, y);
        const bool turned = curvature > 0 && 2 * curvature >= size;
        if (!std::isfinite(surprise) || ++nudges_ > most_nudges) return nudge_.clear();
        if (!turned && size > limits_.noise) {
            // Where the loss is truly flat, the slope is only rounding, and the loss does not follow it.
            if (std::abs(surprise) > size / 2) return nudge_.clear();
            // This much is certain, even if the valley bends further on.
            if (fall > 0) offer(s, 1, fall);
        }

        // A nudge must be long enough to turn the slope, and to stand out from rounding as the first nudges did.
        nudge_ = s;
        add_to(nudge_, 1, lost);
        double reach = 0;
        for (std::size_t i = 0; i < s.size(); ++i) reach += std::abs(nudge_[i]) * changes_[i];
        double growth = std::min({energy_ / reach, std::sqrt(energy_ / std::abs(curvature)), 1e4});
        if (!turned) {
            const double wanted = curvature > 0 ? 4 * size / curvature : 16;
            growth = std::max(growth, std::min(wanted, std::clamp(4 * limits_.noise / size, 4.0, 256.0)));
        }
        if (reach > 0 && growth > (turned ? 30 : 1)) return vectors::divide(nudge_, std::copysign(1 / growth, fall));
        if (!turned) return nudge_.clear();

        const double length = fall / curvature;
        offer(s, length, length * fall);
        add_to(newton_, length, s);
        add_to(residual_, length, y);
        newton_fall_ += length * fall;
        directions_.push_back({std::move(s), std::move(y), curvature});
        if (directions_.size() > std::max<std::size_t>(10, most_entries / radii_.size()))
            directions_.erase(directions_.begin());
        next_direction();
    }

private:
    /// Old directions are dropped once they hold this many entries, as conjugate gradients can do without them.
    static constexpr std::size_t most_entries = 1 << 18;
    static constexpr int most_nudges = 100;

    struct direction {
        vector s, y;
        double curvature;
    };

    /// Keeps the Newton step so far plus `length` times `s`, if that promises the most. `fall` is to first order.
    void offer(const vector& s, double length, double fall) {
        if (newton_fall_ + fall <= 2 * gain_) return;
        gain_ = (newton_fall_ + fall) / 2;
        step_ = newton_;
        vectors::add_to(step_, length, s);
    }

    void conjugate(vector& s) const {
        for (const direction& old : directions_) vectors::add_to(s, -vectors::dot(old.y, s) / old.curvature, old.s);
    }

    /// Down what is left of the gradient, conjugate to the earlier directions, and within the radii.
    void next_direction() {
        using vectors::tabulate;
        const std::size_t n = radii_.size();
        nudges_ = 0;
        const bool solved = std::equal(residual_.begin(), residual_.end(), changes_.begin(),
                                       [&](double r, double c) { return std::abs(r) <= limits_.resolution * c; });
        if (solved || directions_.size() == n || limits_.directions-- == 0) return nudge_.clear();
        nudge_ =
            tabulate(n, [&](std::size_t i) { return changes_[i] > 0 ? -residual_[i] / changes_[i] * radii_[i] : 0; });
        conjugate(nudge_);
        const double size =
            vectors::largest_magnitude(tabulate(n, [&](std::size_t i) { return nudge_[i] / radii_[i]; }));
        vectors::divide(nudge_, size);
        if (!std::isnormal(size)) nudge_.clear();
    }

    vector residual_, radii_, changes_, newton_, step_, nudge_;
    std::vector<direction> directions_;
    double energy_ = 0, newton_fall_ = 0, gain_ = 0;
    limits limits_{};
    /// In the current direction.
    int nudges_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail
