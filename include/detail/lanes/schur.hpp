// The Schur form of one matrix, by Hessenberg reduction and Francis's double-shift QR (Golub and Van Loan, 7.4 and
// 7.5). Real input stays real, with a 2 x 2 block for each conjugate pair, so that the pairs are exact.
#pragma once

#include "balance.hpp"
#include "householder.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// In a matrix with entries of order 1, anything smaller than this counts as zero.
template <class V>
inline constexpr scalar_of<V> negligible = safe_minimum<V>;

/// The eigenvalues of [a b; c d], for c != 0. `near` is the one nearer to d, and `far` has the eigenvector (offset, c).
template <class V>
struct block_spectrum {
    using R = real_of<V>;
    using C = complex_of<V>;

    C near, far, offset;
    /// The block is real and its eigenvalues are not. Then `far` has the positive imaginary part.
    bool conjugate = false;

    REAM_INLINE block_spectrum(V a, V b, V c, V d) {
        const V half_gap = (a - d) * R(0.5);
        const R scale = scale_of(larger(largest_part(half_gap), larger(largest_part(b), largest_part(c))));
        const V p = half_gap / scale, product = (b / scale) * (c / scale), discriminant = p * p + product;
        conjugate = !is_complex_lane<V> && real(discriminant) < 0;
        if (conjugate) {
            offset = {real(half_gap), sqrt(-real(discriminant)) * scale};
            far = {real(a + d) * R(0.5), offset.im};
            near = conj(far);
            return;
        }
        const V root = sqrt(discriminant), sum = real(conj(p) * root) < 0 ? p - root : p + root;
        offset = C(sum * scale);
        far = C(d) + offset;
        near = C(sum == V(0) ? d : d - product / sum * scale);
    }
};

/// Replaces H by Qᴴ H Q and Z by Z Q. H must be scaled to entries of order 1.
template <class V>
struct schur_reduction {
    using R = real_of<V>;
    using C = complex_of<V>;

    matrix<V> h, z;

    REAM_PORTABLE void to_hessenberg(index_range rest) const {
        for (index k = rest.begin; k + 2 < rest.end; ++k) {
            const index length = rest.end - k - 1;
            const matrix<V> v = h.block(k + 1, k, length, 1);
            const reflection q = make_reflection(v);
            if (q.tau == 0) continue;
            reflect_columns(v, q.tau, h.block(k + 1, k + 1, length, h.cols - k - 1));
            // A product from the right is one from the left of the transpose, with v conjugated.
            conjugate(v);
            reflect_columns(v, q.tau, h.block(0, k + 1, rest.end, length).transposed());
            reflect_columns(v, q.tau, z.block(0, k + 1, z.rows, length).transposed());
            for (index i = 0; i < length; ++i) v.set(i, 0, i == 0 ? q.image : V(0));
        }
    }

    /// Reduces a Hessenberg H to Schur form, and writes its eigenvalues. False if one has not converged within LAPACK's
    /// limit on steps. For the first `cautious_steps` on each eigenvalue, a small subdiagonal entry is kept if dropping
    /// it would change an eigenvalue that is smaller still.
    [[nodiscard]] REAM_PORTABLE bool to_triangular(matrix<C> values, index cautious_steps = 0) const {
        const index most_steps = 30 * (h.rows > 10 ? h.rows : 10);
        index steps = 0;
        for (index last = h.rows - 1; last >= 0;) {
            const index first = split_above(last, steps < cautious_steps);
            if (first + 1 < last) {
                if (++steps > most_steps) return false;
                chase_bulge(first, last, steps);
                continue;
            }
            if (first == last) {
                values.set(last, 0, C(h(last, last)));
            } else {
                settle_block(first, values);
            }
            last = first - 1;
            steps = 0;
        }
        return true;
    }

private:
    /// I - τ v vᴴ takes x to (image, 0, …).
    struct reflection {
        R tau;
        V image;
    };

    [[nodiscard]] REAM_INLINE block_spectrum<V> spectrum_at(index k) const {
        return {h(k, k), h(k, k + 1), h(k + 1, k), h(k + 1, k + 1)};
    }

    REAM_INLINE static V narrowed(C x) { return lane_cast<typename lane_traits<V>::element>(x); }

    /// Overwrites the tail of the column x with the tail of v. A real τ is cheaper to apply, so a complex x is first
    /// multiplied by the phase that makes x₀ real, which does not change v.
    REAM_INLINE static reflection make_reflection(matrix<V> x) {
        const V first = x(0, 0);
        V phase(1);
        if constexpr (is_complex_lane<V>) {
            if (first != V(0)) phase = sign(first);
            x.set(0, 0, V(real(conj(phase) * first)));
            for (index i = 1; i < x.rows; ++i) x.set(i, 0, conj(phase) * x(i, 0));
        }
        const R tau = real(make_reflector(x));
        if (tau == 0) x.set(0, 0, first);
        return {tau, tau == 0 ? first : phase * real(x(0, 0))};
    }

    /// `make_reflection` for three entries, in registers if they need no scaling. Its latency matters, because each
    /// reflection of a bulge chase waits for the one before.
    REAM_INLINE static reflection make_short_reflection(V (&x)[3]) {
        if constexpr (!is_complex_lane<V>) {
            const R tail = x[1] * x[1] + x[2] * x[2], squares = x[0] * x[0] + tail;
            if (reflects_unscaled(tail, squares)) {
                const reflector<V> q(x[0], squares);
                x[1] /= q.head;
                x[2] /= q.head;
                return {q.tau(), q.beta};
            }
        }
        return make_reflection({reinterpret_cast<char*>(x), 3, 1, sizeof(V), 0});
    }

