// The program of docs/guides/fits.md: an exponential decay fitted to each of many curves.
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <limits>
#include <ream/ream.hpp>

namespace {

using array = ream::array<double>;
using lazy = ream::lazy<double>;

bool run() {
    constexpr std::int64_t curves = 200, samples = 8;
    const array times({samples, 1}, {0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3});
    // p is a column that holds the amplitude and the rate.
    const auto decay = [&](const lazy& p) -> lazy { return entry(p, 0, 0) * exp(-entry(p, 1, 0) * times); };

    const array truth = ream::random_uniform<double>({curves, 2, 1}, 1, 1, 2);  // Seed 1, and the range [1, 2)
    array measured = decay(truth) + 0.01 * ream::random_normal<double>({curves, samples, 1}, 2);
    measured(17, 3, 0) = std::numeric_limits<double>::quiet_NaN();  // Spoils one curve.

    const auto residual = [&](const lazy& p) -> lazy { return decay(p) - measured; };
    const array start = ream::full({curves, 2, 1}, 1.0);
    const auto fit =
        ream::least_squares(residual, start, {.batch_axes = 1, .covariance = ream::fit_covariance::scaled});

    const array errors = sqrt(diagonal(fit.covariance()));
    std::cout.precision(3);
    std::cout << "curve 0: rate " << fit.parameters(0, 1, 0) << " +- " << errors(0, 1, 0) << ", truly "
              << truth(0, 1, 0) << '\n';

    for (std::size_t i = 0; i < fit.outcomes.size(); ++i) {
        if (fit.outcomes[i].status != ream::fit_status::converged) std::cout << "curve " << i << " did not converge\n";
    }

    const array misses = norm(fit.parameters - truth);
    bool is_right = fit.outcomes[17].status == ream::fit_status::not_finite;
    for (std::size_t i = 0; i < fit.outcomes.size(); ++i) {
        is_right &= i == 17 || (fit.outcomes[i].status == ream::fit_status::converged && misses(i, 0, 0) < 0.1);
    }
    return is_right;
}

}  // namespace

int main() {
    try {
        if (run()) return 0;
        std::cerr << "fits: a fit differs from the truth\n";
    } catch (const std::exception& e) {
        std::cerr << "fits: " << e.what() << '\n';
    }
    return 1;
}
