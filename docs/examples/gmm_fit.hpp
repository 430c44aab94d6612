// The model that gmm fits, and the fit.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <iostream>
#include <numbers>
#include <ream/ream.hpp>
#include <tuple>

#include "gmm_start.hpp"

namespace gmm {

using lazy = ream::lazy<double>;

/// A mixture as the likelihood uses it. Axis 1 is left for the rows of the table.
struct components {
    lazy mean;        // (K, 1, d, 1)
    lazy factor;      // (K, 1, d, d), the Cholesky factor of the covariance
    lazy log_weight;  // (K, 1, 1, 1)
};

/// Σₙ log Σₖ wₖ N(xₙ; μₖ, Lₖ Lₖᵀ). The maths is that of one row and one component; broadcasting does the rest.
inline lazy log_likelihood(const lazy& table, const components& c) {
    const double constant = 0.5 * static_cast<double>(table.shape()[1]) * std::log(2 * std::numbers::pi);
    const auto z = solve_triangular(c.factor, as_vectors(table) - c.mean, ream::lower);  // (K, N, d, 1)
    const auto joint = c.log_weight - 0.5 * sum(z * z) - sum(log(diagonal(c.factor))) - constant;
    return batch_sum(logsumexp(joint, 0));
}

/// The likelihood has no maximum: it grows without bound as a component flattens onto a few rows. Half of this penalty
/// stops that, by adding 10⁻⁹ of each column's variance to each component's sum of squares.
inline lazy flatness(const components& c, const array& spread) {
    return 1e-9 * sum(square(solve_triangular(c.factor, diag(transpose(spread)), ream::lower)));
}

/// Parameters measured from a mixture, in units of its own spread: μ = μ₀ + L₀ u and L = L₀ B, with B triangular and
/// its diagonal in logs. In the table's units the problem is scaled so badly that thousands of steps do not finish it.
struct whitening {
    array mean, factor, log_weight;

    [[nodiscard]] shape parameters() const { return {factor.shape()[0], 1, factor.shape()[2], factor.shape()[2] + 2}; }

    /// Each component's parameters are a matrix [B u v], and v₀ moves its log-weight. Zeros give the mixture itself.
    [[nodiscard]] components operator()(const lazy& theta) const {
        const int64_t d = factor.shape()[-1];
        const auto b = block(theta, 0, 0, d, d), u = block(theta, 0, d, d, 1);
        const lazy w = log_weight + block(theta, 0, d + 1, 1, 1);
        return {mean + matmul(factor, u), matmul(factor, tril(b, -1) + diag(exp(diagonal(b)))), w - logsumexp(w, 0)};
    }
};

inline whitening whitening_at(const mixture& m) {
    try {
        return {unsqueeze(as_vectors(m.means), 1), unsqueeze(cholesky(m.covs), 1),
                unsqueeze(as_scalars(m.log_weights), 1)};
    } catch (const ream::linalg_error& e) {
        refuse("the start's covariance ", e.index(), " is not positive definite");
    }
}

struct fit {
    mixture found;
    array flatness;
    double log_likelihood;
    int steps;
    bool converged;
};

/// What the fit needs of the table, whose rows may be on other machines.
struct problem {
    std::function<lazy(const components&)> log_likelihood;
    int64_t rows;
    array spread;
};

inline fit maximise(const problem& table, const mixture& start, int most_steps, bool prints = true) {
    constexpr double tolerance = 1e-6;  // of the gradient per row
    constexpr int steps_per_round = 25;
    const auto rows = static_cast<double>(table.rows);

    whitening origin = whitening_at(start);
    const auto loss = [&](const lazy& theta) {
        const components c = origin(theta);
        return (0.5 * batch_sum(flatness(c, table.spread)) - table.log_likelihood(c)) / rows;
    };

    int steps = 0;
    const auto show = [&](const ream::fit_progress& p) {
        if (prints && (p.step > 0 ? p.step % (steps == 0 ? 5 : steps_per_round) == 0 : steps == 0)) {
            std::printf("%6d %24.6f %10.1e\n", steps + static_cast<int>(p.step), -rows * p.value, p.gradient);
            std::fflush(stdout);
        }
        return true;
    };
    if (prints) std::printf("\n%6s %24s %10s\n", "step", "penalised log-likelihood", "gradient");
    while (true) {
        const ream::lbfgs_options options{
            .steps = std::min(steps_per_round, most_steps - steps), .tolerance = tolerance, .progress = show};
        const auto round = ream::lbfgs(loss, array(origin.parameters()), options);
        const ream::fit_outcome outcome = round.outcomes.front();
        if (outcome.status == ream::fit_status::not_finite) refuse("the log-likelihood of the start is not finite");
        const components now = origin(round.parameters);
        if (outcome.steps == 0) {
            const auto factor = index(now.factor, 1, 0);
            const mixture found{reshape(now.mean, start.means.shape()), matmul(factor, transpose(factor)),
                                reshape(now.log_weight, start.log_weights.shape())};
            return {found, flatness(now, table.spread), eval(table.log_likelihood(now)).item(), steps,
                    round.converged()};
        }
        // The scaling goes stale as the mixture moves, so each round measures from where the last one ended.
        steps += static_cast<int>(outcome.steps);
        ream::assign(std::tie(origin.mean, origin.factor, origin.log_weight), now.mean, now.factor, now.log_weight);
    }
}

inline void report(const fit& f, int64_t rows) {
    const auto& [means, covs, log_weights] = f.found;
    std::printf("\n%s after %d steps: log-likelihood %.6f\n", f.converged ? "Converged" : "NOT converged", f.steps,
                f.log_likelihood);
    for (int64_t k = 0; k < means.shape()[0]; ++k) {
        const double weight = std::exp(log_weights(k));
        std::cout << "\nComponent " << k << ": weight " << weight << "\n  mean";
        for (int64_t j = 0; j < means.shape()[1]; ++j) std::printf(" %9.5g", means(k, j));
        std::cout << "\n  s.d.";
        for (int64_t j = 0; j < means.shape()[1]; ++j) std::printf(" %9.5g", std::sqrt(covs(k, j, j)));
        std::cout << '\n';
        if (f.flatness.data()[k] > 1e-3 * weight * static_cast<double>(rows)) {
            std::cout
                << "  Warning: this component is nearly flat, so its covariance and the log-likelihood depend on\n"
                   "  the penalty that keeps them finite. Try fewer components, or leave out columns that are\n"
                   "  labels or that follow from the others.\n";
        }
    }
}

}  // namespace gmm
