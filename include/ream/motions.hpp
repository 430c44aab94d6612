// Rotations and rigid motions in three dimensions, to and from their vectors. The mathematics is in
// docs/reference/motions.md.
// The elements must be real, and integers are converted to `double`. Any other shape than the one stated throws
// `shape_error`, or does not compile if its extents are static.
#pragma once

#include "../detail/ops/motions/op.hpp"
#include "core.hpp"

namespace ream::inline REAM_TARGET {

/// The matrix of the rotation by the angle ‖w‖, in radians, about the axis w.
/// @param w Rotation vectors, of shape (…, 3, 1).
/// @return An expression of shape (…, 3, 3).
template <has_extents<3, 1> W>
[[nodiscard]] auto so3_exp(const W& w) {
    using motions = detail::motions_of<W>;
    return with_extents<3, 3>(motions::rotation(motions::given("so3_exp", "w", w, 3, 1)));
}
REAM_REFUSE("ream::so3_exp: w must be 3 x 1", (matrix_expression W), (!has_extents<W, 3, 1>), void so3_exp(const W&));

/// The rotation vector of a rotation matrix: the w of length at most π with `so3_exp(w) = r`.
/// @param r Rotations, of shape (…, 3, 3). A matrix fails with status −5 if it is further than about 0.005 from a
/// rotation, as a reflection is, or holds NaN.
/// @return An expression of shape (…, 3, 1).
template <has_extents<3, 3> R>
[[nodiscard]] auto so3_log(const R& r) {
    using motions = detail::motions_of<R>;
    return with_extents<3, 1>(motions::rotation_vector(motions::given("so3_log", "r", r, 3, 3)));
}
REAM_REFUSE("ream::so3_log: r must be 3 x 3", (matrix_expression R), (!has_extents<R, 3, 3>), void so3_log(const R&));

/// The rigid motion `[R t; 0 1]` that a twist makes in unit time.
/// @param twist Of shape (…, 6, 1): the rotation vector w, and below it the linear velocity v.
/// @return An expression of shape (…, 4, 4).
template <has_extents<6, 1> Twist>
[[nodiscard]] auto se3_exp(const Twist& twist) {
    using motions = detail::motions_of<Twist>;
    return with_extents<4, 4>(motions::motion(motions::given("se3_exp", "the twist", twist, 6, 1)));
}
REAM_REFUSE("ream::se3_exp: the twist must be 6 x 1", (matrix_expression Twist), (!has_extents<Twist, 6, 1>),
            void se3_exp(const Twist&));

/// The twist of a rigid motion: the one with a rotation of at most π whose `se3_exp` is `m`.
/// @param m Motions `[R t; 0 1]`, of shape (…, 4, 4). A matrix fails with status −5 if it is further than about 0.005
/// from one, or R holds NaN. NaN in t is no failure, and only propagates.
/// @return An expression of shape (…, 6, 1), with the rotation vector first.
template <has_extents<4, 4> M>
[[nodiscard]] auto se3_log(const M& m) {
    using motions = detail::motions_of<M>;
    return with_extents<6, 1>(motions::twist(motions::given("se3_log", "m", m, 4, 4)));
}
REAM_REFUSE("ream::se3_log: m must be 4 x 4", (matrix_expression M), (!has_extents<M, 4, 4>), void se3_log(const M&));

}  // namespace ream::inline REAM_TARGET
