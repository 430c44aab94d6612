// The LU factorisation in packed form.
#pragma once

#include <algorithm>

#include "kernel.hpp"
#include "../with_status/op.hpp"

namespace ream {

enum class row_pivoting : std::uint8_t { partial, none };

/// Each pivot is the first entry of largest |Re| + |Im| in its column.
inline constexpr row_pivoting partial_pivoting = row_pivoting::partial;
/// The rows keep their order, and a zero pivot is a failure.
inline constexpr row_pivoting no_pivoting = row_pivoting::none;

template <class Packed, class Pivots>
struct lu_factors {
    /// U, and below its diagonal L.
    Packed lu;
    /// A column of swaps, counted from 0: step i exchanged rows i and pivots[i] >= i.
    Pivots pivots;

    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(lu, pivots); }
};
template <class Packed, class Pivots>
lu_factors(Packed, Pivots) -> lu_factors<Packed, Pivots>;

inline namespace REAM_TARGET {
namespace detail {

/// Outputs: the packed factors, the pivots, and the first zero pivot, which unlike the status need be no failure.
template <class T>
struct lu_factor_op : matrix_op<T, true> {
    static constexpr const char* name = "lu_factor";
    static constexpr bool may_overwrite = true;
    bool pivoting;
    bool singular_fails;

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        if (m.data[0] != m.data[1]) lanes::copy(m[0], m[1]);
        lanes::lu_in_place(m[1], pivots(m), pivoting);
        return judge(m, lanes::pivot_status(m[1]));
    }

    template <class V>
    REAM_INLINE static lanes::pivot_column<V> pivots(const lanes::frame<V>& m) {
        return m.template as<lanes::lanes_like<V, std::int64_t>>(2);
    }

    template <class V>
    REAM_INLINE auto judge(const lanes::frame<V>& m, lanes::real_of<V> found) const {
        lanes::store(m.data[3], lanes::convert<std::int32_t>(found));
        return lanes::discard_failed_factors(m[1], pivots(m), found, singular_fails);
    }
};

/// Kernels count rows in real lanes.
template <class T>
void require_countable_rows(const char* function, const shape& s) {
    constexpr std::int64_t most = sizeof(real_t<T>) == 4 ? 1 << 24 : std::numeric_limits<std::int32_t>::max();
    if (rows(s) > most) fail(function, "this element type allows at most ", most, " rows, but the shape is ", s);
}

template <class Space, bool Tracked, class T>
[[nodiscard]] value make_lu_node(const lu_factor_op<T>& op, const value& a) {
    const shape s = a.shape();
    return make_matrix_node<Space, Tracked>(
        op, {a},
        {result<T>(s), result<std::int64_t>(with_matrix(s, std::min(rows(s), cols(s)), 1)),
         result<std::int32_t>(with_matrix(s, 1, 1))});
}

template <class A>
[[nodiscard]] auto factor_lu(const char* function, const A& a, row_pivoting pivoting) {
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    require_matrices(function, "a", a.shape());
    require_countable_rows<T>(function, a.shape());
    const bool pivoted = pivoting == partial_pivoting;
    const lu_factor_op<T> op{{{function, "cannot be factored without pivoting"}}, pivoted, !pivoted};
    const value lu = make_lu_node<space, A::tracked>(op, value_as<T, space>(a));
    return lu_factors{term<T, space, A::tracked, A::static_rows, A::static_cols>(
                          with_status<T, space, A::tracked>(lu, lu.sibling(2))),
                      term<std::int64_t, space, false, static_min(A::static_rows, A::static_cols), 1>(
                          with_status<std::int64_t, space, false>(lu.sibling(1), lu.sibling(2)))};
}

}  // namespace detail

/// A = P L U, packed, for a of any shape. With pivoting a singular matrix has factors like any other, and only its
/// `status` names the first zero pivot.
template <matrix_expression A>
auto lu_factor(const A& a, row_pivoting pivoting = partial_pivoting) {
    return detail::factor_lu("lu_factor", a, pivoting);
}

}  // namespace REAM_TARGET
}  // namespace ream
