// Levenberg-Marquardt on one problem, against closed forms and the conditions for a minimum.
#include <ream/tensor_map.hpp>

#include "../kernels/cholesky.hpp"
#include "../kernels/lstsq.hpp"
#include "../support/fits.hpp"

namespace least_squares_test {

using namespace test;
using namespace test::fits;
using ream::fit_status;
using ream::shape;

BOOST_AUTO_TEST_SUITE(nonlinear_least_squares)

auto fit(const function& f, const expr& start, const ream::least_squares_options& o = {}) {
    return ream::least_squares(f, start, o);
}
auto fit(const function& f, const expr& start, const limits& bounds, const ream::least_squares_options& o = {}) {
    return ream::least_squares(f, start, bounds, o);
}

void check_answer(const function& f, const expr& start, const expr& want, double tolerance) {
    const auto found = fit(f, start);
    BOOST_TEST(found.converged());
    CHECK_CLOSE(found.parameters, tolerance, fetch(want));
}

expr rosenbrock(const expr& p) { return concat(expr(10 * (at(p, 1) - at(p, 0) * at(p, 0))), expr(1 - at(p, 0)), 0); }

BOOST_AUTO_TEST_CASE(a_linear_model_has_the_solution_and_covariance_of_lstsq) {
    // The last is too large for the Gram matrix.
    for (const shape& s : {shape{2, 1}, shape{9, 4}, shape{60, 20}}) {
        const expr a = place(random<double>(s, 1)), b = place(random<double>({s[0], 1}, 2)), x = lstsq(a, b);
        const function residual = [&](const expr& p) -> expr { return matmul(a, p) - b; };
        const expr start = ream::zeros<double>(x.shape()), inverse = inv(matmul(transpose(a), a));
        const auto found = fit(residual, start, {.covariance = ream::fit_covariance::scaled});
        const double squares = fetch(squared_norm(residual(x))).item();
        BOOST_TEST(found.converged());
        CHECK_CLOSE(found.parameters, 1e-8, fetch(x));
        BOOST_CHECK_CLOSE_FRACTION(found.value(), squares / 2, 1e-13);
        CHECK_CLOSE(found.covariance(), 1e-12, fetch(inverse * (squares / static_cast<double>(s[0] - s[1]))));
        CHECK_CLOSE(fit(residual, start, {.covariance = ream::fit_covariance::absolute}).covariance(), 1e-12,
                    fetch(inverse));
        CHECK_THROWS(ream::error, "set the option .covariance", fit(residual, start).covariance());
    }
}

BOOST_AUTO_TEST_CASE(it_follows_a_valley_and_ends_at_zero_or_singular_minima) {
    check_answer(rosenbrock, column({-1.2, 1}), column({1, 1}), 1e-14);
    check_answer([](const expr& p) -> expr { return sin(p); }, column({1, -0.5}), column({0, 0}), 1e-15);
    check_answer([](const expr& p) -> expr { return p * p + 1; }, column({2}), column({0}), 1e-7);
    // Fewer residuals than parameters, one of which has no effect.
    check_answer([](const expr& p) -> expr { return exp(at(p, 1)) - 2; }, column({7, 0}), column({7, std::log(2)}),
                 1e-14);
}

BOOST_AUTO_TEST_CASE(units_that_are_powers_of_two_change_no_step) {
    const expr y = noisy_decay(column({3, 1, 0.5}), 0.05), start = column({1, 3, 0});
    const auto plain = fit([&](const expr& p) -> expr { return decay(p) - y; }, start);
    for (const double size : {0x1p-600, 0x1p-40, 0x1p600}) {
        const expr units = column({0x1p100, 0x1p-100, 0x1p7});
        const auto other = fit([&](const expr& p) -> expr { return expr(decay(p * units) - y) * size; }, start / units);
        BOOST_TEST(other.converged());
        BOOST_TEST(other.outcomes[0].steps == plain.outcomes[0].steps);
        CHECK_CLOSE(other.parameters * units, 1e-12, fetch(plain.parameters));
    }
}

BOOST_AUTO_TEST_CASE(a_start_whose_residual_nearly_overflows_is_no_minimum) {
    check_answer([](const expr& p) -> expr { return exp(p) - 1e300; }, column({706}), column({std::log(1e300)}), 1e-14);
}

BOOST_AUTO_TEST_CASE(rounding_in_a_stiff_residual_or_in_its_terms_does_not_mislead_it) {
    const function stiff = [](const expr& p) -> expr {
        return concat(expr(1e12 * (at(p, 0) - 1000)), expr(exp(at(p, 1)) - 3), 0);
    };
    check_answer(stiff, column({1000, 0}), column({1000, std::log(3)}), 1e-14);
    check_answer([](const expr& p) -> expr { return exp(p) - 1 - 1e-10; }, column({0}), column({1e-10}), 1e-15);
    check_answer([](const expr& p) -> expr { return p * p; }, column({1}), column({0}), 1e-100);
    // How far away it started says nothing of whether it has ended at a minimum.
    const function edge = [](const expr& p) -> expr { return concat(expr(exp(p)), expr(sqrt(p) + 1), 0); };
    for (const double start : {5, 50})
        BOOST_TEST((fit(edge, column({start})).outcomes[0].status == fit_status::stalled));
}

BOOST_AUTO_TEST_CASE(a_condition_whose_square_is_beyond_rounding_keeps_its_digits) {
    const expr a = given({3, 2}, {1, 1, 1e-10, 0, 0, 1e-10}), b = column({3, 1e-10, 2e-10});
    check_answer([&](const expr& p) -> expr { return matmul(a, p) - b; }, column({0, 0}), column({1, 2}), 1e-5);
}

BOOST_AUTO_TEST_CASE(redundant_parameters_converge_without_wandering_and_have_no_covariance) {
    const expr y = noisy_decay(column({3, 1, 0.5}), 0.05);
    const auto right = fit([&](const expr& p) -> expr { return decay(p) - y; }, column({1, 1, 0}));
    const auto merged = [](const expr& p) -> expr {
        return ream::concat({expr(at(p, 0) + at(p, 3)), at(p, 1), at(p, 2)}, 0);
    };
    const auto found = fit([&](const expr& p) -> expr { return decay(merged(p)) - y; }, column({0.5, 1, 0, 0.5}),
                           {.covariance = ream::fit_covariance::scaled});
    BOOST_TEST(found.converged());
    CHECK_CLOSE(merged(found.parameters), 1e-7, fetch(right.parameters));
    CHECK_CLOSE(at(found.parameters, 0), 1e-3, fetch(at(found.parameters, 3)));
    BOOST_TEST(fetch(found.covariance())(0, 0) == inf);

    // The last column is the small difference of two large ones.
    const expr late = array<double>(1e4 + 0.37 * decay_times());
    const auto line =
        fit([&](const expr& p) -> expr { return at(p, 0) * late + at(p, 1) + expr(at(p, 2) * expr(late - 1e4)) - y; },
            column({0, 0, 0}), {.covariance = ream::fit_covariance::scaled});
    BOOST_TEST(line.converged());
    BOOST_TEST(fetch(max(abs(line.parameters))).item() < 1e3);
    BOOST_TEST(fetch(line.covariance())(0, 0) == inf);
}

BOOST_AUTO_TEST_CASE(it_backs_off_from_nan_from_a_failed_matrix_and_from_a_plateau) {
    check_answer([](const expr& p) -> expr { return log(p) + 5; }, column({10}), column({std::exp(-5)}), 1e-14);
    check_answer([](const expr& p) -> expr { return cholesky(p) - 0.125; }, column({9}), column({1.0 / 64}), 1e-14);
    const expr times = column({1, 2, 3, 5, 7, 10});
    const auto saturation = [&](const expr& p) -> expr { return at(p, 0) * expr(1 - exp(expr(-at(p, 1) * times))); };
    const expr truth = column({300, 0.4});
    check_answer([&](const expr& p) -> expr { return saturation(p) - saturation(truth); }, column({1, 1}), truth,
                 1e-13);

    // The loss falls all the way to the edge of its domain, which is no minimum.
    const auto edge = fit([](const expr& p) -> expr { return where(p > 1, p, test::nan); }, column({2}));
    BOOST_TEST((edge.outcomes[0].status == fit_status::stalled));
    CHECK_CLOSE(edge.parameters, 1e-12, values({1, 1}, {1}));
}

BOOST_AUTO_TEST_CASE(bounds_hold_and_the_gradient_pushes_against_those_that_are_met) {
    const auto wall = fit(rosenbrock, column({-3, 9}), {column({-inf, -inf}), column({0.5, 2})});
    BOOST_TEST(wall.converged());
    CHECK_CLOSE(wall.parameters, 1e-8, values({2, 1}, {0.5, 0.25}));
    for (unsigned seed = 0; seed < 12; ++seed) {
        BOOST_TEST_INFO_SCOPE("seed " << seed);
        const expr a = place(random<double>({7, 5}, seed)), b = place(random<double>({7, 1}, seed + 50));
        const auto found = fit([&](const expr& p) -> expr { return matmul(a, p) - b; },
                               place(random<double>({5, 1}, seed)), {column({0}), column({0.4})});
        const host x = fetch(found.parameters),
                   slope = fetch(matmul(transpose(a), expr(matmul(a, found.parameters) - b)));
        BOOST_TEST(found.converged());
        for (int i = 0; i < 5; ++i) BOOST_TEST(std::abs(std::clamp(x(i, 0) - slope(i, 0), 0.0, 0.4) - x(i, 0)) < 1e-7);
    }
    CHECK_THROWS(ream::linalg_error, "lower bound above its upper",
                 fit(rosenbrock, column({0, 0}), {column({1}), column({0})}));
    CHECK_THROWS(ream::shape_error, "does not fit a parameter",
                 fit(rosenbrock, column({0, 0}), {column({0, 0, 0}), column({1})}));
}

BOOST_AUTO_TEST_CASE(equal_bounds_fix_a_parameter_and_leave_it_out_of_the_covariance) {
    const expr y = noisy_decay(column({3, 1, 0.5}), 0.05);
    const ream::least_squares_options o{.covariance = ream::fit_covariance::scaled};
    const auto held = fit([&](const expr& p) -> expr { return decay(p) - y; }, column({1, 2, 0}),
                          {column({-inf, -inf, 0.5}), column({inf, inf, 0.5})}, o);
    const auto two =
        fit([&](const expr& p) -> expr { return decay(concat(p, column({0.5}), 0)) - y; }, column({1, 2}), o);
    CHECK_CLOSE(block(held.covariance(), 0, 0, 2, 2) / two.covariance(), 1e-7, values({2, 2}, {1, 1, 1, 1}));
    CHECK_CLOSE(block(held.covariance(), 2, 0, 1, 3), 0, host(shape{1, 3}));
    const auto steep = fit([](const expr& p) -> expr { return at(p, 0) + expr(sqrt(at(p, 1))) - 2; }, column({0, 0}),
                           {column({-inf, 0}), column({inf, 0})});
    CHECK_CLOSE(steep.parameters, 1e-15, values({2, 1}, {2, 0}));
}

BOOST_AUTO_TEST_CASE(a_robust_loss_ends_where_its_own_slopes_cancel) {
    const host y = values({6, 1}, {0.9, 1, 1.05, 1.3, 1.1, 1e6});
    constexpr double c = 0.2;
    using curve = double (*)(double);
    const std::tuple<ream::fit_loss, curve, curve> losses[] = {
        {ream::fit_loss::huber, [](double t) { return std::abs(t) < 1 ? t * t : 2 * std::abs(t) - 1; },
         [](double t) { return std::clamp(t, -1.0, 1.0); }},
        {ream::fit_loss::soft_l1, [](double t) { return 2 * std::hypot(1, t) - 2; },
         [](double t) { return t / std::hypot(1, t); }},
        {ream::fit_loss::cauchy, [](double t) { return std::log1p(t * t); }, [](double t) { return t / (1 + t * t); }}};
    for (const auto& [loss, rho, half_slope] : losses) {
        const auto found =
            fit([&](const expr& p) -> expr { return p - place(y); }, column({0}), {.loss = loss, .loss_scale = c});
        const double x = fetch(found.parameters).item();
        double value = 0, slope = 0;
        for (int i = 0; i < 6; ++i) {
            value += c * c * rho((x - y(i, 0)) / c) / 2;
            slope += half_slope((x - y(i, 0)) / c);
        }
        BOOST_TEST(found.converged());
        BOOST_TEST(std::abs(x - 1.1) < 0.1);
        BOOST_TEST(std::abs(slope) < 1e-6);
        BOOST_CHECK_CLOSE_FRACTION(found.value(), value, 1e-12);
    }
}

BOOST_AUTO_TEST_CASE(an_outlier_pulls_no_harder_for_being_beyond_the_rounding_of_the_loss) {
    host y = fetch(noisy_decay(column({3, 1, 0.5}), 0.05));
    for (const ream::fit_loss loss : {ream::fit_loss::huber, ream::fit_loss::soft_l1, ream::fit_loss::cauchy}) {
        const auto with_outlier = [&](double size) {
            y(6, 0) = size;
            return fit([&](const expr& p) -> expr { return decay(p) - place(y); }, column({1, 2, 0}),
                       {.loss = loss, .loss_scale = 0.2});
        };
        const host right = fetch(with_outlier(1e7).parameters);
        for (const double size : {1e15, 9.97e36, 1e200}) {
            BOOST_TEST_INFO_SCOPE("loss " << static_cast<int>(loss) << ", outlier " << size);
            const auto found = with_outlier(size);
            BOOST_TEST(found.converged());
            CHECK_CLOSE(found.parameters, 1e-6, right);
        }
    }
}

BOOST_AUTO_TEST_CASE(the_start_may_be_a_map_or_a_tuple_and_complex) {
    const expr y = decay(column({3, 1, 0.5}));
    using map = ream::tensor_map<double, std::string, space>;
    const map start{{"curve", column({1, 2})}, {"offset", column({1})}}, lower{{"offset", column({0.75})}};
    const auto named =
        ream::least_squares([&](auto& p) { return decay(concat(p.lookup("curve"), p.lookup("offset"), 0)) - y; }, start,
                            ream::fit_bounds{lower, 2.5});
    BOOST_TEST(fetch(named.parameters.lookup("curve"))(0, 0) == 2.5);
    BOOST_TEST(fetch(named.parameters.lookup("offset")).item() == 0.75);

    const lazy<cfloat> one = given<cfloat>({1, 1}, {{1, 1}});
    const auto roots = [](const auto& p) {
        const auto& [u, v] = p;
        return std::tuple{u * u - cfloat(3, 4), v * u - cfloat(0, 5)};
    };
    const auto found = ream::least_squares(roots, std::tuple{one, one});
    BOOST_TEST(found.converged());
    CHECK_CLOSE(std::get<0>(found.parameters), 1e-6, values<cfloat>({1, 1}, {{2, 1}}));
    CHECK_CLOSE(std::get<1>(found.parameters), 1e-6, values<cfloat>({1, 1}, {{1, 2}}));
}

BOOST_AUTO_TEST_CASE(a_fit_inside_grad_never_cuts_the_gradient_in_silence) {
    const expr start = column({0}), at = column({3});
    const auto captures = [&](const expr& t) -> expr {
        return fit([&](const expr& p) -> expr { return p - 2 * t; }, start).parameters;
    };
    const auto is_bounded = [&](const expr& t) -> expr {
        return fit([](const expr& p) -> expr { return p - 9; }, start, {start, t}).parameters;
    };
    const auto stops = [&](const expr& t) -> expr { return t * captures(stop_gradient(t)); };
    CHECK_THROWS(ream::error, "use find_least_squares", ream::grad(captures, at));
    CHECK_THROWS(ream::error, "use find_least_squares", ream::grad(is_bounded, at));
    CHECK_CLOSE(ream::grad(stops, at), 1e-7, values({1, 1}, {6}));
}

BOOST_AUTO_TEST_CASE(bad_options_and_shapes_are_named) {
    const expr start = column({0, 0});
    CHECK_THROWS(ream::error, "ream::least_squares: steps must not be negative", fit(rosenbrock, start, {.steps = -1}));
    CHECK_THROWS(ream::error, "loss_scale must be positive", fit(rosenbrock, start, {.loss_scale = 0}));
    CHECK_THROWS(ream::shape_error, "the residual must start with the batch (2",
                 fit([](const expr& p) -> expr { return sum(p); }, start, {.batch_axes = 1}));
    CHECK_THROWS(ream::error, "traced once", fit([](const expr& p) -> expr { return array<double>(p); }, start));
    const auto unmoved = fit(rosenbrock, start, {.steps = 0});
    BOOST_TEST((unmoved.outcomes[0].status == fit_status::out_of_steps));
    BOOST_TEST(unmoved.value() == 0.5);
    BOOST_TEST(unmoved.outcomes[0].gradient == 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace least_squares_test
