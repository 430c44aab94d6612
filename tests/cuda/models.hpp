// Models written once, for operands in either memory space.
#pragma once

#include <ream/scan.hpp>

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

/// Kalman filters, each with its own model or all with one: the transition and its noise, and the observation and its
/// noise.
template <class T, class Array = ream::array<T>>
struct filters {
    Array series, a, q, c, r;

    filters() = default;
    filters(std::int64_t steps, std::int64_t count, std::int64_t states, std::int64_t seen, bool share_model = false)
        : series(random<T>({steps, count, seen, 1}, 1)),
          a(0.3 * random<T>({share_model ? 1 : count, states, states}, 2)),
          q(ream::cast<T>(covariances(a.shape()))),
          c(random<T>({a.shape()[0], seen, states}, 3)),
          r(ream::cast<T>(covariances({a.shape()[0], seen, seen}))) {}

    [[nodiscard]] auto on_device() const {
        filters<T, array<T>> moved;
        std::tie(moved.series, moved.a, moved.q, moved.c, moved.r) =
            std::tuple(place(series), place(a), place(q), place(c), place(r));
        return moved;
    }

    /// The negative log-likelihood of each, and its gradients in the model.
    [[nodiscard]] auto gradients() const {
        const auto nll = [&](const auto& move, const auto& drift, const auto& look, const auto& blur) {
            const auto step = [&](const auto& before, const auto& y) {
                const auto& [mean, spread, loss] = before;
                const auto ahead = matmul(move, mean);
                const auto wider = matmul(move, spread, transpose(move)) + drift;
                const auto root = cholesky(matmul(look, wider, transpose(look)) + blur);
                const auto gain = transpose(solve_triangular(root, matmul(look, wider), ream::lower));
                const auto surprise = solve_triangular(root, y - matmul(look, ahead), ream::lower);
                return std::tuple{ahead + matmul(gain, surprise), wider - matmul(gain, transpose(gain)),
                                  loss + 0.5 * sum(square(surprise)) + sum(log(diagonal(root)))};
            };
            const std::int64_t states = a.shape()[1];
            return std::get<2>(
                ream::scan(step, std::tuple{ream::zeros<T>({states, 1}), ream::eye<T>(states), T(0)}, series));
        };
        return value_and_grad(nll, a, q, c, r);
    }
};

}  // namespace test
