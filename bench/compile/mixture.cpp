// What the compile-time row builds by default: a mixture's log-likelihood with all its gradients, from files.
#include <iostream>
#include <ream/ream.hpp>
#include <string>

int main(int /*argc*/, char** argv) {
    const auto load = [&](const char* name) { return ream::load_npy<double>(std::string(argv[1]) + name); };
    const auto points = as_vectors(load("/points.npy"));
    const auto loglik = [&](const auto& means, const auto& covariances, const auto& logits) {
        const auto l = unsqueeze(cholesky(covariances), 1);
        const auto z = solve_triangular(l, points - unsqueeze(as_vectors(means), 1), ream::lower);
        const auto densities = -0.5 * sum(z * z) - sum(log(diagonal(l)));
        const auto log_weights = unsqueeze(as_scalars(logits - logsumexp(logits, 0)), 1);
        return batch_sum(logsumexp(densities + log_weights, 0));
    };
    const auto [value, d_means, d_covariances, d_logits] =
        ream::eval(ream::value_and_grad(loglik, load("/means.npy"), load("/covariances.npy"), load("/logits.npy")));
    std::cout << value << '\n' << d_means << '\n' << d_covariances << '\n' << d_logits << '\n';
}
