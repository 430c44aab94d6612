// The rank and the factors Q T Zᴴ of one matrix that may have lost rank, from an SVD of its triangle.
#pragma once

#include "../../lanes/householder.hpp"
#include "graded_qr.hpp"
#include "rank_bound.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class V>
[[gnu::noinline]] REAM_PORTABLE void make_identity(matrix<V> a) {
    fill(a, V(0));
    for (index i = 0; i < a.rows; ++i) a.set(i, i, V(1));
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

/// Given the SVD U S Vᴴ of the normalised triangle, in `square`, `values` and z, replaces q by Q U. Then multiplies S
/// and the column norms of A into the factor that has a row for each column of A: q if A is wide, and otherwise z.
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

/// Rewrites Q Tᴴ Zᴴ in the form Q T Zᴴ. Reversing the columns of Q and Z turns the lower triangle Tᴴ into an upper one.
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

/// Finds q, t and z for one matrix that is not clearly of full rank. Returns the rank, or `status_not_converged`.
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
        const R norm = sqrt(as_lane<S>(m.norms.rows)), floor = smaller(rcond, epsilon<S>) / 16;
        if (!Routines::decompose(m.square, m.values, m.z, norm, floor)) return status_not_converged;
        conjugate(m.z);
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

}  // namespace ream::inline REAM_TARGET::detail::lanes
