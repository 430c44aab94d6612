// The node of the LU factorisation in packed form: L below the diagonal, and U on and above it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <tuple>

#include "../with_status/op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

/// `first_zero` gets the `lanes::pivot_status` of each matrix. It reports a zero pivot even if that is no failure,
/// which is the case unless `singular_fails`.
template <class T>
struct lu_factor_op : matrix_op<T, true> {
    static constexpr const char* name = "lu_factor";
    static constexpr bool traces = true;
    enum slot : int { a, lu, pivots, first_zero };
    static constexpr bool may_overwrite = true;
    bool pivoting;
    bool singular_fails;

    [[nodiscard]] auto key() const noexcept { return std::tuple(pivoting, singular_fails); }

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        if (m.data[a] != m.data[lu]) lanes::copy(m[a], m[lu]);
        lanes::lu_in_place(m[lu], pivots_in(m), pivoting);
        return judge(m, lanes::pivot_status(m[lu]));
    }

    template <class V>
    REAM_INLINE static lanes::pivot_column<V> pivots_in(const lanes::frame<V>& m) {
        return m.template as<lanes::lanes_like<V, std::int64_t>>(pivots);
    }

    /// Stores the pivot status `found` in `first_zero`, discards the factors of failed matrices, and returns the
    /// status.
    template <class V>
    REAM_INLINE auto judge(const lanes::frame<V>& m, lanes::real_of<V> found) const {
        lanes::store(m.data[first_zero], lanes::convert<std::int32_t>(found));
        return lanes::discard_failed_factors(m[lu], pivots_in(m), found, singular_fails);
    }
};

/// Kernels hold row numbers in floating-point lanes, and a status in 32 bits, so every row number must be exact in
/// both.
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

}  // namespace ream::inline REAM_TARGET::detail
