// A P = Q R by Householder reflections. The LAPACK path shares the steps before and after the reflections.
#pragma once

#include "../../lanes/householder.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The operands of a QR factorisation. If Q is not wanted, `q` has no columns. Without pivoting, `order` has none.
template <class V>
struct qr_operands {
    matrix<V> a, q, r;
    /// The factors τ of the reflectors. `finish_qr` replaces each by the sign that its column of Q was given, or by 0
    /// if the reflector is the identity.
    matrix<V> tau;
    /// A column-major workspace: the copy of A that becomes R and the reflectors.
    matrix<V> packed;
    /// A workspace of one row: the original number of each column, held as a floating-point number.
    matrix<V> order;
    matrix<lanes_like<V, std::int64_t>> permutation;
};

/// Copies A to `packed`, scaled if it is near overflow or underflow, and returns the factor that undoes the scaling. A
/// matrix that is not finite is replaced by zeros, and its factor is NaN.
template <class V>
REAM_INLINE real_of<V> begin_qr(const qr_operands<V>& m) {
    using R = real_of<V>;
    const matrix<V> a = m.a, packed = m.packed;
    R total(0);
    if constexpr (plain_real<V>) {
        copy(a, packed);
        for (index j = 0; j < a.cols; ++j) total += sum_of_sizes(column_of(packed, j).transposed());
    } else {
        for (index i = 0; i < a.rows; ++i) {
            R row(0);
            for (index j = 0; j < a.cols; ++j) {
                const V x = a(i, j);
                row += abs1(x);
                packed.set(i, j, x);
            }
            total += row;
        }
    }
    for (index j = 0; j < m.order.cols; ++j) m.order.set(0, j, V(as_lane<V>(j)));
    const auto small = total < R(safe_minimum<V>), large = !(total < R(safe_maximum<V>));
    if (!any(small || large)) return R(1);
    // A reflection needs little headroom, and a larger divisor than 256 would make small entries underflow.
    const R scale = select(small, R(epsilon<V>), select(large, R(256), R(1)));
    const auto finite = all_finite(packed);
    rescale(packed, R(1) / scale);
    fill_lanes(packed, !finite, V(0));
    return select(finite, scale, poison<R>());
}

template <class V>
REAM_INLINE void extract_r(matrix<V> packed, matrix<V> r, real_of<V> scale) {
    for (index i = 0; i < r.rows; ++i) {
        for (index j = 0; j < i && j < r.cols; ++j) r.set(i, j, V(0));
        for (index j = i; j < r.cols; ++j) r.set(i, j, packed(i, j) * scale);
    }
}

/// Once q and r are written, sets their signs, writes the permutation, and makes failed matrices NaN. `scale` comes
/// from `begin_qr`. Returns the status.
template <class V>
REAM_INLINE real_of<V> finish_qr(const qr_operands<V>& m, real_of<V> scale, bool positive) {
    using R = real_of<V>;
    for (index j = 0; j < m.tau.rows; ++j) {
        R flip(1);
        if (positive) {
            flip = copy_sign(R(1), real(m.r(j, j)));
            rescale(column_of(m.r.transposed(), j, j), flip);
            if (m.q.cols > 0) rescale(column_of(m.q, j), flip);
        }
        m.tau.set(j, 0, V(select(m.tau(j, 0) == V(0), R(0), flip)));
    }
    for (index j = 0; j < m.order.cols; ++j) m.permutation.set(j, 0, convert<std::int64_t>(real(m.order(0, j))));
    const auto failed = scale != scale;
    if (!any(failed)) return R(0);
    fill_lanes(m.q, failed, poison<V>());
    fill_lanes(m.r, failed, poison<V>());
    return select(failed, as_lane<V>(status_not_finite), R(0));
}

template <class V>
REAM_INLINE real_of<V> qr(const qr_operands<V>& m, bool positive) {
    const real_of<V> scale = begin_qr(m);
    triangularise(m.packed, m.tau, m.order);
    extract_r(m.packed, m.r, scale);
    // A large Q is formed in `packed`, because the columns of a row-major Q would compete for a few cache sets.
    const bool in_place = m.q.cols == m.packed.cols && m.q.cols > 16;
    multiply_reflectors(m.packed, m.tau, in_place ? m.packed : m.q);
    if (in_place) copy(m.packed, m.q);
    return finish_qr(m, scale, positive);
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
