// Products, the Cholesky factor and what uses it. A symmetric input is read transposed, which is column-major.
#include "offer.hpp"

#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <cmath>

namespace bench::eigen {
namespace {

template <int N>
void product_rows(job& asked) {
    using mat = matrix<N>;
    const auto product = [](auto a, auto b, auto c) {
        if constexpr (N == Dynamic) {
            c.noalias() = a * b;
        } else {
            c = a.lazyProduct(b);
        }
    };
    offer(asked, "matmul", in<mat, mat>{}, out<mat>{}, product);
    offer(asked, "matmul_grad", in<mat, mat, mat>{}, out<num, mat, mat>{},
          [](auto a, auto b, auto w, auto value, auto d_a, auto d_b) {
              value(0) = weigh(w.transpose(), times(b.transpose(), a.transpose()));
              d_a.transpose() = times(mat(b), w.transpose());
              d_b.transpose() = times(w.transpose(), a);
          });
}

template <int N>
void cholesky_rows(job& asked) {
    using mat = matrix<N>;
    using vec = matrix<N, 1>;
    offer(asked, "cholesky", in<mat>{}, out<mat>{},
          [](auto a, auto l) { l = Eigen::LLT<mat>(a.transpose()).matrixL(); });
    // Ā is the symmetric part of L⁻ᵀ Φ(Lᵀ W) L⁻¹, where Φ keeps the lower triangle and halves the diagonal.
    offer(asked, "cholesky_grad", in<mat, mat>{}, out<num, mat>{}, [](auto a, auto w, auto value, auto d_a) {
        const Eigen::LLT<mat> llt(a.transpose());
        const mat l = llt.matrixL(), lt = l.transpose();
        value(0) = weigh(w, l);
        mat s = times(lt, w).template triangularView<Eigen::Lower>();
        s.diagonal() *= real(0.5);
        solve_in_place(llt.matrixU(), s);
        s.transposeInPlace();
        solve_in_place(llt.matrixU(), s);
        d_a = real(0.5) * (s + s.transpose());
    });
    offer(asked, "solve_triangular", in<mat, vec>{}, out<vec>{}, [](auto l, auto b, auto x) {
        vec y = b;
        l.template triangularView<Eigen::Lower>().solveInPlace(y);
        x = y;
    });
    offer(asked, "cholesky_solve", in<mat, vec>{}, out<vec>{}, [](auto l, auto b, auto x) {
        vec y = b;
        l.template triangularView<Eigen::Lower>().solveInPlace(y);
        l.transpose().template triangularView<Eigen::Upper>().solveInPlace(y);
        x = y;
    });
}

/// With a = Σ⁻¹ (x − μ), μ̄ = −a and Σ̄ = ½ (Σ⁻¹ − a aᵀ). `invert` sets Σ⁻¹ and returns ½ log det Σ.
template <int N, class Invert>
void gaussian_form(job& asked, const char* name, Invert invert) {
    using mat = matrix<N>;
    using vec = matrix<N, 1>;
    const auto kernel = [invert](auto sigma, auto mu, auto x, auto value, auto d_mu, auto d_sigma) {
        mat precision;
        const real half_log_det = invert(sigma.transpose(), precision);
        const vec r = x - mu, a = times(precision, r);
        value(0) = r.dot(a) / 2 + half_log_det;
        d_mu = -a;
        d_sigma.transpose() = real(0.5) * (precision - a.lazyProduct(a.transpose()));
    };
    offer(asked, "gaussian", in<mat, vec, vec>{}, out<num, vec, mat>{}, kernel, name);
}

template <int N>
void gaussian_row(job& asked) {
    using mat = matrix<N>;
    gaussian_form<N>(asked, "llt", [](const auto& sigma, mat& precision) {
        const Eigen::LLT<mat> llt(sigma);
        mat w = mat::Identity(sigma.rows(), sigma.rows());
        solve_in_place(llt.matrixL(), w);
        precision = times(mat(w.transpose()), w);
        return llt.matrixLLT().diagonal().array().log().sum();
    });
    if constexpr (N != Dynamic && N <= 4) {
        gaussian_form<N>(asked, "cofactors", [](const mat& sigma, mat& precision) {
            precision = sigma.inverse();
            return std::log(sigma.determinant()) / 2;
        });
    }
}

const topic cholesky([](job& asked) {
    at_size<2, 3, 4, 8, 16>(asked, [&]<int N>() {
        product_rows<N>(asked);
        cholesky_rows<N>(asked);
        gaussian_row<N>(asked);
    });
});

}  // namespace
}  // namespace bench::eigen
