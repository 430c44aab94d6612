// From the QR factors of a tall G to G = Q T Zᴴ with its rank revealed. T is upper triangular and invertible; Q and Z
// have orthonormal columns up to the rank, and zeros after it. G is a multiple of A, or of Aᴴ if A is wide.
#pragma once

#include "../lanes/householder.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class V>
struct rank_operands {
    matrix<V> g, r, norms, q, t, z;
    /// Workspaces: k x k and as large as G, both column-major, and k x 1.
    matrix<V> square, tall, values;
    /// Whether G is Aᴴ, so that `norms` belongs to its rows.
    bool wide;

    /// The operands of one lane.
    [[nodiscard]] REAM_INLINE auto item(int l) const {
        using S = lane<typename lane_traits<V>::element, 1>;
        const auto pick = [l](const matrix<V>& x) {
            return matrix<S>{x.data + l * index{sizeof(S)}, x.rows, x.cols, x.row_stride, x.col_stride};
        };
        return rank_operands<S>{pick(g), pick(r),      pick(norms), pick(q),      pick(t),
                                pick(z), pick(square), pick(tall),  pick(values), wide};
    }
};

/// The two steps that LAPACK can take over.
struct own_rank_routines {
    template <class V>
    REAM_INLINE static void invert_triangle(matrix<V> u) {
        for (index j = 0; j < u.cols; ++j) {
            const real_of<V> inverse = real_of<V>(1) / real(u(j, j));
            for (index i = 0; i < j; ++i) {
                V sum(0);
                for (index l = i; l < j; ++l) sum = multiply_add(u(i, l), u(l, j), sum);
                u.set(i, j, -sum * inverse);
            }
            u.set(j, j, V(inverse));
        }
    }

    /// One-sided Jacobi on entries of at most about 1: u becomes U, in no order. Values below `floor` come out as zero.
    template <class S>
    REAM_PORTABLE static bool decompose(matrix<S> u, matrix<S> values, matrix<S> v, real_of<S> floor) {
        using R = real_of<S>;
        constexpr int most_sweeps = 60;
        const R negligible = larger(floor * floor, safe_minimum<S>);
        const R tolerance = 2 * sqrt(as_lane<S>(u.rows)) * epsilon<S>;
        bool rotated = true;
        for (int sweep = 0; rotated && sweep < most_sweeps; ++sweep) {
            rotated = false;
            for (index j = 0; j < u.cols; ++j) {
                for (index l = j + 1; l < u.cols; ++l) {
                    R left = 0, right = 0;
                    S cross(0);
                    for (index i = 0; i < u.rows; ++i) {
                        left += abs2(u(i, j));
                        right += abs2(u(i, l));
                        cross = multiply_add(conj(u(i, j)), u(i, l), cross);
                    }
                    const R size = abs(cross);
                    if (smaller(left, right) <= negligible || size <= tolerance * sqrt(left) * sqrt(right)) continue;
                    const R gap = (right - left) / 2, tangent = size / (gap + copy_sign(hypot(gap, size), gap));
                    const R cosine = 1 / sqrt(1 + tangent * tangent);
                    rotate(u, j, l, cosine, cross / size * (tangent * cosine));
                    rotate(v, j, l, cosine, cross / size * (tangent * cosine));
                    rotated = true;
                }
            }
        }
        for (index j = 0; j < u.cols; ++j) {
            const R squares = sum_of_squares(column_of(u, j), R(1));
            values.set(j, 0, S(squares > negligible ? sqrt(squares) : 0));
            if (squares > negligible) rescale(column_of(u, j), 1 / sqrt(squares));
        }
        return !rotated;
    }

private:
    template <class S>
    REAM_INLINE static void rotate(matrix<S> a, index j, index l, real_of<S> cosine, S sine) {
        for (index i = 0; i < a.rows; ++i) {
            const S x = a(i, j), y = a(i, l);
            a.set(i, j, x * cosine - y * conj(sine));
            a.set(i, l, x * sine + y * cosine);
        }
    }
};

template <class V>
[[gnu::noinline]] REAM_PORTABLE void make_identity(matrix<V> a) {
    fill(a, V(0));
    for (index i = 0; i < a.rows; ++i) a.set(i, i, V(1));
}

/// Whether σ_min > rcond σ_max for certain, given ‖R⁻¹‖_F² for the triangle of a matrix with n unit columns.
/// It uses σ_min ≥ 1 / ‖R⁻¹‖_F and σ_max ≤ √n, and a factor of two for the error in the inverse.
template <class R>
REAM_INLINE mask_of<R> bound_shows_full_rank(R inverse_squares, index n, scalar_of<R> rcond) {
    return sqrt(inverse_squares) * (sqrt(as_lane<R>(4 * n)) * R(rcond)) < R(1);
}

