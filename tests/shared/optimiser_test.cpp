// adam and lbfgs.
#include <ream/optimise.hpp>
#include <ream/tensor_map.hpp>

#include "../kernels/cholesky.hpp"
#include "../support/test.hpp"

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(optimisers)

using real = lazy<double>;
using host = ream::array<double>;
template <class Key = std::string>
using map = ream::tensor_map<double, Key, space>;

BOOST_AUTO_TEST_CASE(lbfgs_solves_each_problem_of_a_batch_as_if_alone) {
    const auto fit = [](const host& centres, int batch_axes) {
        const auto a = place(centres);
        const auto rosenbrock = [&](const map<>& p) -> real {
            const real x = p.lookup("x");
            return square(a - x) + 100 * square(p.lookup("y") - square(x));
        };
        const real start = place(host(0 * centres - 1.2));
        return ream::lbfgs(rosenbrock, map<>{{"x", start}, {"y", start}}, {.batch_axes = batch_axes});
    };
    const host centres({5, 1, 1}, {1, -1.2, 0, 2, 0.5});
    const auto all = fit(centres, 1);
    BOOST_TEST(all.converged());
    CHECK_CLOSE(all.parameters.lookup("x"), 1e-7, centres);
    CHECK_CLOSE(all.parameters.lookup("y"), 1e-7, host(square(centres)));
    BOOST_TEST(all.outcomes[3].steps == fit(host({1, 1}, {2}), 0).outcomes[0].steps);
    BOOST_TEST(all.outcomes[3].steps != all.outcomes[1].steps);
}

BOOST_AUTO_TEST_CASE(lbfgs_backs_off_from_a_failed_factorisation) {
    // 50 s - log s is least at 0.02, and the first step from 0.5 lands at -0.5.
    const auto loss = [](const real& s) -> real { return 50 * s - 2 * log(cholesky(s)); };
    const auto fit = ream::lbfgs(loss, place(host({1, 1}, {0.5})));
    BOOST_TEST(fit.converged());
    CHECK_CLOSE(fit.parameters, 1e-9, host({1, 1}, {0.02}));
    CHECK_THROWS(ream::linalg_error, "cholesky", ream::lbfgs(loss, place(host({1, 1}, {-1.0}))));
    const auto stopped =
        ream::lbfgs(loss, place(host({1, 1}, {0.5})), {.progress = [](const auto& p) { return p.step < 2; }});
    BOOST_TEST((stopped.outcomes[0].status == ream::fit_status::stopped && stopped.outcomes[0].steps == 2));
}

BOOST_AUTO_TEST_CASE(adam_takes_the_published_steps) {
    double x = 1.5, m = 0, v = 0;
    for (int t = 1; t <= 20; ++t) {
        m = 0.9 * m + 0.1 * std::cos(x);
        v = 0.999 * v + 0.001 * std::cos(x) * std::cos(x);
        x -= 0.05 * m / (1 - std::pow(0.9, t)) / (std::sqrt(v / (1 - std::pow(0.999, t))) + 1e-8);
    }
    int reports = 0;
    const auto fit = ream::adam([](const map<>& p) -> real { return sin(p.lookup("x")); }, map<>{{"x", 1.5}},
                                {.steps = 20, .rate = 0.05, .progress = [&](const auto&) { return ++reports > 0; }});
    CHECK_CLOSE(fit.parameters.lookup("x"), 1e-13, host({}, {x}));
    BOOST_TEST((reports == 21 && fit.outcomes[0].status == ream::fit_status::out_of_steps));
    BOOST_TEST(fit.value() == std::sin(x), boost::test_tools::tolerance(1e-12));
}

BOOST_AUTO_TEST_SUITE_END()
