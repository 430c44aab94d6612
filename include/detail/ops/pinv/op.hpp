// The Moore-Penrose pseudo-inverse.
#pragma once

#include <cmath>
#include <optional>

#include "../matmul/op.hpp"
#include "../svd/rank_op.hpp"
#include "../svd/op.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

/// Results: A⁺, whether it drops singular values that are not negligible, the status.
template <class T>
struct pinv_op : composite_op<T, true> {
    static constexpr const char* name = "pinv";
};

/// Whether a singular value that is more than rounding is dropped, and lies within 1 / √ε of one that is kept.
template <class R, class Space>
[[nodiscard]] value is_truncated(const term<R, Space, false>& s, const term<R, Space, false>& inverses,
                                 double rounding) {
    const auto dropped = reduce<lanes::maximum_fn, R>(where(inverses == 0, s, 0), matrix_axes);
    const auto gain = reduce<lanes::maximum_fn, R>(inverses, matrix_axes);
    return to_value<Space>(dropped > rounding * leading_value(s) &&
                           dropped * gain > std::sqrt(std::numeric_limits<R>::epsilon()));
}

}  // namespace detail

/// V diag(1 / s) Uᴴ over the singular values above rcond s₀. The default is ε max(m, n).
template <matrix_expression A>
auto pinv(const A& a, std::optional<double> rcond = {}) {
    using namespace detail;
    using T = inexact_t<typename A::value_type>;
    using R = real_t<T>;
    using space = space_of<A>;
    const double cut = checked_rcond<T>("pinv", a.shape(), rcond), rounding = default_rcond<T>(a.shape());
    const value input = value_as<T, space>(a);
    const auto factor = unit_factor<T, space>(input);
    const auto [u, s, vh] = decompose_singular("pinv", untracked<T, space>(input) * factor);
    const auto inverses = untracked<R, space>(to_value<space>(where(s > cut * leading_value(s), 1 / s, 0)));
    const value y = to_value<space>(conj_transpose(matmul(u, vh * inverses)) * factor);
    const value truncated = cut > rounding && rows(s.shape()) > 0
                                ? is_truncated(untracked<R, space>(to_value<space>(s)), inverses, rounding)
                                : to_value<space>(full(with_matrix(a.shape(), 1, 1), false));
    return term<T, space, A::tracked, A::static_cols, A::static_rows>(make_composite_node<space, A::tracked>(
        pinv_op<T>{}, {y, truncated, status_value(to_value<space>(s))}, {input}));
}

}  // namespace ream::inline REAM_TARGET