/// The same from the triangle itself, which is overwritten.
template <class Routines, class V>
REAM_INLINE mask_of<V> is_clearly_regular(matrix<V> triangle, index n, scalar_of<V> rcond) {
    using R = real_of<V>;
    Routines::invert_triangle(triangle);
    R squares(0);
    for (index j = 0; j < triangle.cols; ++j) squares += sum_of_squares(triangle.block(0, j, j + 1, 1), R(1));
    return bound_shows_full_rank(squares, n, rcond);
}

/// R with the columns of A at unit norm. If those are the rows of G, the largest norm gives a bound.
template <class V>
REAM_PORTABLE void normalise_triangle(const rank_operands<V>& m) {
    using R = real_of<V>;
    const R longest = m.wide ? largest_entry(m.norms) : R(0);
    for (index j = 0; j < m.r.cols; ++j) {
        const R inverse = R(1) / larger(m.wide ? longest : real(m.norms(j, 0)), R(smallest_normal<V>));
        for (index i = 0; i < m.r.rows; ++i) m.square.set(i, j, m.r(i, j) * inverse);
    }
}

/// Takes column j of b out of column l, and adds the amount to t.
template <class S>
[[gnu::noinline]] REAM_PORTABLE void project_out(matrix<S> b, matrix<S> t, index j, index l) {
    S amount(0);
    for (index i = 0; i < b.rows; ++i) amount = multiply_add(conj(b(i, j)), b(i, l), amount);
    for (index i = 0; i < b.rows; ++i) b.set(i, l, multiply_add(b(i, j), -amount, b(i, l)));
    t.set(j, l, t(j, l) + amount);
}

/// B P = Q T by pivoted Gram-Schmidt, twice over, with Q in b and P applied to `other`. Returns the rank.
/// The rows of B have the given norms, which may differ by any factor: unlike Householder's, this method keeps each
/// row's error relative to that row. What is left of a long row once it is used up is such error, and is cleared, or
/// it would outweigh the short rows.
template <class S>
REAM_PORTABLE index orthonormalise_graded(matrix<S> b, matrix<S> other, matrix<S> t, matrix<S> norms,
                                          real_of<S> noise) {
    using R = real_of<S>;
    R shortest = largest<S>;
    for (index i = 0; i < b.rows; ++i) shortest = norms(i, 0) == S(0) ? shortest : smaller(shortest, real(norms(i, 0)));
    fill(t, S(0));
    for (index j = 0; j < b.cols; ++j) {
        for (index i = 0; i < b.rows; ++i) {
            const matrix<S> rest = b.block(i, j, 1, b.cols - j);
            const R norm = real(norms(i, 0));
            if (norm / 256 > shortest && largest_entry(rest) <= noise * norm) fill(rest, S(0));
        }
        index pivot = j;
        R longest = 0;
        for (index l = j; l < b.cols; ++l) {
            const R length = column_norm(column_of(b, l));
            pivot = length > longest ? l : pivot;
            longest = larger(longest, length);
        }
        exchange_columns(b, j, pivot, true);
        exchange_columns(other, j, pivot, true);
        exchange_columns(t, j, pivot, true);
        for (index l = 0; l < j; ++l) project_out(b, t, l, j);
        const R length = column_norm(column_of(b, j));
        if (length < smallest_normal<S>) return j;
        t.set(j, j, S(length));
        rescale(column_of(b, j), 1 / length);
        for (index l = j + 1; l < b.cols; ++l) project_out(b, t, j, l);
    }
    return b.cols;
}

/// Moves the singular triplets above the cut-off to the front, and counts them.
template <class S>
REAM_PORTABLE index keep_large_values(const rank_operands<S>& m, real_of<S> rcond) {
    const real_of<S> cutoff = rcond * largest_entry(m.values);
    index rank = 0;
    for (index j = 0; j < m.values.rows; ++j) {
        if (real(m.values(j, 0)) <= cutoff) continue;
        exchange_columns(m.square, rank, j, true);
        exchange_columns(m.z, rank, j, true);
        exchange_columns(m.values.transposed(), rank++, j, true);
    }
    return rank;
}

/// With the SVD U S Vᴴ of the normalised triangle in `square`, `values` and z: replaces q by Q U, and gives S and the
/// norms to the factor whose rows stand for the columns of A.
template <class S>
REAM_PORTABLE void absorb_singular_vectors(const rank_operands<S>& m, index rank) {
    for (index j = 0; j < rank; ++j) {
        for (index i = 0; i < m.q.rows; ++i) {
            S sum(0);
            for (index l = 0; l < m.q.cols; ++l) sum = multiply_add(m.q(i, l), m.square(l, j), sum);
            m.tall.set(i, j, sum);
        }
    }
    copy(m.tall, m.q.block(0, 0, m.q.rows, rank));
    const matrix<S> graded = m.wide ? m.q : m.z;
    for (index i = 0; i < graded.rows; ++i) {
        for (index j = 0; j < rank; ++j) graded.set(i, j, graded(i, j) * real(m.values(j, 0)) * real(m.norms(i, 0)));
    }
}

