// A P = Q R by Householder reflections: what comes before and after them, for ream's kernel and LAPACK's alike.
#pragma once

#include "../../lanes/householder.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The operands of a QR factorisation. Without Q, q has no columns; without pivoting, `order` has none.
template <class V>
struct qr_operands {
    matrix<V> a, q, r;
    /// Ends as the sign that each column of Q was given, or 0 where its reflector is the identity.
    matrix<V> tau;
    /// Column-major.
    matrix<V> packed;
    matrix<V> order;
    matrix<lanes_like<V, std::int64_t>> permutation;
};

/// Copies A, scaled if it is next to either end of the range, and returns the factor that undoes the scaling.
/// That is NaN for a matrix that is not finite, which is replaced by zeros.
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
    // A reflection needs little headroom, and more would push small entries out of range.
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

/// Settles signs, the permutation and failure, once q and r are written. Returns the status.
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
    // The columns of a large row-major Q would fall on few sets of the cache.
    const bool in_place = m.q.cols == m.packed.cols && m.q.cols > 16;
    multiply_reflectors(m.packed, m.tau, in_place ? m.packed : m.q);
    if (in_place) copy(m.packed, m.q);
    return finish_qr(m, scale, positive);
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
