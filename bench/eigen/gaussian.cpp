// The Gaussian's nll, with its gradient by hand. With a = Σ⁻¹ (x − μ), μ̄ = −a and Σ̄ = ½ (Σ⁻¹ − a aᵀ).
#include "measure.hpp"

#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <cmath>

using bench::in;
using bench::out;

int main(int argc, char** argv) {
    return bench::run_fixed<3, 4, 8, 16, 32>(argc, argv, []<int N, class T>(const bench::job<T>& job) {
        using mat = bench::matrix<T, N>;
        using vec = bench::matrix<T, N, 1>;
        using num = bench::matrix<T, 1>;

        // `invert` sets Σ⁻¹ and returns ½ log det Σ.
        const auto nll = [&](const char* form, auto invert) {
            const auto kernel = [&](auto sigma, auto mu, auto x, auto value, auto d_mu, auto d_sigma) {
                mat precision;
                const T half_log_det = invert(sigma.transpose(), precision);  // Σᵀ = Σ, and is column-major.
                const vec r = x - mu;
                const vec a = precision.lazyProduct(r);
                value(0) = r.dot(a) / 2 + half_log_det;
                d_mu = -a;
                d_sigma.transpose() = T(0.5) * (precision - a.lazyProduct(a.transpose()));
            };
            measure(job, in<mat, vec, vec>{}, out<num, vec, mat>{}, kernel, form);
        };

        nll("llt", [](const auto& sigma, mat& precision) {
            const Eigen::LLT<mat> llt(sigma);
            mat w = mat::Identity();
            if constexpr (N <= 8) {  // Eigen unrolls a solve only for one vector, and only up to this size.
                for (int j = 0; j < N; ++j) llt.matrixL().solveInPlace(w.col(j));
            } else {
                llt.matrixL().solveInPlace(w);
            }
            const mat wt = w.transpose();
            precision = wt.lazyProduct(w);
            return llt.matrixLLT().diagonal().array().log().sum();
        });
        if constexpr (N <= 4) {
            nll("cofactors", [](const auto& sigma, mat& precision) {
                const mat s = sigma;
                precision = s.inverse();
                return std::log(s.determinant()) / 2;
            });
        }
    });
}
