// The Gaussian's negative log-likelihood, with its gradients in the mean and the covariance.
#include "measure.hpp"

int main(int argc, char** argv) {
    return bench::run(argc, argv, [](const auto& job) {
        const auto x = input(job, 2);
        const auto nll = [&](const auto& mu, const auto& sigma) {
            auto l = ream::cholesky(sigma);
            auto z = ream::solve_triangular(l, x - mu, ream::lower);
            return 0.5 * sum(z * z) + sum(log(diagonal(l)));
        };
        const auto [value, d_mu, d_sigma] = ream::value_and_grad(nll, input(job, 1), input(job, 0));
        measure(job, value, d_mu, d_sigma);
    });
}
