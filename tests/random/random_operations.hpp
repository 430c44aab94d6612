// The steps of random programs, each written once for ream and for the naive evaluator. A step fits its operands to
// its needs, and is well conditioned for elements of modulus up to 2.
#pragma once

#include <ream/scan.hpp>
#include <ream/tensor.hpp>

#include "../kernels/eigh.hpp"
#include "../kernels/lu.hpp"
#include "../kernels/qr.hpp"
#include "../kernels/svd.hpp"
#include "random_support.hpp"

namespace test {

/// X is `lazy<T>`, or `naive::array`.
template <class X, class T>
class random_operations {
    using int64_t = std::int64_t;
    using shape = ream::shape;
    using in = const X&;
    static constexpr bool is_naive = std::is_same_v<X, naive::array>;

public:
    struct operation {
        const char* name;
        X (*unary)(in a, dice& d) = nullptr;
        X (*binary)(in a, in b, dice& d) = nullptr;

        operation(const char* text, X (*f)(in, dice&)) : name(text), unary(f) {}
        operation(const char* text, X (*f)(in, in, dice&)) : name(text), binary(f) {}
    };

    static const std::vector<operation>& all() {
        static const auto table = [] {
            std::vector<operation> joined;
            for (const auto& group : {elementwise(), ordered(), structure(), reductions(), linear_algebra()})
                joined.insert(joined.end(), group.begin(), group.end());
            return joined;
        }();
        return table;
    }

private:
    static std::vector<operation> elementwise() {
        return {
            {"a + b", +[](in a, in b, dice& d) -> X { return a + fitted(b, a.shape(), d); }},
            {"a - b", +[](in a, in b, dice& d) -> X { return a - fitted(b, a.shape(), d); }},
            {"a * b", +[](in a, in b, dice& d) -> X { return fitted(b, a.shape(), d) * a; }},
            {"tanh of a polynomial",
             +[](in a, in b, dice& d) -> X {
                 const X c = fitted(b, a.shape(), d);
                 return tanh((a * c + a) * 0.125) - c;
             }},
            {"a fraction with a conjugate",
             +[](in a, in b, dice& d) -> X {
                 const X c = fitted(b, a.shape(), d);
                 return sin(c) * conj(a) / sqrt(abs(c) + 1);
             }},
            {"a formula too long to fuse",
             +[](in a, in b, dice& d) -> X {
                 const X c = fitted(b, a.shape(), d);
                 const auto shared = a * c * 0.25 - a;
                 return (shared * shared + shared + c) * a;
             }},
            {"a view of a formula", +[](in a, in b, dice& d) -> X { return transpose(a * fitted(b, a.shape(), d)); }},
            {"times a row or a number",
             +[](in a, in b, dice& d) -> X {
                 X row = sized(batch_sum(b), 1, a.shape()[-1], d);
                 row = index(row, 0, 0);
                 return a * (row.shape()[0] > 0 && d.one_in(2) ? X(index(row, 0, 0)) : row);
             }},
            {"where, by element",
             +[](in a, in b, dice& d) -> X { return either(a, fitted(b, a.shape(), d), a.shape(), d); }},
            {"where, by matrix",
             +[](in a, in b, dice& d) -> X { return either(a, fitted(b, a.shape(), d), items_of(a), d); }},
        };
    }

    static std::vector<operation> ordered() {
        if constexpr (ream::detail::is_complex<T>) {
            return {};
        } else {
            return {
                {"kinks",
                 +[](in a, in b, dice& d) -> X {
                     return maximum(where(a > 0.125, a, 0.125), fitted(b, a.shape(), d));
                 }},
                {"max or logsumexp",
                 +[](in a, dice& d) -> X {
                     const int64_t axis = d.axis(a.shape());
                     return a.shape()[axis] == 0 ? a : d.one_in(2) ? X(max(a, axis)) : X(logsumexp(a, axis));
                 }},
            };
        }
    }