    [[gnu::noinline]] REAM_PORTABLE static void reflect_columns(const matrix<V>& v, R tau, const matrix<V>& a) {
        reflect(v, V(tau), a);
    }

    /// a ← a (I - τ v vᴴ) for v = (1, second, third), held in registers. a has two or three columns.
    REAM_INLINE static void reflect_short_rows(V second, V third, R tau, matrix<V> a) {
        const bool three = a.cols == 3;
        const auto update = [&]<class U>(U zero, index i) __attribute__((always_inline)) {
            const U x = load<U>(a.at(i, 0)), y = load<U>(a.at(i, 1)), w = three ? load<U>(a.at(i, 2)) : zero;
            const U sum = multiply_add(w, U(third), multiply_add(y, U(second), x)) * real_of<U>(-tau);
            store(a.at(i, 0), x + sum);
            store(a.at(i, 1), multiply_add(sum, U(conj(second)), y));
            if (three) store(a.at(i, 2), multiply_add(sum, U(conj(third)), w));
        };
        for_each_run<V>(a.rows, a.rows >= 8 && is_run<V>(a.row_stride), update);
    }

    /// Applies to `length` rows and columns from k the reflection that takes (x0, x1, x2) to (β, 0, 0), and returns β.
    [[gnu::noinline]] REAM_PORTABLE V reflect_at(index k, index length, index last, V x0, V x1, V x2) const {
        V v[3] = {x0, x1, x2};
        const reflection q = make_short_reflection(v);
        if (q.tau == 0) return q.image;
        reflect_short_rows(conj(v[1]), conj(v[2]), q.tau, h.block(k, k, length, h.cols - k).transposed());
        reflect_short_rows(v[1], v[2], q.tau, h.block(0, k, (k + 3 < last ? k + 3 : last) + 1, length));
        reflect_short_rows(v[1], v[2], q.tau, z.block(0, k, z.rows, length));
        return q.image;
    }

    /// Dropping c from [a b; c d] moves the eigenvalues by about b c / (a - d) (Ahues and Tisseur 1997).
    [[nodiscard]] REAM_INLINE bool moves_an_eigenvalue(index k) const {
        const V a = h(k - 1, k - 1), d = h(k, k);
        if (abs1(h(k, k - 1)) <= negligible<V>) return false;
        return sqrt(abs1(h(k - 1, k))) * sqrt(abs1(h(k, k - 1))) >
               sqrt(epsilon<V> * abs1(a - d)) * sqrt(smaller(abs1(a), abs1(d)));
    }

    /// The first row of the unreduced block that ends at `last`.
    [[nodiscard]] REAM_INLINE index split_above(index last, bool cautious) const {
        for (index k = last; k > 0; --k) {
            R around = abs1(h(k - 1, k - 1)) + abs1(h(k, k));
            if (around == 0) around = (k > 1 ? abs1(h(k - 1, k - 2)) : 0) + (k < last ? abs1(h(k + 1, k)) : 0);
            if (abs1(h(k, k - 1)) > larger(epsilon<V> * around, negligible<V>)) continue;
            if (cautious && moves_an_eigenvalue(k)) continue;
            h.set(k, k - 1, V(0));
            return k;
        }
        return 0;
    }

    /// One double-shift QR step on rows `first` to `last`.
    REAM_INLINE void chase_bulge(index first, index last, index step) const {
        const block_spectrum<V> corner = spectrum_at(last - 1);
        C shift = corner.near, other = corner.conjugate ? corner.far : corner.near;
        if (step % 10 == 0) {
            // Exceptional shifts, from either end in turn, break the cycles that a permutation matrix would cause.
            const bool top = step % 20 == 0;
            const index k = top ? first + 1 : last - 1;
            const R size = abs1(h(k, k - 1)) + abs1(h(k + 1, k));
            const C centre(top ? h(first, first) : h(last, last)), away(R(0.75) * size, R(0.6614) * size);
            shift = centre + away;
            other = centre + conj(away);
        }
        // The first column of (H - shift) (H - other), scaled so that it cannot underflow.
        const C lead = C(h(first, first)) - other;
        const R size = abs1(lead) + abs1(h(first + 1, first));
        const V below = h(first + 1, first) / size;
        (void)reflect_at(
            first, 3, last, narrowed((C(h(first, first)) - shift) * (lead / size)) + h(first, first + 1) * below,
            below * narrowed(lead + (C(h(first + 1, first + 1)) - shift)), below * h(first + 2, first + 1));
        for (index k = first + 1; k < last; ++k) {
            const bool three = k + 1 < last;
            h.set(k, k - 1,
                  reflect_at(k, three ? 3 : 2, last, h(k, k - 1), h(k + 1, k - 1), three ? h(k + 2, k - 1) : V(0)));
            h.set(k + 1, k - 1, V(0));
            if (three) h.set(k + 2, k - 1, V(0));
        }
    }

    /// Writes the eigenvalues of the 2 x 2 block at k, and makes the block triangular unless they are a conjugate pair.
    REAM_INLINE void settle_block(index k, matrix<C> values) const {
        const block_spectrum<V> block = spectrum_at(k);
        values.set(k, 0, block.far);
        values.set(k + 1, 0, block.near);
        if (block.conjugate) return;
        (void)reflect_at(k, 2, k + 1, narrowed(block.offset), h(k + 1, k), V(0));
        h.set(k, k, narrowed(block.far));
        h.set(k + 1, k + 1, narrowed(block.near));
        h.set(k + 1, k, V(0));
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes
