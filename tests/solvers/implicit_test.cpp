// Roots and fits as expressions. Their derivatives are checked against differences of the solutions.
#include <ream/batched.hpp>

#include "../kernels/cholesky.hpp"
#include "../support/fits.hpp"

namespace implicit_test {

using namespace test;
using namespace test::fits;
using ream::shape;

BOOST_AUTO_TEST_SUITE(implicit_functions)

expr root_of(const function& f, const expr& start) { return ream::find_root(f, start); }

/// They run to the last digit, for the differences.
expr minimum_of(const function& f, const expr& start, ream::fit_loss loss = ream::fit_loss::squared) {
    return ream::find_least_squares(f, start, {.tolerance = 0, .loss = loss, .loss_scale = 0.05});
}

expr cube_root(const expr& a) {
    return root_of([&](const expr& x) -> expr { return x * x * x - a; }, column({1}));
}

BOOST_AUTO_TEST_CASE(a_root_has_the_derivatives_of_its_closed_form_at_every_order) {
    const expr a = given({3, 1, 1}, {8, 0.001, 50});
    function found = cube_root;
    for (double factor = 1, power = 1.0 / 3; power > -3; factor *= power--) {
        CHECK_CLOSE(found(a) / expr(pow(a, power)), 1e-12, values({3, 1, 1}, {factor, factor, factor}));
        found = [found](const expr& x) { return expr(ream::grad(found, x)); };
    }
}

BOOST_AUTO_TEST_CASE(keplers_equation_has_the_slope_of_its_inverse) {
    const expr mean_anomaly = given({3, 1, 1}, {0.1, 2, 3}), eccentricity = given({1, 1}, {0.9});
    const auto anomaly = [&](const expr& e) {
        return ream::find_root([&](const expr& x) { return x - e * sin(x) - mean_anomaly; }, mean_anomaly);
    };
    const auto slope = ream::grad(anomaly, eccentricity);
    const expr x = anomaly(eccentricity);
    CHECK_CLOSE(slope, 1e-14, fetch(index(sum(expr(sin(x) / (1 - eccentricity * cos(x))), 0), 0, 0)));
}

BOOST_AUTO_TEST_CASE(the_derivatives_of_a_matrix_root_reach_shared_and_dependent_captures) {
    const auto solution = [](const lazies<double>& given) {
        const expr a = given[0] + 4 * ream::eye<double>(2), b = matmul(a, given[1]);
        const function f = [&](const expr& x) -> expr { return matmul(a, x) + expr(sin(x)) - solve(a, b); };
        return lazies<double>{root_of(f, ream::zeros<double>({2, 2}))};
    };
    CHECK_DERIVATIVES(double, solution, {random<double>({2, 2}, 1), random<double>({3, 2, 2}, 2)});
}

BOOST_AUTO_TEST_CASE(a_root_does_not_depend_on_the_units_of_its_equations_or_unknowns) {
    for (const double size : {1.0, 1e-30, 1e12}) {
        const function circle_and_line = [&](const expr& p) -> expr {
            const expr x = at(p, 0) * size, y = at(p, 1);
            return concat(expr((x * x + y * y - 25) * size), expr(4 * x - 3 * y), 0);
        };
        CHECK_CLOSE(root_of(circle_and_line, column({1 / size, 1})) * column({size, 1}), 1e-15, values({2, 1}, {3, 4}));
    }
    CHECK_CLOSE(root_of([](const expr& x) -> expr { return exp(x) - 1; }, column({3})), 1e-15, values({1, 1}, {0}));
    CHECK_CLOSE(root_of([](const expr& x) -> expr { return cholesky(x) - 0.125; }, column({9})), 1e-15,
                values({1, 1}, {1.0 / 64}));
}

BOOST_AUTO_TEST_CASE(an_item_with_no_root_or_no_derivative_fails_alone) {
    const auto root = [](const expr& a) {
        return root_of([&](const expr& x) -> expr { return x * x - a; }, column({1}));
    };
    const expr a = given({3, 1, 1}, {4, -1, 9});
    CHECK_THROWS(ream::linalg_error,
                 "ream::find_root: 1 of 3 matrices failed; the first is [1], which did not converge", fetch(root(a)));
    CHECK_THROWS(ream::linalg_error, "not finite at its start", fetch(root(column({inf}))));
    CHECK_THROWS(ream::linalg_error, "did not converge",
                 fetch(root_of([](const expr& x) -> expr { return exp(x) + 1; }, column({50}))));
    CHECK_THROWS(ream::shape_error, "as many entries as x has",
                 root_of([](const expr& x) -> expr { return sum(x); }, column({1, 2})));
    const auto on_a_line = [](const expr& b) -> expr {
        return sum(root_of([&](const expr& x) -> expr { return column({1, 3}) * expr(sum(x) - b); }, column({1, 2})));
    };
    CHECK_THROWS(ream::linalg_error, "singular Jacobian", fetch(ream::grad(on_a_line, column({1}))));

    BOOST_TEST(fetch(status(root(a)))(1, 0, 0) == -2);
    const ream::errstate quiet(ream::on_failure::nan);
    CHECK_CLOSE(ream::grad(root, a), 1e-15, values({3, 1, 1}, {0.25, test::nan, 1.0 / 6}));
    const auto dropped = [&](const expr& s) -> expr { return where(a > 0, root(a * s), 0); };
    CHECK_CLOSE(ream::grad(dropped, column({1})), 1e-15, values({1, 1}, {2.5}));
    CHECK_CLOSE(batch_sum(ream::jacobian(dropped, column({1}))), 1e-15, values({1, 1}, {2.5}));
}

BOOST_AUTO_TEST_CASE(a_steep_edge_or_a_near_miss_is_no_root_and_a_small_root_is_found_from_zero) {
    const auto circles = [](double gap) -> function {
        return [gap](const expr& p) -> expr {
            return concat(expr(norm(expr(p - 5e6)) - 1), expr(norm(expr(p - column({5e6 + 2 + gap, 5e6}))) - 1), 0);
        };
    };
    const std::pair<function, expr> none[] = {{[](const expr& x) -> expr { return sqrt(x - 1) + 0.1; }, column({2})},
                                              {[](const expr& x) -> expr { return sqrt(x) + 0.1; }, column({2})},
                                              {[](const expr& x) -> expr { return asin(x) - 1.6; }, column({0.5})},
                                              {circles(0.1), column({5e6 + 1, 5e6 + 1})},
                                              {circles(1e-5), column({5e6 + 1, 5e6 + 1})}};
    for (const auto& each : none)
        CHECK_THROWS(ream::linalg_error, "did not converge", fetch(root_of(each.first, each.second)));
    CHECK_CLOSE(root_of(circles(-0.8), column({5e6 + 1, 5e6 + 1})) - 5e6, 1e-8, values({2, 1}, {0.6, 0.8}));

    const expr a = 1e-10 * expr(place(random<double>({300, 1, 1}, 5)));
    const auto increments = [&](const expr& x) -> expr {
        return concat(expr(exp(at(x, 0)) - 1 - a), expr(expr(exp(at(x, 1))) - expr(exp(at(x, 0)))), 1);
    };
    CHECK_CLOSE(root_of(increments, column({0, 0})) + 1, 1e-15, fetch(column({1, 1}) + log1p(a)));
}

BOOST_AUTO_TEST_CASE(a_double_root_has_no_derivative_but_a_simple_one_beside_it_has) {
    using family = expr (*)(const expr& x, const expr& a);
    const auto slope = [](family f, double a, double start) {
        const auto root = [&](const expr& b) {
            return root_of([&](const expr& x) { return f(x, b); }, column({start}));
        };
        return fetch(ream::grad(root, column({a}))).item();
    };
    const family square = [](const expr& x, const expr& a) -> expr { return x * x - a; };
    CHECK_THROWS(ream::linalg_error, "singular Jacobian", slope(square, 0, 1));
    CHECK_THROWS(ream::linalg_error, "singular Jacobian",
                 slope([](const expr& x, const expr& a) -> expr { return x * x - 2 * x + a; }, 1, 2));
    // Rounding decides whether this one reaches 0 at all.
    CHECK_THROWS(ream::linalg_error, "ream::find_root",
                 slope([](const expr& x, const expr& a) -> expr { return cos(x) - a; }, 1, 0.5));
    // Here f has no slope in a either, although the root is a.
    const auto touching = [](const expr& a) {
        return root_of([&](const expr& x) -> expr { return expr(x - a) * expr(x - a); }, column({2}));
    };
    CHECK_THROWS(ream::linalg_error, "singular Jacobian", fetch(ream::jacobian(touching, column({1}))));
    CHECK_CLOSE(root_of([](const expr& x) -> expr { return x * x * x; }, column({1})), 1e-30, values({1, 1}, {0}));
    BOOST_CHECK_CLOSE_FRACTION(slope(square, 1e-12, 1), 5e5, 1e-14);
    BOOST_CHECK_CLOSE_FRACTION(slope([](const expr& x, const expr& a) -> expr { return log(x) - a; }, -50, 1),
                               std::exp(-50), 1e-13);
    BOOST_CHECK_CLOSE_FRACTION(slope([](const expr& x, const expr& a) -> expr { return exp(x) - a; }, 2, 50), 0.5,
                               1e-14);
}

BOOST_AUTO_TEST_CASE(the_derivatives_of_a_fit_hold_where_residuals_are_left_and_under_a_robust_loss) {
    const host y = fetch(noisy_decay(decay_parameters({2, 3, 1}), 0.05));
    for (const ream::fit_loss loss : {ream::fit_loss::squared, ream::fit_loss::huber, ream::fit_loss::cauchy}) {
        const auto solution = [&](const lazies<double>& given) {
            const expr data = place(y) + 0.01 * given[0], weights = exp(expr(0.1 * given[1]));
            return lazies<double>{minimum_of([&](const expr& p) -> expr { return weights * expr(decay(p) - data); },
                                             column({3, 1, 0.5}), loss)};
        };
        CHECK_DERIVATIVES(double, solution, {random<double>(y.shape(), 3), random<double>({12, 1}, 4)});
    }
}

BOOST_AUTO_TEST_CASE(a_parameter_on_its_bound_follows_the_bound) {
    const host y = fetch(noisy_decay(decay_parameters({2, 3, 1}), 0.05));
    const auto solution = [](const lazies<double>& given) {
        const function residual = [&](const expr& p) -> expr { return decay(p) - given[0]; };
        return lazies<double>{
            ream::find_least_squares(residual, column({1, 1, 0}), limits{column({0}), given[1]}, {.tolerance = 0})};
    };
    const host upper = values({3, 1}, {2.5, 9, 9});
    BOOST_TEST(fetch(solution({place(y), place(upper)})[0])(1, 0, 0) == 2.5);
    CHECK_DERIVATIVES(double, solution, {y, upper});
    const auto pinned = [](const expr& low, const expr& high) -> expr {
        return ream::find_least_squares(function([](const expr& x) -> expr { return x + 5; }), column({0}),
                                        limits{low, high});
    };
    CHECK_CLOSE(std::get<0>(ream::grad(pinned, column({1}), column({1}))), 0, values({1, 1}, {1}));
}

BOOST_AUTO_TEST_CASE(a_fit_that_its_residuals_do_not_determine_has_no_derivative) {
    const auto first = [](const expr& y) {
        return at(minimum_of([&](const expr& p) -> expr { return at(p, 0) * at(p, 1) - y; }, column({1, 2})), 0);
    };
    CHECK_THROWS(ream::linalg_error, "no derivative", fetch(ream::grad(first, column({3, 4}))));

    // At the default tolerance, each Hessian is singular only to about √ε.
    const auto amplitude = [](const expr& y) -> expr {
        const function residual = [&](const expr& p) -> expr {
            return at(p, 0) * expr(exp(at(p, 1) - decay_times() * at(p, 2))) - y;
        };
        return sum(ream::find_least_squares(residual, column({1, 0.2, 1})));
    };
    const ream::errstate quiet(ream::on_failure::nan);
    BOOST_TEST(fetch(batch_sum(count_nonzero(
                         isfinite(ream::grad(amplitude, noisy_decay(decay_parameters({100, 3, 1}), 0.05))))))
                   .item() == 0);
}

BOOST_AUTO_TEST_CASE(roots_nest_in_a_loop_in_each_other_and_in_batched) {
    // Backward Euler for x′ = -k x³.
    const auto integrate = [](const lazies<double>& given) {
        const auto step = [&](const expr& x, const expr& h) {
            return root_of(
                [&](const expr& next) -> expr { return next + expr(h * given[1]) * expr(next * next * next) - x; }, x);
        };
        return lazies<double>{ream::scan(step, given[0], test::given({3, 1, 1}, {0.1, 0.2, 0.3}))};
    };
    CHECK_DERIVATIVES(double, integrate, {values({2, 1, 1}, {1, 2}), values({1, 1}, {1.5})});
    const function cube = [](const expr& a) {
        return root_of([&](const expr& x) -> expr { return cube_root(x) - a; }, column({5}));
    };
    CHECK_CLOSE(ream::grad(cube, column({2})), 1e-13, values({1, 1}, {12}));
    auto slope = ream::batched([](const expr& a) { return expr(ream::grad(cube_root, a)); });
    CHECK_CLOSE(slope(given({2, 1, 1}, {8, 27})), 1e-14, values({2, 1, 1}, {1.0 / 12, 1.0 / 27}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace implicit_test