    static std::vector<operation> structure() {
        return {
            {"transpose", +[](in a, dice& /*d*/) -> X { return transpose(a); }},
            {"permute", +[](in a, dice& d) -> X { return permute(a, d.order(a.shape().rank())); }},
            {"reverse", +[](in a, dice& d) { return reversed(a, d.axis(a.shape())); }},
            {"slice",
             +[](in a, dice& d) -> X {
                 const int64_t axis = d.axis(a.shape()), n = a.shape()[axis], step = d.among({1, 1, 2, 3, -1, -2});
                 const int64_t low = d.below(n / 2 + 1), high = n + 1 - d.below(n / 2 + 2);
                 return step > 0 ? slice(a, axis, low, high, step) : slice(a, axis, high, low - n - 1, step);
             }},
            {"index",
             +[](in a, dice& d) -> X {
                 const int64_t axis = d.axis(a.shape()), n = a.shape()[axis];
                 return n == 0 || a.shape().rank() == 2 ? a : X(index(a, axis, d.below(n)));
             }},
            {"take",
             +[](in a, dice& d) {
                 const int64_t axis = d.axis(a.shape());
                 return a.shape()[axis] == 0 ? a : sampled(a, axis, a.shape()[axis], d);
             }},
            {"a new axis",
             +[](in a, dice& d) -> X {
                 const int64_t axis = std::min<int64_t>(d.axis(a.shape()) - 1, -3);
                 const X longer = unsqueeze(a, axis);
                 return broadcast_to(longer, naive::with_extent(longer.shape(), axis, d.among({1, 2, 4, 17})));
             }},
            {"reshape",
             +[](in a, dice& d) -> X {
                 const shape s = a.shape();
                 const int64_t axis = -1 - d.below(s.rank() - 1), both = s[axis] * s[axis - 1];
                 const int64_t inner = both == 0 ? 1 : std::gcd(both, d.among({1, 2, 3, s[axis - 1], both}));
                 return reshape(a, naive::with_extent(naive::with_extent(s, axis, inner), axis - 1, both / inner));
             }},
            {"concat or stack",
             +[](in a, in b, dice& d) -> X {
                 const int64_t axis = d.axis(a.shape());
                 const X c = shaped(b, a.shape(), d);
                 if (d.one_in(3)) return stack(a, c, axis - 1);
                 return concat(a, X(slice(c, axis, d.below(2), a.shape()[axis])), axis);
             }},
            {"diagonal", +[](in a, dice& /*d*/) -> X { return diagonal(a); }},
            {"diag", +[](in a, dice& /*d*/) -> X { return diag(X(diagonal(a))); }},
            {"triangle",
             +[](in a, dice& d) -> X {
                 const int64_t offset = d.below(3) - 1;
                 return d.one_in(2) ? X(tril(a, offset)) : X(triu(a, offset));
             }},
        };
    }

    static std::vector<operation> reductions() {
        return {
            {"sum", +[](in a, dice& d) -> X { return d.one_in(3) ? X(sum(a)) : X(sum(a, d.axis(a.shape()))); }},
            {"batch_sum", +[](in a, dice& /*d*/) -> X { return batch_sum(a); }},
            {"times its own sum", +[](in a, dice& d) -> X { return a * sum(a, d.axis(a.shape())); }},
            {"norm", +[](in a, dice& /*d*/) -> X { return norm(a); }},
            {"cumsum", +[](in a, dice& d) -> X { return cumsum(a, d.axis(a.shape())); }},
            {"prod",
             +[](in a, dice& d) -> X {
                 const int64_t axis = d.axis(a.shape());
                 return prod(X(slice(a, axis, 0, 4)), axis);
             }},
        };
    }

    static std::vector<operation> linear_algebra() {
        return {
            {"matmul", +[](in a, in b, dice& d) -> X { return matmul(a, right_side(b, a, d)); }},
            {"cholesky", +[](in a, dice& /*d*/) -> X { return cholesky(hermitian(a)); }},
            {"cholesky, with some matrices failing",
             +[](in a, dice& d) -> X {
                 const X signs = constant(naive::where(d.values(items_of(a)) > 0.75, -1, 1));
                 return cholesky(X(hermitian(a) * signs));
             }},
            {"solve_triangular",
             +[](in a, in b, dice& d) -> X {
                 const X t = dominant(a), c = right_side(b, t, d);
                 const bool lower = d.one_in(2);
                 if constexpr (is_naive) {
                     return solve(lower ? tril(t) : triu(t), c);
                 } else {
                     return lower ? X(solve_triangular(t, c, ream::lower)) : X(solve_triangular(t, c, ream::upper));
                 }
             }},
            {"cholesky_solve",
             +[](in a, in b, dice& d) -> X {
                 const X h = hermitian(a), c = right_side(b, h, d);
                 if constexpr (is_naive) {
                     return solve(h, c);
                 } else {
                     return cholesky_solve(X(cholesky(h)), c);
                 }
             }},
            {"solve",
             +[](in a, in b, dice& d) -> X {
                 const X m = needing_pivots(a, d);
                 return solve(m, right_side(b, m, d));
             }},
            {"inv", +[](in a, dice& d) -> X { return inv(needing_pivots(a, d)); }},
            {"det", +[](in a, dice& d) -> X { return det(needing_pivots(slice(a, -1, 0, 9), d)); }},
            {"the product of the factors of qr, eigh or svd",
             +[](in a, dice& d) -> X {
                 const int64_t kind = d.below(3);
                 X m = kind == 0 ? hermitian(a) : needing_pivots(a, d);
                 if constexpr (!is_naive) m = factored_and_multiplied(m, kind);
                 return m;
             }},
            {"scan",
             +[](in a, in b, dice& d) -> X {
                 const X start = square(a), x = shaped(b, start.shape(), d);
                 const X xs = scaled(stack(x, X(transpose(x)), 0), 0.5 / order_of(start));
                 const auto body = [&](in carry, in step) { return X(X(matmul(carry, step)) + start); };
                 if constexpr (is_naive) {
                     return body(body(start, index(xs, 0, 0)), index(xs, 0, 1));
                 } else {
                     return ream::scan(body, start, xs);
                 }
             }},
        };
    }

