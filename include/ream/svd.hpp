// The singular value decomposition, and the pseudo-inverse, rank and condition number that come from it.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <tuple>

#include "../detail/ops/pinv/adjoint.hpp"
#include "../detail/ops/svd/cond_adjoint.hpp"
#include "../detail/ops/truncation/adjoint.hpp"
#include "norms.hpp"

namespace ream {

/// a = u diag(s) vh, where s is a column.
template <class U, class S, class Vh>
struct svd_result {
    U u;
    S s;
    Vh vh;

    [[nodiscard]] REAM_PER_TARGET auto members() const noexcept { return std::tie(u, s, vh); }
};

inline namespace REAM_TARGET {

/// A = U diag(s) Vᴴ, with s descending. In each row of Vᴴ, the first entry within 0.1% of the largest modulus is
/// real and positive.
template <matrix_expression A>
auto svd(const A& a, factor_mode mode = reduced, on_tie tie = on_tie::fail) {
    const auto f = detail::decompose_singular("svd", a, mode, tie);
    return svd_result<decltype(f.u), decltype(f.s), decltype(f.vh)>{f.u, f.s, f.vh};
}

/// The reduced decomposition, with a choice of what its gradient does at equal singular values.
template <matrix_expression A>
auto svd(const A& a, on_tie tie) {
    return svd(a, reduced, tie);
}

/// The singular values, descending. Vectors are computed only if a gradient asks for them.
template <matrix_expression A>
auto svdvals(const A& a) {
    return detail::singular_values("svdvals", a);
}

/// V diag(1 / s) Uᴴ over the singular values above rcond s₀. The default is ε max(m, n).
template <matrix_expression A>
auto pinv(const A& a, std::optional<double> rcond = {}) {
    using namespace detail;
    using T = inexact_t<typename A::value_type>;
    using R = real_t<T>;
    using space = space_of<A>;
    const double cut = checked_rcond<T>("pinv", a.shape(), rcond), rounding = default_rcond<T>(a.shape());
    value input = value_as<T, space>(a);
    const auto factor = unit_factor<T, space>(input);
    const auto [u, s, vh] = decompose_singular("pinv", untracked<T, space>(input) * factor);
    const auto inverses = untracked<R, space>(to_value<space>(where(s > cut * leading_value(s), 1 / s, 0)));
    const value y = to_value<space>(conj_transpose(matmul(u, vh * inverses)) * factor);
    if constexpr (A::tracked) {
        if (may_truncate<T>(a.shape(), rcond)) {
            const value rank = to_value<space>(sum(where(inverses != 0, R(1), R(0))));
            const value least = make_matrix_node<space, false>(least_kept_op<R>{{}, static_cast<R>(rounding)},
                                                               {to_value<space>(s), rank}, {rank.type()});
            const truncation<T, space> dropped{
                {{}, "pinv", false}, input, input, value_as<T, space>(1), to_value<space>(u), to_value<space>(s),
                to_value<space>(vh), least};
            input = dropped.kept();
        }
    }
    return term<T, space, A::tracked, A::static_cols, A::static_rows>(
        make_composite_node<space, A::tracked>(pinv_op<T>{}, {y, status_value(to_value<space>(s))}, {input}));
}

/// How many singular values exceed rcond s₀, 1 x 1 per matrix. The default is ε max(m, n). A failed matrix has -1.
template <matrix_expression A>
auto matrix_rank(const A& a, std::optional<double> rcond = {}) {
    using namespace detail;
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    const double cut = checked_rcond<T>("matrix_rank", a.shape(), rcond);
    const value input = value_as<T, space>(a);
    const auto s = singular_values("matrix_rank", untracked<T, space>(input) * unit_factor<T, space>(input));
    const value rank = to_value<space>(where(status(s) == 0, sum(s > cut * leading_value(s)), -1));
    return term<std::int64_t, space, A::tracked, 1, 1>(
        make_composite_node<space, false>(matrix_rank_op{}, {rank, status_value(to_value<space>(s))}, {}));
}

/// The largest singular value over the smallest, 1 x 1 per matrix; infinity if the smallest is zero.
template <matrix_expression A>
auto cond(const A& a) {
    using namespace detail;
    using T = inexact_t<typename A::value_type>;
    using R = real_t<T>;
    using space = space_of<A>;
    require_matrices("cond", "a", a.shape());
    if (rows(a.shape()) == 0 || cols(a.shape()) == 0) {
        fail("cond", "a must have a row and a column, but has shape ", a.shape());
    }
    const value input = value_as<T, space>(a);
    const auto s = singular_values("cond", term<T, space, A::tracked>(input) * unit_factor<T, space>(input));
    const value largest = to_value<space>(max(s)), smallest = to_value<space>(min(s));
    const auto top = untracked<R, space>(largest), bottom = untracked<R, space>(smallest);
    const value ratio = to_value<space>(where(bottom == 0, std::numeric_limits<R>::infinity(), top / bottom));
    return term<R, space, A::tracked, 1, 1>(make_composite_node<space, A::tracked>(
        cond_op<R>{}, {ratio, status_value(to_value<space>(s))}, {largest, smallest}));
}

}  // namespace REAM_TARGET
}  // namespace ream
