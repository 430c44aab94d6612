// The numerical rank.
#pragma once

#include <cstdint>
#include <optional>

#include "svd/rank_op.hpp"
#include "svd/values_op.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

struct matrix_rank_op : composite_op<std::int64_t, true> {
    static constexpr const char* name = "matrix_rank";
};

}  // namespace detail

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

}  // namespace ream::inline REAM_TARGET
