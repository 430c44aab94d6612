// The condition number in the 2-norm.
#pragma once

#include <limits>

#include "svd/rank_op.hpp"
#include "svd/values_op.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

/// Arguments: the largest and the smallest singular value.
template <class R>
struct cond_op : composite_op<R, true> {
    static constexpr const char* name = "cond";
};

}  // namespace detail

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

}  // namespace ream::inline REAM_TARGET