/// Rewrites Q Tᴴ Zᴴ as Q T Zᴴ: in reverse order, the lower triangle Tᴴ is an upper one.
template <class S>
REAM_PORTABLE void reverse_factors(const rank_operands<S>& m, index rank) {
    for (index j = 0; j < rank / 2; ++j) {
        exchange_columns(m.q, j, rank - 1 - j, true);
        exchange_columns(m.z, j, rank - 1 - j, true);
    }
    const matrix<S> t = m.t.block(0, 0, rank, rank);
    copy(t, m.square.block(0, 0, rank, rank));
    for (index i = 0; i < rank; ++i) {
        for (index j = 0; j < rank; ++j) t.set(i, j, conj(m.square(rank - 1 - j, rank - 1 - i)));
    }
}

/// One matrix that is not clearly of full rank. Returns its rank, or `status_not_converged`.
template <class Routines, class S>
[[gnu::noinline]] REAM_PORTABLE index resolve_rank(const rank_operands<S>& m, real_of<S> rcond) {
    using R = real_of<S>;
    const index p = m.q.rows, k = m.q.cols;
    bool regular = false;
    if (m.wide) {
        for (index i = 0; i < p; ++i) {
            const R inverse = 1 / larger(real(m.norms(i, 0)), smallest_normal<S>);
            for (index j = 0; j < k; ++j) m.tall.set(i, j, m.g(i, j) * inverse);
        }
        triangularise(m.tall, m.values, m.values.block(0, 0, 0, 0));
        multiply_reflectors(m.tall, m.values, m.q);
        clear_above(m.tall.transposed());
        copy(m.tall, m.square);
        regular = is_clearly_regular<Routines>(m.square, p, rcond);
        copy(m.tall, m.square);
    } else {
        normalise_triangle(m);
    }

    index rank = k;
    if (!regular) {
        if (!Routines::decompose(m.square, m.values, m.z, smaller(rcond, epsilon<S>) / 16)) return status_not_converged;
        rank = keep_large_values(m, rcond);
    }
    if (rank == k) {
        make_identity(m.z);
        if (!m.wide) return k;
        copy(m.g, m.q);
    } else {
        absorb_singular_vectors(m, rank);
    }

    const matrix<S> q = m.q.block(0, 0, p, rank), z = m.z.block(0, 0, k, rank);
    rank = orthonormalise_graded(m.wide ? q : z, m.wide ? z : q, m.t, m.norms, smaller(4 * rcond, 16 * epsilon<S>));
    if (!m.wide) reverse_factors(m, rank);
    fill(m.q.block(0, rank, p, k - rank), S(0));
    fill(m.z.block(0, rank, k, k - rank), S(0));
    fill(m.t.block(0, rank, rank, k - rank), S(0));
    make_identity(m.t.block(rank, rank, k - rank, k - rank));
    return rank;
}

/// Operands: Q, R, G and the norms; then Q, T, Z, the rank and three workspaces. Returns the status.
template <class Routines, class V>
REAM_INLINE real_of<V> reveal_rank(const frame<V>& f, bool wide, scalar_of<V> rcond) {
    using R = real_of<V>;
    const rank_operands<V> m{f[2], f[1], f[3], f[4], f[5], f[6], f[8].transposed(), f[9].transposed(), f[10], wide};
    const index k = m.r.rows;
    if (f.data[0] != f.data[4]) copy(f[0], m.q);
    copy(m.r, m.t);
    make_identity(m.z);
    R rank = as_lane<V>(k);
    if (k > 0) {
        // QR has made a matrix that is not finite all NaN.
        const auto finite = is_finite(m.r(0, 0));
        normalise_triangle(m);
        const auto doubtful = finite && !is_clearly_regular<Routines>(m.square, m.norms.rows, rcond);
        rank = select(finite, rank, as_lane<V>(status_not_finite));
        if (any(doubtful)) {
            scalar_of<V> ranks[width_of<V>], chosen[width_of<V>];
            store(ranks, rank);
            store(chosen, select(doubtful, R(1), R(0)));
            for (int l = 0; l < width_of<V>; ++l) {
                if (chosen[l] != 0) ranks[l] = static_cast<scalar_of<V>>(resolve_rank<Routines>(m.item(l), rcond));
            }
            rank = load<R>(ranks);
        }
    }
    if (const auto failed = rank < R(0); any(failed)) {
        fill_lanes(m.q, failed, poison<V>());
        fill_lanes(m.z, failed, poison<V>());
    }
    store(f.data[7], convert<std::int64_t>(larger(rank, R(-1))));
    return smaller(rank, R(0));
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
