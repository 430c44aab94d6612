// Helpers for the functions that compare singular values with the largest one, such as `matrix_rank` and `pinv`.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>

#include "../../../ream/core/views.hpp"
#include "../matrix_op.hpp"
#include "../reduce/op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A singular value that is at most this fraction of the largest is only rounding error.
template <class T>
[[nodiscard]] double default_rcond(const shape& s) noexcept {
    return std::numeric_limits<real_t<T>>::epsilon() * static_cast<double>(std::max(rows(s), cols(s)));
}

template <class T>
[[nodiscard]] double checked_rcond(const char* function, const shape& s, std::optional<double> rcond) {
    require_matrices(function, "a", s);
    if (rcond && (*rcond < 0 || *rcond != *rcond)) fail(function, "rcond must be a number that is not negative");
    return rcond.value_or(default_rcond<T>(s));
}

/// The power of two that brings the largest entry of each matrix near 1, so that its singular values cannot overflow.
/// The factor has no gradient.
template <class T, class Space>
[[nodiscard]] term<real_t<T>, Space, false> unit_factor(const value& a) {
    using R = real_t<T>;
    const auto peak = reduce<lanes::maximum_fn, R>(abs(untracked<T, Space>(a)), matrix_axes);
    return untracked<R, Space>(make_constant(to_value<Space>(1 / fuse<lanes::scale_fn>(peak))));
}

/// The largest singular value, which is the first of s. The result is empty if s is.
template <class S>
[[nodiscard]] auto leading_value(const S& s) {
    return block(s, 0, 0, std::min<std::int64_t>(rows(s.shape()), 1), 1);
}

struct matrix_rank_op : composite_op<std::int64_t, true> {
    static constexpr const char* name = "matrix_rank";
};

}  // namespace ream::inline REAM_TARGET::detail
