// Decides which eigenvalues of one matrix lie on the branch cut of the square root and the logarithm: the real numbers
// up to zero. Rounding moves an eigenvalue off the cut, and a defective one by far more than ε. So the test is whether
// A - z I is singular to working precision, for z = 0 and for the point z of the cut that is nearest each eigenvalue.
#pragma once

#include "../sylvester/singularity.hpp"
#include "triangular.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class V>
struct cut_verdict {
    int status = 0;
    bool singular = false;
    /// If rounding has hidden a zero eigenvalue, the size below which entries of the Schur form T count as zero.
    /// Otherwise 0.
    real_of<V> noise = 0;
};

template <class V>
class branch_cut {
    using R = real_of<V>;
    using C = complex_of<V>;

public:
    /// `coupled` is the range of T's rows that went through the QR iteration. Only their eigenvalues have rounding
    /// errors. The workspaces are `work`, n x (n + 3), and `columns`, n x 2.
    REAM_INLINE branch_cut(matrix<V> a, const schur_form<V>& form, index_range coupled, matrix<V> work,
                           matrix<C> columns)
        : a_(a), form_(form), first_(coupled.begin), m_(coupled.end - coupled.begin), work_(work), columns_(columns) {}

    /// Copies T to `settled`. Eigenvalues that count as zero become exactly zero, and those that count as negative are
    /// put on the upper side of the cut. The verdict's status is not zero if the function is undefined.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE cut_verdict<V> settle(principal_kind kind, matrix<V> settled) {
        copy(form_.triangle, settled);
        scale_coupled_block();
        const bool hides_zero = m_ > 0 && (is_singular_at(0) || (kind == principal_kind::root && is_barely_negative()));
        const R noise = larger(rounding(), simple_eigenvalue_error<V> * norm_) * size_;
        cut_verdict<V> verdict{0, hides_zero, hides_zero ? larger(noise, smallest_normal<V>) : R(0)};
        for (index k = 0, width = 0; k < a_.rows; k += width) {
            width = width_of_block(form_.triangle, k);
            const matrix<V> block = settled.block(k, k, width, width);
            const C value = eigenvalue_of_block(form_.triangle, k);
            const bool rounded = k >= first_ && k < first_ + m_;
            const R zero = !rounded || !hides_zero ? R(0) : value.re > 0 ? 4 * epsilon<V> * norm_ * size_ : noise;
            if (largest_part(value) <= zero) {
                if (largest_entry(block) > verdict.noise) verdict.status = status_undefined;
                verdict.singular = true;
                fill(block, V(0));
            } else if (value.re < 0 && !keeps_branch(value, rounded, noise, block)) {
                verdict.status = status_undefined;
            }
            if (verdict.singular && kind == principal_kind::logarithm) verdict.status = status_undefined;
            if (verdict.status != 0) break;
        }
        return verdict;
    }

private:
    matrix<V> a_;
    schur_form<V> form_;
    index first_, m_;
    matrix<V> work_;
    matrix<C> columns_;
    /// S is the coupled block of T divided by `size_`, and `norm_` is the Frobenius norm of S.
    R size_ = 1, norm_ = 0;

    [[nodiscard]] REAM_INLINE matrix<V> s() const { return work_.block(0, 0, m_, m_); }
    [[nodiscard]] REAM_INLINE matrix<C> eigenvalues() const { return columns_.block(0, 0, m_, 1); }
    [[nodiscard]] REAM_INLINE R rounding() const { return 8 * epsilon<V> * as_lane<V>(m_) * norm_; }

    REAM_INLINE void scale_coupled_block() {
        copy(form_.triangle.block(first_, first_, m_, m_), s());
        size_ = scale_of(largest_entry(s()));
        rescale(s(), 1 / size_);
        for (index j = 0; j < m_; ++j) norm_ += sum_of_squares(column_of(s(), j), R(1));
        norm_ = sqrt(norm_);
        for (index k = 0; k < m_; ++k) {
            const bool second = k > 0 && width_of_block(s(), k - 1) == 2;
            eigenvalues().set(k, 0, second ? conj(eigenvalues()(k - 1, 0)) : eigenvalue_of_block(s(), k));
        }
    }

    /// Whether a real matrix has an eigenvalue that is negative by no more than rounding. A semidefinite matrix that
    /// was itself computed may have one.
    [[nodiscard]] REAM_INLINE bool is_barely_negative() const {
        for (index k = 0; k < m_ && !is_complex_lane<V>; ++k) {
            const C value = eigenvalues()(k, 0);
            if (value.im == 0 && value.re < 0 && -value.re <= rounding()) return true;
        }
        return false;
    }

    /// Whether the function has a principal value at an eigenvalue left of the imaginary axis. In a complex matrix, an
    /// eigenvalue that counts as on the cut is also moved to its upper side, in `block`.
    [[nodiscard]] REAM_INLINE bool keeps_branch(C value, bool rounded, R noise,
                                                [[maybe_unused]] matrix<V> block) const {
        // For an imaginary eigenvalue, the nearest point of the cut is 0. A singularity there is that of another
        // eigenvalue, which `settle` has its own case for.
        if (rounded && -value.re <= rounding() * size_ && abs1(value.im) > noise) return true;
        if constexpr (is_complex_lane<V>) {
            if (value.im > 0) return true;
            const R depth = -value.im, slight = smaller(rounding() * size_, -value.re * sqrt(epsilon<V>));
            if (depth > 0 && !(rounded && (depth <= slight || is_singular_at(value.re / size_)))) return true;
            block.set(0, 0, C(value.re, 0));
            return depth <= noise;
        } else {
            return value.im != 0 && !is_singular_at(value.re / size_);
        }
    }

    /// Whether S - z I is singular to working precision. A test by norms rules that out for most matrices. It cannot
    /// for a matrix whose entries differ widely in size, so `determinant_error` then decides.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE bool is_singular_at(R z) const {
        C point(z);
        const pseudospectrum<V> near(s(), eigenvalues(), columns_.block(0, 1, m_, 1));
        return near.holds_any(as_matrix(point)) && !(determinant_error(z) < R(0.25));
    }

    /// The relative error in det(S - z I), to first order. Let X be the inverse of A - z I that the Schur form gives.
    /// Then tr(X (A - z I)) - m is the error from the factorisation, and rounding the entries of A adds ε Σ |xⱼᵢ aᵢⱼ|.
    /// Scaling rows or columns changes neither term.
    [[nodiscard]] REAM_INLINE R determinant_error(R z) const {
        const matrix<V> y = work_.block(0, m_, m_, 1), carried = work_.block(0, m_ + 1, m_, 2);
        V trace(0);
        R sensitivity = 0;
        for (index i = 0; i < a_.rows; ++i) {
            copy(form_.inverse.block(first_, i, m_, 1), y);
            if (solve_shifted(s(), V(-z), y, carried) != 0) return infinity<V>;
            for (index j = 0; j < a_.rows; ++j) {
                V x(0);
                for (index k = 0; k < m_; ++k) x = multiply_add(form_.vectors(j, first_ + k), y(k, 0), x);
                if (x == V(0)) continue;
                const V entry = a_(i, j) / size_;
                trace += x * (entry - V(i == j ? z : 0));
                sensitivity += abs1(x * entry);
            }
        }
        // A computed A has a few roundings in each entry. Allow for them if z < 0, since crossing the cut would change
        // the whole result.
        return abs1(trace - V(as_lane<V>(m_))) + R(z == 0 ? 1 : 4) * epsilon<V> * sensitivity;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes
