// Times 100,000 fits of a peak beside their peers, and a batch in which a few fits are slow. It prints Markdown.
#include <cstdio>
#include <numeric>
#include <ream/least_squares.hpp>
#include <ream/random.hpp>

#include "fit_peers.hpp"
#include "timing.hpp"

namespace {

using array = ream::array<double>;
using lazy = ream::lazy<double>;
constexpr std::int64_t count = 100000;

lazy peak(const lazy& p) {
    static const array xs({1, jobs::side}, {0, 1, 2, 3, 4});
    const lazy sharpness = -0.5 / square(entry(p, 3, 0));
    const lazy distance = square(xs - entry(p, 1, 0)) + square(transpose(xs) - entry(p, 2, 0));
    return entry(p, 0, 0) * exp(distance * sharpness) + entry(p, 4, 0);
}

struct spots {
    array typical = array({jobs::parameters, 1}, {500, 2, 2, 1, 10});
    array truth = typical + array({jobs::parameters, 1}, {100, 0.5, 0.5, 0.2, 5}) *
                                (2 * ream::random_uniform<double>({count, jobs::parameters, 1}, 1) - 1);
    array images = peak(truth) + 5 * ream::random_normal<double>({count, jobs::side, jobs::side}, 2);
    array starts = broadcast_to(typical, truth.shape());

    [[nodiscard]] auto fit(std::optional<double> tolerance = {}) const {
        return ream::least_squares([&](const lazy& p) { return peak(p) - images; }, starts,
                                   {.tolerance = tolerance, .batch_axes = 1});
    }

    template <class Fit>
    void fit_each(Fit fit_one, double tolerance, array& answers) const {
        for (std::int64_t i = 0; i < count; ++i) {
            jobs::point::Map(&answers(i, 0, 0)) =
                fit_one(&images(i, 0, 0), jobs::point::Map(&starts(i, 0, 0)), tolerance);
        }
    }
};

double evaluations_of(const std::vector<ream::fit_outcome>& outcomes) {
    return std::transform_reduce(outcomes.begin(), outcomes.end(), 0.0, std::plus{},
                                 [](const ream::fit_outcome& o) { return static_cast<double>(o.steps + 1); });
}

/// Each solver gets the loosest tolerance at which every parameter of every fit has so many digits.
void time_fits(const spots& data, int digits) {
    const array exact = data.fit(0).parameters;
    array answers = exact;
    const std::vector<std::function<void(double)>> solvers{
        [&](double tolerance) { answers = data.fit(tolerance).parameters; },
        [&](double tolerance) { data.fit_each(jobs::fit_by_ceres, tolerance, answers); },
        [&](double tolerance) { data.fit_each(jobs::fit_by_hand, tolerance, answers); }};
    const auto error = [&] { return eval(max(max(abs(answers - exact) / data.typical), 0)).item(); };
    std::vector<std::function<void()>> forms;
    for (const auto& solve : solvers) {
        double tolerance = 0.1;
        for (solve(tolerance); !(error() <= std::pow(10.0, -digits)); solve(tolerance)) {
            if ((tolerance /= 2) < 1e-15) throw std::runtime_error("a solver does not reach the accuracy");
        }
        forms.emplace_back([solve, tolerance] { solve(tolerance); });
    }
    const std::vector<double> times = jobs::times_of(forms);
    std::printf("| %d | %.1f | %.1f | %.1f | %.1f× |\n", digits, times[0], times[1], times[2],
                std::min(times[1], times[2]) / times[0]);
}

/// One fit in a hundred starts far away. The other batch says what a step costs.
void time_slow_fits(const spots& even) {
    spots uneven = even;
    for (std::int64_t i = 0; i < count; i += 100) jobs::point::Map(&uneven.starts(i, 0, 0)) << 1, 9, -5, 30, 300;
    const std::vector<double> times = jobs::times_of({[&] { (void)even.fit(); }, [&] { (void)uneven.fit(); }});
    const double quick = evaluations_of(even.fit().outcomes), all = evaluations_of(uneven.fit().outcomes);
    std::printf("\nWith the default tolerance, a fit takes %.1f evaluations and all take %.1f ms. ", quick / count,
                times[0]);
    std::printf("When one in a hundred takes %.0f, the batch costs %.2f times the sum of its fits' own steps.\n\n",
                (all - 0.99 * quick) / (0.01 * count), times[1] / all / (times[0] / quick));
}

}  // namespace

int main() try {
    const spots data;
    std::printf("| Digits | ream, ms | TinySolver with Jets | By hand on Eigen | Speed-up |\n|--:|--:|--:|--:|--:|\n");
    for (const int digits : {3, 6}) time_fits(data, digits);
    time_slow_fits(data);
    return 0;
} catch (const std::exception& e) {
    std::printf("bench/jobs: %s\n", e.what());
    return 1;
}
