// Fixes the sign or phase of an eigenvector or a singular vector, so that every back end gives the same one. The
// vector's anchor is its first entry within 0.1% of the largest modulus, and is made real and positive. Without that
// slack, rounding would choose among entries that are equal by symmetry, as in (1, -1).
#pragma once

#include "matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class V>
class anchor {
    using R = real_of<V>;

public:
    /// Finds the anchor of the column x. The largest entry of x must be near 1, so that squares stay in range.
    REAM_INLINE explicit anchor(matrix<V> x) : position_(0) {
        R peak(0);
        for (index i = 0; i < x.rows; ++i) peak = larger(peak, abs2(x(i, 0)));
        const R least = peak * R(scalar_of<V>(0.999 * 0.999));
        V entry(1);
        for (index i = x.rows - 1; i >= 0; --i) {
            const V candidate = x(i, 0);
            const mask_of<V> large = abs2(candidate) >= least;
            entry = select(large, candidate, entry);
            position_ = select(large, as_lane<V>(i), position_);
        }
        if constexpr (is_complex_lane<V>) {
            modulus_ = sqrt(abs2(entry));
            turn_ = conj(entry) / modulus_;
        } else {
            modulus_ = abs(entry);
            turn_ = copy_sign(V(1), entry);
        }
    }

    [[nodiscard]] REAM_INLINE mask_of<V> is_at(index i) const { return position_ == as_lane<V>(i); }

    /// The factor that makes the anchor real and positive.
    [[nodiscard]] REAM_INLINE V turn() const { return turn_; }

    /// Entry i of the column times `turn()`. The anchor itself comes out exactly real.
    [[nodiscard]] REAM_INLINE V turned(V entry, [[maybe_unused]] index i) const {
        if constexpr (is_complex_lane<V>) {
            return select(is_at(i), V(modulus_), entry * turn_);
        } else {
            return entry * turn_;
        }
    }

    /// Makes `turn` and `turned` also divide by `length`, to normalise the vector.
    REAM_INLINE void divide_by(R length) {
        modulus_ = modulus_ / length;
        turn_ = turn_ / length;
    }

private:
    R position_, modulus_;
    V turn_;
};

}  // namespace ream::inline REAM_TARGET::detail::lanes
