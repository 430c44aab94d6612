// A convergence check of L-BFGS. It estimates the Newton step by conjugate gradients, with differences of gradients in
// place of products with the Hessian. So it finds the way along a narrow valley, where no parameter can lower the loss
// alone.
#pragma once

#include <cstdint>
#include <utility>

#include "vectors.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class Vector>
class newton_probe {
public:
    using vector = Vector;
    using index = vectors::index;

    struct limits {
        /// A fall of the loss up to `noise` means nothing. Nor does an entry of the gradient that is below `resolution`
        /// times the change that nudges make to it.
        double noise, resolution;
        std::int64_t directions;
    };

    newton_probe() = default;
    /// `radii` and `changes` come from the `minimum_test`: nudges of `radii` changed the gradient by `changes`.
    REAM_PORTABLE newton_probe(vector gradient, vector radii, vector changes, const limits& l)
        : residual_(std::move(gradient)),
          radii_(std::move(radii)),
          changes_(std::move(changes)),
          newton_(radii_.zeros()),
          energy_(vectors::dot(radii_, changes_)),
          limits_(l) {
        // If the nudges raise the loss far above its noise, they suggest a steep wall, beside which a slight slope may
        // matter.
        if (energy_ > l.noise) limits_.resolution *= std::sqrt(l.noise / energy_);
        next_direction();
    }

    [[nodiscard]] REAM_PORTABLE bool finished() const noexcept { return nudge_.empty(); }
    [[nodiscard]] REAM_PORTABLE bool gave_up() const noexcept { return nudges_ > most_nudges; }
    /// The offset of the point at which the loss is wanted next.
    [[nodiscard]] REAM_PORTABLE const vector& nudge() const noexcept { return nudge_; }
    [[nodiscard]] REAM_PORTABLE const vector& step() const noexcept { return step_; }
    /// The fall of the loss that `step()` promises.
    [[nodiscard]] REAM_PORTABLE double gain() const noexcept { return gain_; }

    /// The rounded nudge `s` changed the gradient by `y`, and the loss by `surprise` more than the slopes explain.
    [[gnu::noinline]] REAM_PORTABLE void tell(vector s, vector y, double surprise) {
        using vectors::add_to, vectors::dot;
        // The part of this nudge that was lost to rounding is added to the next.
        vector lost = vectors::difference(nudge_, s);
        conjugate(lost);
        // Removes the earlier directions, because any trace of a steep direction would hide a flat one.
        for (index k = 0; k < directions_.size(); ++k) {
            const direction& old = directions_[k];
            const double share = dot(old.s, y) / old.curvature;
            add_to(s, -share, old.s);
            add_to(y, -share, old.y);
        }
        const double fall = -dot(residual_, s), size = std::abs(fall), curvature = dot(s, y);
        const bool turned = curvature > 0 && 2 * curvature >= size;
        if (!lanes::is_finite(surprise) || ++nudges_ > most_nudges) return nudge_.clear();
        if (!turned && size > limits_.noise) {
            // Where the loss is truly flat, the slope is only rounding, and the loss does not follow it.
            if (std::abs(surprise) > size / 2) return nudge_.clear();
            // This gain is certain, even if the valley bends further on.
            if (fall > 0) offer(s, 1, fall);
        }

        // A nudge must be long enough to reverse the slope, and to stand out from rounding as the first nudges did.
        nudge_ = s;
        add_to(nudge_, 1, lost);
        const double reach = vectors::sum_over(s, [&](index i) { return std::abs(nudge_[i]) * changes_[i]; });
        double growth = lanes::smaller(lanes::smaller(energy_ / reach, std::sqrt(energy_ / std::abs(curvature))), 1e4);
        if (!turned) {
            const double wanted = curvature > 0 ? 4 * size / curvature : 16;
            growth = lanes::larger(
                growth, lanes::smaller(wanted, lanes::smaller(lanes::larger(4 * limits_.noise / size, 4.0), 256.0)));
        }
        if (reach > 0 && growth > (turned ? 30 : 1)) return vectors::divide(nudge_, std::copysign(1 / growth, fall));
        if (!turned) return nudge_.clear();

        const double length = fall / curvature;
        offer(s, length, length * fall);
        add_to(newton_, length, s);
        add_to(residual_, length, y);
        newton_fall_ += length * fall;
        directions_.push_back({std::move(s), std::move(y), curvature});
        if (directions_.size() > most_directions(radii_.whole_size())) directions_.drop_first();
        next_direction();
    }

    /// How many directions are kept for n parameters. Old ones are dropped to bound the memory, as conjugate gradients
    /// can do without them.
    [[nodiscard]] REAM_INLINE static index most_directions(index n) {
        return lanes::larger(index{10}, (1 << 18) / lanes::larger(n, index{1}));
    }

private:
    static constexpr int most_nudges = 100;

    using direction = vectors::secant<vector>;

    /// Sets `step_` to the Newton step so far plus `length` times `s`, if that promises the most gain yet. `fall` is
    /// the first-order fall of the loss along the added part.
    [[gnu::noinline]] REAM_PORTABLE void offer(const vector& s, double length, double fall) {
        if (newton_fall_ + fall <= 2 * gain_) return;
        gain_ = (newton_fall_ + fall) / 2;
        step_ = newton_;
        vectors::add_to(step_, length, s);
    }

    [[gnu::noinline]] REAM_PORTABLE void conjugate(vector& s) const {
        for (index k = 0; k < directions_.size(); ++k) {
            const direction& old = directions_[k];
            vectors::add_to(s, -vectors::dot(old.y, s) / old.curvature, old.s);
        }
    }

    /// Starts a direction down the remaining gradient, conjugate to the earlier directions and within the radii. Clears
    /// the nudge if there is none to take.
    [[gnu::noinline]] REAM_PORTABLE void next_direction() {
        using vectors::tabulate;
        const index n = radii_.whole_size();
        nudges_ = 0;
        const bool solved = !vectors::any_of(
            residual_, [&](index i) { return !(std::abs(residual_[i]) <= limits_.resolution * changes_[i]); });
        if (solved || directions_.size() == n || limits_.directions-- == 0) return nudge_.clear();
        nudge_ =
            tabulate(radii_, [&](index i) { return changes_[i] > 0 ? -residual_[i] / changes_[i] * radii_[i] : 0; });
        conjugate(nudge_);
        const double size =
            vectors::largest_magnitude(tabulate(radii_, [&](index i) { return nudge_[i] / radii_[i]; }));
        vectors::divide(nudge_, size);
        if (!vectors::is_normal(size)) nudge_.clear();
    }

    vector residual_, radii_, changes_, newton_, step_, nudge_;
    typename vector::secants directions_{vectors::purpose::probe};
    double energy_ = 0, newton_fall_ = 0, gain_ = 0;
    limits limits_{};
    /// The nudges made so far in the current direction.
    int nudges_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail
