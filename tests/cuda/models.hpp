// Two models written once, for operands in either memory space.
#pragma once

#include "../kernels/cholesky.hpp"
#include "../support/test.hpp"

namespace test {

/// The negative log-likelihood of points x under Gaussians, and its gradients in mu and sigma.
template <class Array>
auto gaussian(const Array& x, const Array& mu, const Array& sigma) {
    const auto nll = [&](const auto& mean, const auto& covariance) {
        const auto l = cholesky(covariance);
        const auto z = solve_triangular(l, x - mean, ream::lower);
        return 0.5 * sum(z * z) + sum(log(diagonal(l)));
    };
    return value_and_grad(nll, mu, sigma);
}

/// The same for a mixture: x is (N, 1, d, 1), and the other operands have a batch of K components.
template <class Array>
auto mixture(const Array& x, const Array& logits, const Array& mu, const Array& sigma) {
    const auto nll = [&](const auto& weight, const auto& mean, const auto& covariance) {
        const auto l = cholesky(covariance);
        const auto z = solve_triangular(l, x - mean, ream::lower);
        const auto joint = weight - logsumexp(weight, 0) - (0.5 * sum(z * z) + sum(log(diagonal(l))));
        return -batch_sum(logsumexp(joint, 1));
    };
    return value_and_grad(nll, logits, mu, sigma);
}

inline ream::array<double> covariances(const ream::shape& s) {
    return matrices<double>(s, spectrum::clustered, symmetry::positive, 3);
}

}  // namespace test
