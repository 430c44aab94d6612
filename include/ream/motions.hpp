// Rotations and rigid motions of space, to and from their vectors. Their derivatives hold at zero and up to half a
// turn.
#pragma once

#include "../detail/ops/motions/op.hpp"
#include "core.hpp"

namespace ream::inline REAM_TARGET {

/// The rotation by |w| about w: the exponential of the matrix of the cross product with w. 3 x 1 to 3 x 3.
template <has_extents<3, 1> W>
[[nodiscard]] auto so3_exp(const W& w) {
    using motions = detail::motions_of<W>;
    return with_extents<3, 3>(motions::rotation(motions::given("so3_exp", "w", w, 3, 1)));
}
REAM_REFUSE("ream::so3_exp: w must be 3 x 1", (matrix_expression W), (!has_extents<W, 3, 1>), void so3_exp(const W&));

/// The w of length at most π with so3_exp(w) = r. A matrix that is not a rotation fails.
template <has_extents<3, 3> R>
[[nodiscard]] auto so3_log(const R& r) {
    using motions = detail::motions_of<R>;
    return with_extents<3, 1>(motions::rotation_vector(motions::given("so3_log", "r", r, 3, 3)));
}
REAM_REFUSE("ream::so3_log: r must be 3 x 3", (matrix_expression R), (!has_extents<R, 3, 3>), void so3_log(const R&));

/// The motion [R t; 0 1] that a twist makes in unit time. The twist is its rotation, then its translation. 6 x 1 to
/// 4 x 4.
template <has_extents<6, 1> Twist>
[[nodiscard]] auto se3_exp(const Twist& twist) {
    using motions = detail::motions_of<Twist>;
    return with_extents<4, 4>(motions::motion(motions::given("se3_exp", "the twist", twist, 6, 1)));
}
REAM_REFUSE("ream::se3_exp: the twist must be 6 x 1", (matrix_expression Twist), (!has_extents<Twist, 6, 1>),
            void se3_exp(const Twist&));

/// The twist, with a rotation of at most π, whose se3_exp is m. A matrix that is not a rigid motion fails.
template <has_extents<4, 4> M>
[[nodiscard]] auto se3_log(const M& m) {
    using motions = detail::motions_of<M>;
    return with_extents<6, 1>(motions::twist(motions::given("se3_log", "m", m, 4, 4)));
}
REAM_REFUSE("ream::se3_log: m must be 4 x 4", (matrix_expression M), (!has_extents<M, 4, 4>), void se3_log(const M&));

}  // namespace ream::inline REAM_TARGET
