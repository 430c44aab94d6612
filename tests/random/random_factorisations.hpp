// Factorisations that a random program makes in one place and applies in others, such as the bodies of its loops.
#pragma once

#include <functional>

#include "../kernels/ldl.hpp"
#include "../kernels/lstsq.hpp"
#include "../kernels/matrix_functions.hpp"
#include "random_support.hpp"

namespace test {

/// Factorises a batch of n x n matrices, and gives a function of matrices with n rows. Each works for entries up to 1,
/// is well conditioned there, and gives entries of about that size.
struct random_factorisation {
    using real = lazy<double>;
    using applier = std::function<real(const real&)>;

    /// What the matrices are made into first. See `prepared`.
    enum class kind { general, symmetric, tall, wide };

    const char* name;
    kind needs;
    applier (*by_ream)(const real& m);
    naive::array (*by_definition)(const naive::array& m, const naive::array& b);

    template <class X>
    [[nodiscard]] std::function<X(const X&)> of(const X& matrices) const {
        const X m = prepared(matrices);
        if constexpr (std::is_same_v<X, real>) {
            return by_ream(m);
        } else {
            return [m, f = by_definition](const X& b) { return f(m, b); };
        }
    }

    static const std::vector<random_factorisation>& all() {
        static const auto table = [] {
            std::vector<random_factorisation> joined;
            for (const auto& group : {solvers(), determinants(), products(), functions()})
                joined.insert(joined.end(), group.begin(), group.end());
            return joined;
        }();
        return table;
    }

private:
    using in = const real&;
    using plain = const naive::array&;

    /// Within 0.4 of diag(2, …, n + 1) in norm, so that eigenvalues and singular values stay apart. A general matrix
    /// then has its rows reversed, so that it needs pivots.
    template <class X>
    [[nodiscard]] X prepared(const X& a) const {
        const std::int64_t n = a.shape()[-1];
        const X small = a * X(0.4 / static_cast<double>(n));
        const X m = small + constant_as<X>(diag(cumsum(diagonal(naive::eye(n)), 0) + 1));
        switch (needs) {
            case kind::symmetric: return X(m + transpose(m)) * X(0.5);
            case kind::tall: return concat(m, small, -2);
            case kind::wide: return concat(m, small, -1);
            default: return slice(m, -2, -1, -n - 1, -1);
        }
    }

    template <class X>
    static X twice(const X& b) {
        return concat(b, b, -2);
    }
    template <class X>
    static X top_half(const X& x) {
        return slice(x, -2, 0, x.shape()[-2] / 2);
    }
    /// Makes up for the size of a prepared matrix.
    template <class X>
    static X shrunk(const X& x) {
        return x * X(1 / static_cast<double>(x.shape()[-2] + 1));
    }
    template <class X>
    static X corner(const X& b) {
        return slice(X(slice(b, -2, 0, 1)), -1, 0, 1);
    }

    static naive::array solved(plain m, plain b) { return solve(m, b); }
    static naive::array multiplied(plain m, plain b) { return shrunk(matmul(m, b)); }
    static naive::array fitted(plain m, plain b) {
        return solve(matmul(transpose(m), m), matmul(transpose(m), twice(b)));
    }

    // A function that holds only m, as that of `solve` does, still has its factors made outside a loop that captures m.
    static std::vector<random_factorisation> solvers() {
        return {
            {"solve", kind::general, +[](in m) -> applier { return [m](in b) -> real { return solve(m, b); }; },
             solved},
            {"solve, with a rule of its own", kind::general, solver_with_own_rule, solved},
            {"inv", kind::general,
             +[](in m) -> applier { return [inverse = real(inv(m))](in b) -> real { return matmul(inverse, b); }; },
             solved},
            {"lu_solve", kind::general,
             +[](in m) -> applier { return [f = lu_factor(m)](in b) -> real { return lu_solve(f, b); }; }, solved},
            {"cholesky_solve", kind::symmetric,
             +[](in m) -> applier { return [l = real(cholesky(m))](in b) -> real { return cholesky_solve(l, b); }; },
             solved},
            {"solve_triangular", kind::symmetric,
             +[](in m) -> applier {
                 return [m](in b) -> real { return solve_triangular(real(cholesky(m)), b, ream::lower); };
             },
             +[](plain m, plain b) { return solve(cholesky(m), b); }},
            {"ldl_solve", kind::symmetric,
             +[](in m) -> applier { return [f = ldl(m)](in b) -> real { return ldl_solve(f, b); }; }, solved},
            {"lstsq, tall", kind::tall,
             +[](in m) -> applier { return [m](in b) -> real { return lstsq(m, twice(b)); }; }, fitted},
            {"lstsq, wide", kind::wide,
             +[](in m) -> applier { return [m](in b) { return top_half<real>(lstsq(m, b)); }; },
             +[](plain m, plain b) { return top_half(matmul(transpose(m), solve(matmul(m, transpose(m)), b))); }},
            {"pinv", kind::tall,
             +[](in m) -> applier { return [m](in b) -> real { return matmul(real(pinv(m)), twice(b)); }; }, fitted},
        };
    }

