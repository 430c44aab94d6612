// adam and lbfgs.
#include <functional>
#include <numbers>
#include <ream/optimise.hpp>
#include <ream/tensor_map.hpp>

#include "../kernels/cholesky.hpp"
#include "../support/test.hpp"

namespace optimiser_test {

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(optimisers)

using real = lazy<double>;
using host = ream::array<double>;
template <class Key = std::string>
using map = ream::tensor_map<double, Key, space>;

using real_types = std::tuple<float, double>;
/// One type for most losses, so that the optimisers compile once.
template <class T>
using loss_of = std::function<lazy<T>(const lazy<T>&)>;
template <class T>
constexpr double rounding = std::numeric_limits<T>::epsilon();

template <class T>
ream::array<T> column_of(const std::vector<double>& entries) {
    ream::array<T> column(shape{std::ssize(entries), 1});
    std::transform(entries.begin(), entries.end(), column.data(), [](double x) { return static_cast<T>(x); });
    return column;
}

template <class T>
auto minimise(const loss_of<T>& loss, const std::vector<double>& start, const ream::lbfgs_options& options = {}) {
    return ream::lbfgs(loss, place(column_of<T>(start)), options);
}

template <class T>
void check_minimum(const loss_of<T>& loss, const std::vector<double>& start, const std::vector<double>& want) {
    const auto fit = minimise(loss, start);
    BOOST_TEST(fit.converged());
    CHECK_CLOSE(fit.parameters, std::sqrt(rounding<T>), column_of<T>(want));
}

/// Least at (1, 1), where it is 0.
template <class T>
lazy<T> valley(const lazy<T>& p) {
    const lazy<T> x = block(p, 0, 0, 1, 1), y = block(p, 1, 0, 1, 1), along = 1 - x, across = y - x * x;
    return along * along + 100 * across * across;
}

template <class T>
lazy<T> squares(const lazy<T>& x) {
    return sum(x * x);
}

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
    // 50 s - log s is least at 0.02, and the search from 0.5 steps beyond 0.
    const auto loss = [](const real& s) -> real { return 50 * s - 2 * log(cholesky(s)); };
    const auto fit = ream::lbfgs(loss, place(host({1, 1}, {0.5})));
    BOOST_TEST(fit.converged());
    CHECK_CLOSE(fit.parameters, 1e-9, host({1, 1}, {0.02}));
    CHECK_THROWS(ream::linalg_error, "cholesky", ream::lbfgs(loss, place(host({1, 1}, {-1.0}))));
    const auto stopped =
        ream::lbfgs(loss, place(host({1, 1}, {0.5})), {.progress = [](const auto& p) { return p.step < 2; }});
    BOOST_TEST((stopped.outcomes[0].status == ream::fit_status::stopped && stopped.outcomes[0].steps == 2));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(lbfgs_converges_in_any_units, T, real_types) {
    const double big = std::is_same_v<T, float> ? 1e7 : 1e40, small = 1 / big;
    const double cases[][3] = {{1, 1, 1},         {small, 1, 1},   {big, 1, 1},     {1, big, big},
                               {1, small, small}, {1, small, big}, {small, big, 1}, {big, 1e3, 1e-3}};
    for (const auto& units : cases) {
        const auto unit_of_loss = static_cast<T>(units[0]);
        const lazy<T> unit = place(column_of<T>({units[1], units[2]}));
        for (const T least : {T(0), T(5)}) {
            const loss_of<T> loss = [&](const lazy<T>& p) -> lazy<T> {
                return unit_of_loss * (valley<T>(p / unit) + least);
            };
            for (const double from : {0.0, -1.2}) {
                BOOST_TEST_CONTEXT("units " << units[0] << ' ' << units[1] << ' ' << units[2] << ", from " << from) {
                    const auto fit = minimise(loss, {from * units[1], -from * units[2]});
                    BOOST_TEST(fit.converged());
                    CHECK_CLOSE(fit.parameters / unit, std::sqrt(rounding<T>), column_of<T>({1, 1}));
                }
            }
        }
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(lbfgs_is_not_misled_by_a_steep_start_or_an_offset, T, real_types) {
    constexpr bool single = std::is_same_v<T, float>;
    const double ln2 = std::numbers::ln2, far = single ? 1e15 : 1e100;
    check_minimum<T>([](const lazy<T>& x) -> lazy<T> { return sum(exp(x) - 2 * x); }, {single ? 80 : 400, -3},
                     {ln2, ln2});
    check_minimum<T>([](const lazy<T>& x) { return squares<T>(x - 1); }, {far, 3}, {1, 1});
    check_minimum<T>([](const lazy<T>& x) -> lazy<T> { return valley(x) + 1 / static_cast<T>(rounding<T>); }, {-1.2, 1},
                     {1, 1});

    const double origin = single ? 1e4 : 1e9;
    const lazy<T> offset = place(column_of<T>({origin, origin}));
    const auto fit = minimise<T>([&](const lazy<T>& x) -> lazy<T> { return sum(exp(x - offset) - 2 * (x - offset)); },
                                 {origin + 3, origin - 2});
    CHECK_CLOSE(fit.parameters - offset, 2 * origin * rounding<T>, column_of<T>({ln2, ln2}));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(lbfgs_converges_where_the_parameters_or_the_loss_are_zero, T, real_types) {
    const lazy<T> weights = place(column_of<T>({1, 3, 10}));
    const loss_of<T> bowl = [&](const lazy<T>& x) -> lazy<T> { return squares<T>(weights * x) + squares<T>(sum(x)); };
    check_minimum<T>(bowl, {1, -2, 3}, {0, 0, 0});
    check_minimum<T>([&](const lazy<T>& x) -> lazy<T> { return bowl(x) + 1; }, {1, -2, 3}, {0, 0, 0});
    check_minimum<T>([](const lazy<T>& x) { return squares<T>(x * x); }, {1, -2}, {0, 0});
    // On the way to 1, these parameters look like ones that vanish. 0 is a maximum.
    const auto well = minimise<T>([](const lazy<T>& x) { return squares<T>(x * x - 1); }, {4 / std::sqrt(rounding<T>)});
    BOOST_TEST((well.converged() && well.value() < rounding<T>));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(lbfgs_stays_at_a_minimum, T, real_types) {
    const auto exact = minimise<T>(valley<T>, {1, 1});
    BOOST_TEST((exact.converged() && exact.outcomes[0].steps == 0));

    // The gradient at the mean is rounding alone.
    for (const double mean : {0.0, 0.7}) {
        const lazy<T> data = place(column_of<T>({mean + 0.1, mean + 0.2, mean - 0.3, mean + 1.3, mean - 1.3}));
        const auto fit = minimise<T>([&](const lazy<T>& x) { return squares<T>(data - x); }, {mean});
        BOOST_TEST(fit.converged());
        CHECK_CLOSE(fit.parameters, 4 * rounding<T>, column_of<T>({mean}));
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(lbfgs_claims_no_minimum_that_it_has_not_reached, T, real_types) {
    for (const T unit : {T(1e-12), T(1), T(1e12)}) {
        const loss_of<T> loss = [&](const lazy<T>& x) -> lazy<T> { return unit * valley(x); };
        for (const std::int64_t steps : {0, 1, 10}) {
            BOOST_TEST(
                (minimise(loss, {-1.2, 1}, {.steps = steps}).outcomes[0].status == ream::fit_status::out_of_steps));
        }
        // It falls all the way to a wall at 1, beyond which it is NaN.
        const loss_of<T> walled = [&](const lazy<T>& x) -> lazy<T> { return unit * (x + sqrt(x - 1) * (x - 1)); };
        BOOST_TEST((minimise(walled, {3}).outcomes[0].status == ream::fit_status::stalled));
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(lbfgs_leaves_a_plateau_while_another_parameter_converges, T, real_types) {
    const double far = std::is_same_v<T, float> ? 20 : 50;
    for (const T unit : {T(1), T(1e9)}) {
        const loss_of<T> loss = [&](const lazy<T>& p) -> lazy<T> {
            return squares<T>(exp(block(p, 0, 0, 1, 1)) / unit - 2) + squares<T>(block(p, 1, 0, 1, 1) - 1);
        };
        const double best = std::log(2 * static_cast<double>(unit));
        for (const double below : {far + 0.5, 2 * far}) check_minimum(loss, {best - below, 0}, {best, 1});
    }
    const double logit = std::log(0.3 / 0.7);
    check_minimum<T>([](const lazy<T>& p) { return squares<T>(sigmoid(p) - T(0.3)); }, {far + 10, -1}, {logit, logit});
}

BOOST_AUTO_TEST_CASE_TEMPLATE(lbfgs_does_not_end_on_a_maximum_between_two_close_minima, T, real_types) {
    for (const T least : {T(1e-2), T(1e-3), T(1e-4)}) {
        const loss_of<T> wells = [&](const lazy<T>& p) -> lazy<T> {
            return squares<T>(squares<T>(block(p, 0, 0, 1, 1)) - least * least) + squares<T>(block(p, 1, 0, 1, 1));
        };
        for (const double from : {10.0, 100.0, 1000.0}) {
            const auto fit = minimise(wells, {from, 1});
            const T found = std::abs(fetch(fit.parameters).data()[0]);
            BOOST_TEST((fit.converged() && std::abs(found / least - 1) < T(1e-3)), found << " from " << from);
        }
    }
}

BOOST_AUTO_TEST_CASE(lbfgs_does_not_take_a_narrow_valley_for_a_minimum) {
    // A Gaussian [Σ μ] is fitted to data of mean 5 u and covariance 4 u² I. On the way, Σ is singular but for rounding.
    using single = lazy<float>;
    const single root = place(ream::array<float>({3, 3}, {2, 0, 0, 0, 2, 0, 0, 0, 2}));
    const auto start = place(ream::array<float>({3, 4}, {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0}));
    const single centre = place(column_of<float>({5, 5.1, 4.8}));
    for (const float u : {2e-4F, 1e-4F, 3e-5F, 1e-5F, 1e-6F, 1e-7F}) {
        const loss_of<float> loss = [&](const single& p) -> single {
            const single l = cholesky(block(p, 0, 0, 3, 3)), offset = block(p, 0, 3, 3, 1) - u * centre;
            const auto distance = [&](const single& x) { return squares<float>(solve_triangular(l, x, ream::lower)); };
            return 0.5F * (distance(offset) + distance(u * root)) + sum(log(diagonal(l)));
        };
        const auto fit = ream::lbfgs(loss, start);
        const double excess = fit.value() - (1.5 + 3 * std::log(2.0 * u));
        BOOST_TEST(fit.converged() == (excess < 1e-4), "u = " << u << ", excess = " << excess);
    }
}

/// The least squares of `rows` values on a constant, the times `origin`, `origin` + 1, …, and `others` more columns.
/// The least residuals are all ±1, so the least loss is `rows`. Returns whether the fit converged, and its true loss.
template <class T>
auto fit_trend(double origin, std::int64_t rows, std::int64_t others) {
    ream::array<T> columns(shape{rows, 2 + others}), values(shape{rows, 1});
    for (std::int64_t i = 0; i < rows; ++i) {
        // In each four rows the residuals are 1, -1, -1, 1, which is orthogonal to any column that is linear there.
        const auto time = static_cast<double>(i), group = static_cast<double>(i - i % 4);
        columns(i, 0) = 1;
        columns(i, 1) = static_cast<T>(origin + time);
        values(i, 0) = static_cast<T>(5 + time / 4 + (i % 4 == 0 || i % 4 == 3 ? 1 : -1));
        for (std::int64_t j = 0; j < others; ++j) {
            columns(i, 2 + j) = static_cast<T>(std::sin(group * group * static_cast<double>(j + 1)));
            values(i, 0) += columns(i, 2 + j);
        }
    }
    const lazy<T> x = place(columns), y = place(values);
    const auto fit = minimise<T>([&](const lazy<T>& p) { return squares<T>(matmul(x, p) - y); },
                                 std::vector<double>(static_cast<std::size_t>(2 + others)));
    const ream::array<T> found = fetch(fit.parameters);
    long double loss = 0;
    for (std::int64_t i = 0; i < rows; ++i) {
        long double residual = -values(i, 0);
        for (std::int64_t j = 0; j < 2 + others; ++j) residual += static_cast<long double>(columns(i, j)) * found(j, 0);
        loss += residual * residual;
    }
    return std::pair(fit.converged(), static_cast<double>(loss));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(lbfgs_follows_a_narrow_valley_to_its_end, T, real_types) {
    constexpr bool single = std::is_same_v<T, float>;
    for (const double origin : {2e3, single ? 45e3 : 1.7e9, single ? 1e5 : 1.7e12}) {
        const auto [converged, loss] = fit_trend<T>(origin, 32, 0);
        BOOST_TEST((converged && loss < 32.1), "origin " << origin << ", loss " << loss);
    }
    // Many easy directions must not hide the hard one.
    const auto [converged, loss] = fit_trend<T>(single ? 1e6 : 1.7e12, 320, 40);
    BOOST_TEST((!converged || loss < 321), "loss " << loss);

    // So far from 0, the valley is about as narrow as the rounding of the parameters.
    const double origin = single ? 1e6 : 1e14;
    const auto bent = minimise<T>([&](const lazy<T>& p) { return valley<T>(p - static_cast<T>(origin)); },
                                  {origin - 1.2, origin + 1});
    BOOST_TEST((!bent.converged() || bent.value() < 0.1), "loss " << bent.value());
}

BOOST_AUTO_TEST_CASE_TEMPLATE(lbfgs_stays_in_the_basin_of_its_start, T, real_types) {
    const loss_of<T> ripples = [](const lazy<T>& p) -> lazy<T> {
        return 1 - cos(p - 1000) + T(1e-4) * squares<T>(p - 1000);
    };
    for (const double from : {-1.5, -0.9, -0.3, 0.1, 0.62, 2.0}) {
        const auto fit = minimise(ripples, {1000 + from});
        BOOST_TEST((fit.converged() && std::abs(fetch(fit.parameters).item() - 1000) < 1e-3), "from " << from);
    }
    for (const double from : {1e-9, 3e-7, 1e-5, 0.02})
        check_minimum<T>([](const lazy<T>& p) -> lazy<T> { return cos(p); }, {from}, {std::numbers::pi});
}

BOOST_AUTO_TEST_CASE_TEMPLATE(lbfgs_soon_converges_on_a_loss_that_decays_to_its_infimum, T, real_types) {
    const auto check = [](const loss_of<T>& loss, const std::vector<double>& start, double infimum) {
        const auto fit = minimise(loss, start, {.steps = 100});
        BOOST_TEST((fit.converged() && fit.outcomes[0].steps < 100));
        BOOST_TEST(fit.value() - infimum < 10 * std::sqrt(rounding<T>));
    };
    check([](const lazy<T>& p) -> lazy<T> { return exp(-p); }, {0}, 0);
    check([](const lazy<T>& p) -> lazy<T> { return 1 / p; }, {1}, 0);
    for (const T infimum : {T(0), T(1)}) {
        const loss_of<T> partly = [&](const lazy<T>& p) -> lazy<T> {
            return squares<T>(block(p, 0, 0, 1, 1) - 1) + exp(block(p, 1, 0, 1, 1)) + infimum;
        };
        check(partly, {0, 0}, infimum);
    }
    // Logistic regression, on points times their labels. The weights (1, 1, 1) separate them.
    const lazy<T> points = place(ream::array<T>({5, 3}, {2, -1, 0, -1, 3, -1, 0, -2, 3, 1, 1, 1, 4, -1, -2}));
    check([&](const lazy<T>& w) -> lazy<T> { return mean(softplus(-matmul(points, w))); }, {0, 0, 0}, 0);

    // These decay for a long way too, even when measured in small units, but then they turn.
    for (const T unit : {T(1), T(1e-20)}) {
        check_minimum<T>([&](const lazy<T>& p) -> lazy<T> { return unit * (exp(p) - p); }, {60}, {0});
        check_minimum<T>([&](const lazy<T>& p) -> lazy<T> { return unit * (exp(-2 * p) - 2 * exp(-p)); }, {-30}, {0});
    }
}

BOOST_AUTO_TEST_CASE(lbfgs_reports_each_step_once) {
    std::vector<ream::fit_progress> reports;
    const auto record = [&](const ream::fit_progress& now) {
        reports.push_back(now);
        return true;
    };
    const auto fit = minimise<double>(valley<double>, {-1.2, 1}, {.progress = record});
    BOOST_REQUIRE_EQUAL(std::ssize(reports), fit.outcomes[0].steps + 1);
    for (std::int64_t step = 0; step < std::ssize(reports); ++step) BOOST_TEST(reports.data()[step].step == step);
    BOOST_TEST((reports.front().unfinished == 1 && reports.back().unfinished == 0));
}

BOOST_AUTO_TEST_CASE(a_tolerance_bounds_the_gradient_in_its_own_units) {
    const loss_of<double> loss = [](const real& x) { return squares<double>(x * x - 2); };
    double last = inf, last_but_one = inf;
    const auto record = [&](const ream::fit_progress& now) {
        last_but_one = std::exchange(last, now.gradient);
        return true;
    };
    BOOST_TEST(minimise(loss, {3}, {.tolerance = 0.01, .progress = record}).converged());
    BOOST_TEST((last <= 0.01 && last_but_one > 0.01));
    BOOST_TEST(minimise(loss, {3}, {.tolerance = 84}).outcomes[0].steps == 0);
    BOOST_TEST((minimise(loss, {3}, {.tolerance = 1e-30}).outcomes[0].status == ream::fit_status::stalled));

    const auto start = place(column_of<double>({3}));
    BOOST_TEST(ream::adam(loss, start, {.rate = 0.1, .tolerance = 0.01, .progress = record}).converged());
    BOOST_TEST((last <= 0.01 && last_but_one > 0.01));
}

BOOST_AUTO_TEST_CASE(adam_goes_on_past_a_flat_minibatch) {
    array<double> target = place(column_of<double>({0}));
    const loss_of<double> hinge = [&](const real& x) -> real { return maximum(target - x, 0); };
    const auto start = place(column_of<double>({1}));
    const auto next_batch = [&](const ream::fit_progress& now) {
        ream::assign(std::tie(target), place(column_of<double>({now.step % 3 == 1 ? 4.0 : 0.0})));
        return true;
    };
    const auto fit = ream::adam(hinge, start, {.steps = 300, .rate = 0.1, .progress = next_batch});
    BOOST_TEST((fit.converged() && fetch(fit.parameters).item() >= 4));
    // This one ends on a flat minibatch, far from the minimum.
    const auto brief = ream::adam(hinge, start, {.steps = 6, .rate = 0.1, .progress = next_batch});
    BOOST_TEST((brief.outcomes[0].gradient == 0 && brief.outcomes[0].status == ream::fit_status::out_of_steps));

    // Without a callback the data cannot change.
    const auto fixed = ream::adam(hinge, start);
    BOOST_TEST((fixed.converged() && fixed.outcomes[0].steps == 0));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(adam_takes_the_same_steps_in_any_units_of_the_loss, T, real_types) {
    const auto after_20_steps = [](double unit, double epsilon = ream::adam_options{}.epsilon) {
        const loss_of<T> loss = [&](const lazy<T>& x) -> lazy<T> { return static_cast<T>(unit) * squares(x); };
        return fetch(
            ream::adam(loss, place(column_of<T>({3, -4})), {.steps = 20, .rate = 0.1, .epsilon = epsilon}).parameters);
    };
    // The squares of these gradients are out of range.
    const double big = std::is_same_v<T, float> ? 1e25 : 1e200;
    for (const double unit : {1 / big, 1e-10, big}) CHECK_CLOSE(place(after_20_steps(unit)), 1e-3, after_20_steps(1));
    // An epsilon that the caller sets is in the units of the gradient.
    CHECK_CLOSE(place(after_20_steps(1e-12, 1e-3)), 1e-6, column_of<T>({3, -4}));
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

}  // namespace optimiser_test