    static X factored_and_multiplied(in m, int64_t kind) {
        if (kind == 0) {
            const auto [w, v] = eigh(m);
            return matmul(v, X(X(w) * X(conj_transpose(v))));
        }
        if (kind == 1) {
            const auto [u, s, vh] = svd(m);
            return matmul(u, X(X(s) * vh));
        }
        const auto [q, r] = qr(m);
        return matmul(q, r);
    }

    static X constant(const naive::array& x) { return constant_as<X>(x); }
    static X scaled(in a, double factor) { return a * constant(factor); }
    static shape items_of(in a) { return naive::with_matrix(a.shape(), 1, 1); }
    static double order_of(in a) { return static_cast<double>(std::max<int64_t>(a.shape()[-1], 1)); }
    static X reversed(in a, int64_t axis) { return slice(a, axis, -1, -a.shape()[axis] - 1, -1); }

    static X either(in a, in b, const shape& mask, dice& d) { return where(real(constant(d.values(mask))) > 0, a, b); }

    static X sampled(in a, int64_t axis, int64_t count, dice& d) {
        naive::integers indices(static_cast<std::size_t>(count));
        for (int64_t& i : indices) i = d.below(a.shape()[axis]);
        return take(a, indices, axis);
    }

    /// With the wanted extent on an axis, or with 1.
    static X resized(in a, int64_t axis, int64_t wanted, dice& d) {
        const int64_t have = a.shape()[axis];
        if (have == wanted || have == 1) return a;
        if (have == 0) return sum(a, axis);
        if (have < wanted && d.one_in(3)) return sampled(a, axis, wanted, d);
        const int64_t length = have < wanted ? 1 : wanted, start = d.below(have - length + 1);
        return slice(a, axis, start, start + length);
    }

    /// Made to broadcast against a shape, which it enlarges at most `growth` times.
    static X fitted(X a, const shape& s, dice& d, int64_t growth = 20) {
        for (int axis = -a.shape().rank(); axis < 0; ++axis) {
            const int64_t have = a.shape()[axis], wanted = -axis > s.rank() ? 1 : s[axis];
            if (wanted == 1 && have > 0 && have <= growth) {
                growth /= have;
            } else {
                a = resized(a, axis, wanted, d);
            }
        }
        return a;
    }

    static X shaped(in a, const shape& s, dice& d) {
        X small = fitted(a, s, d, 1);
        while (small.shape().rank() > s.rank()) small = index(small, 0, 0);
        return broadcast_to(small, s);
    }

    static X sized(in a, int64_t rows, int64_t cols, dice& d) {
        return shaped(a, naive::with_matrix(a.shape(), rows, cols), d);
    }

    /// b as the second operand of a product or a solve with a.
    static X right_side(in b, in a, dice& d) {
        const int64_t rows = a.shape()[-1], cols = std::min(b.shape()[-1], rows + 3);
        return sized(fitted(b, naive::with_matrix(a.shape(), rows, cols), d), rows, cols, d);
    }

    static X square(in a) {
        const int64_t n = std::min(a.shape()[-2], a.shape()[-1]);
        return slice(X(slice(a, -2, 0, n)), -1, 0, n);
    }

    /// Within 0.4 of diag(1, …, n) in norm, so that eigenvalues and singular values stay apart.
    static X dominant(in a) {
        const X m = square(a);
        const naive::array ones = diagonal(naive::eye(m.shape()[-1]));
        return scaled(m, 0.2 / order_of(m)) + constant(diag(cumsum(ones, 0)));
    }

    static X hermitian(in a) {
        const X m = dominant(a);
        return scaled(m + X(conj_transpose(m)), 0.5);
    }

    static X needing_pivots(in a, dice& d) {
        const X m = dominant(a);
        return either(m, reversed(m, -2), items_of(m), d);
    }
};

}  // namespace test