    static applier solver_with_own_rule(in m) {
        const auto solver = ream::custom_vjp([](in a, in b) -> real { return solve(a, b); },
                                             [](in x_bar, in x, in a, in /*b*/) {
                                                 const real b_bar = solve(real(transpose(a)), x_bar);
                                                 return std::tuple<real, real>{-matmul(b_bar, transpose(x)), b_bar};
                                             });
        return [m, solver](in b) -> real { return solver(m, b); };
    }

    static std::vector<random_factorisation> determinants() {
        return {
            {"det", kind::general,
             +[](in m) -> applier { return [m](in b) -> real { return b * real(det(shrunk(m))); }; },
             +[](plain m, plain b) { return b * det(shrunk(m)); }},
            {"slogdet", kind::general,
             +[](in m) -> applier {
                 return [f = slogdet(m)](in b) -> real { return real(b * f.sign) * real(sin(real(f.logabsdet))); };
             },
             +[](plain m, plain b) { return b * det(m) / abs(det(m)) * sin(log(abs(det(m)))); }},
        };
    }

    static std::vector<random_factorisation> products() {
        return {
            {"lu", kind::general,
             +[](in m) -> applier { return [f = lu(m)](in b) { return product(f.p, f.l, f.u, b); }; }, multiplied},
            {"qr", kind::general,
             +[](in m) -> applier { return [f = qr(m)](in b) { return shrunk<real>(matmul(f.q, matmul(f.r, b))); }; },
             multiplied},
            {"eigh", kind::symmetric,
             +[](in m) -> applier {
                 return [f = eigh(m)](in b) { return product(f.vectors, diag(f.values), transpose(f.vectors), b); };
             },
             multiplied},
            {"svd", kind::general,
             +[](in m) -> applier { return [f = svd(m)](in b) { return product(f.u, diag(f.s), f.vh, b); }; },
             multiplied},
        };
    }

    /// From the right, so that each factor meets what depends on b.
    static real product(in first, in second, in third, in b) {
        return shrunk<real>(matmul(first, real(matmul(second, real(matmul(third, b))))));
    }

    static std::vector<random_factorisation> functions() {
        return {
            {"inv_sqrtmh, twice", kind::symmetric,
             +[](in m) -> applier {
                 return [root = real(inv_sqrtmh(m))](in b) -> real { return matmul(root, real(matmul(root, b))); };
             },
             solved},
            {"funmh, whose f captures the operand", kind::symmetric,
             +[](in m) -> applier {
                 return [m](in b) -> real {
                     const real shift = corner(b) * real(0.5);
                     return matmul(real(funmh(m, [&](in w) -> real { return real(1) / real(w + shift); })), b);
                 };
             },
             +[](plain m, plain b) { return solve(m + naive::eye(m.shape()[-1]) * corner(b) * 0.5, b); }},
            {"solve_lyapunov", kind::symmetric,
             +[](in m) -> applier {
                 return [m](in b) -> real {
                     const real outer = matmul(b, transpose(b));
                     return shrunk<real>(solve_lyapunov(m, real(real(matmul(m, outer)) + real(matmul(outer, m)))));
                 };
             },
             +[](plain m, plain b) { return shrunk(matmul(b, transpose(b))) + m * 0; }},
        };
    }
};

}  // namespace test
