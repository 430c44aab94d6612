// The log-likelihood of a linear state-space model, with its gradients in A, C, Q and R.
#include "measure.hpp"

int main(int argc, char** argv) {
    return bench::run(argc, argv, []<class T>(const bench::job<T>& job) {
        const auto y = as_vectors(permute(input(job, 4), {1, 0, 2}));
        const auto loglik = [&](const auto& a, const auto& c, const auto& any_q, const auto& any_r) {
            const ream::lazy<T> q = 0.5 * (any_q + transpose(any_q)), r = 0.5 * (any_r + transpose(any_r));
            const auto step = [&](const auto& state, const auto& observed) {
                const auto& [m, p, total] = state;
                const auto cp = matmul(c, p);
                const auto l = cholesky(matmul(cp, transpose(c)) + r);
                const auto z = solve_triangular(l, observed - matmul(c, m), ream::lower);
                const auto w = solve_triangular(l, cp, ream::lower);
                return std::tuple{matmul(a, m + matmul(transpose(w), z)),
                                  matmul(a, p - matmul(transpose(w), w), transpose(a)) + q,
                                  total - sum(0.5 * z * z + log(diagonal(l)))};
            };
            const std::int64_t n = a.shape()[-1];
            return std::get<2>(ream::scan(step, std::tuple{ream::zeros<T>({n, 1}), ream::eye<T>(n), T(0)}, y));
        };
        const auto [value, d_a, d_c, d_q, d_r] =
            ream::value_and_grad(loglik, input(job, 0), input(job, 1), input(job, 2), input(job, 3));
        measure(job, value, d_a, d_c, d_q, d_r);
    });
}
