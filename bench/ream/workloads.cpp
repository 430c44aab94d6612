// Whole models, each a loss with its gradients. bench/README.md describes them.
#include <cmath>
#include <numbers>

#include "offer.hpp"

namespace bench {
namespace {

void offer_mixture(job& asked) {
    const auto points = input(asked, 0);
    const auto loglik = [&](const auto& means, const auto& covariances, const auto& logits) {
        const auto l = unsqueeze(cholesky(covariances), 1);
        const auto z = solve_triangular(l, points - unsqueeze(means, 1), ream::lower);
        const auto log_weights = unsqueeze(logits - logsumexp(logits, 0), 1);
        return batch_sum(logsumexp(log_weights - sum(log(diagonal(l))) - 0.5 * sum(z * z), 0));
    };
    offer_gradients(asked, loglik, input(asked, 1), input(asked, 2), input(asked, 3));
}

void offer_kalman(job& asked) {
    const auto y = as_vectors(permute(input(asked, 4), {1, 0, 2}));
    const auto loglik = [&](const auto& a, const auto& c, const auto& any_q, const auto& any_r) {
        const lazy q = 0.5 * (any_q + transpose(any_q)), r = 0.5 * (any_r + transpose(any_r));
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
        const std::int64_t n = asked.n();
        return std::get<2>(ream::scan(step, std::tuple{ream::zeros<real>({n, 1}), ream::eye<real>(n), real(0)}, y));
    };
    offer_gradients(asked, loglik, input(asked, 0), input(asked, 1), input(asked, 2), input(asked, 3));
}

/// A weighted fit, by least squares or else by the normal equations, which square the condition number.
lazy fit_tensors(const lazy& design, const lazy& weights, const lazy& logs, bool by_normal_equations) {
    const lazy a = weights * design, b = weights * logs;
    if (by_normal_equations) return cholesky_solve(cholesky(matmul(transpose(a), a)), matmul(transpose(a), b));
    return lstsq(a, b);
}

void offer_diffusion(job& asked) {
    const auto design = index(input(asked, 1), 0, 0);
    const auto mean_anisotropy = [&](const auto& signal) {
        const auto logs = log(maximum(signal, 1e-4));
        const auto weights = exp(matmul(design, lstsq(design, logs)));
        const lazy fitted = fit_tensors(design, weights, logs, asked.row == "diffusion_normal");
        const auto entries = take(fitted, {0, 1, 3, 1, 2, 4, 3, 4, 5}, -2);
        const auto rates = maximum(eigvalsh(reshape(entries, ream::shape{asked.count(), 3, 3})), 1e-9);
        return batch_mean(std::sqrt(1.5) * norm(rates - mean(rates)) / norm(rates));
    };
    offer_gradients(asked, mean_anisotropy, input(asked, 0));
}

/// The best rotation's trace is also the sum of the singular values, the last one signed.
void offer_alignment(job& asked) {
    for (const bool rotates : {true, false}) {
        const auto squared_distances = [&](const auto& structures) {
            const lazy x = structures - mean(structures, -2), size = sum(square(x));
            const lazy h = matmul(transpose(unsqueeze(x, 1)), unsqueeze(x, 0)), s = svdvals(h);
            const lazy traces = rotates ? lazy(sum(nearest_rotation(h) * h))
                                        : lazy(sum(s) - where(det(h) < 0, 2 * block(s, 2, 0, 1, 1), 0));
            return batch_sum(unsqueeze(size, 1) + unsqueeze(size, 0) - 2 * traces);
        };
        offer_gradients(asked, squared_distances, input(asked, 0));
        asked.forms.back().name = rotates ? "rotation" : "svdvals";
    }
}

void offer_gaussian_process(job& asked) {
    const auto times = input(asked, 0);
    const auto lag = times - transpose(times);
    const auto loglik = [&](const auto& log_theta, const auto& y) {
        const lazy theta = exp(log_theta);
        const auto t = [&](int i) { return block(theta, i, 0, 1, 1); };
        const auto smooth = [&](int i) { return square(t(i)) * exp(-0.5 * square(lag / t(i + 1))); };
        const auto seasonal = smooth(2) * exp(-2 * square(sin(std::numbers::pi * lag) / t(4)));
        const auto irregular = square(t(5)) * pow(1 + square(lag / t(6)) / (2 * t(7)), -t(7));
        const auto noise = smooth(8) + square(t(10)) * ream::eye<real>(times.shape()[1]);
        const auto l = cholesky(smooth(0) + seasonal + irregular + noise);
        const auto z = solve_triangular(l, y, ream::lower);
        return -0.5 * sum(z * z) - sum(log(diagonal(l)));
    };
    offer_gradients(asked, loglik, input(asked, 1), input(asked, 2));
}

const topic workload_rows([](job& asked) {
    if (asked.row == "mixture") offer_mixture(asked);
    if (asked.row == "kalman") offer_kalman(asked);
    if (asked.row == "diffusion" || asked.row == "diffusion_normal") offer_diffusion(asked);
    if (asked.row == "alignment") offer_alignment(asked);
    if (asked.row == "gaussian_process") offer_gaussian_process(asked);
});

}  // namespace
}  // namespace bench
