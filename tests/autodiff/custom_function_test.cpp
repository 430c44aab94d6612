// Rules of a user's own, and the check of their gradients.
#include <ream/optimise.hpp>
#include <ream/scan.hpp>

#include "../kernels/lu.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"
#include "../support/transformations.hpp"

namespace custom_function_test {

using namespace test;
using namespace test::transformations;
using ream::shape;

namespace {

/// A solver whose rule calls the solver.
expr own_solve(const expr& a, const expr& b) {
    const auto forward = [](const expr& m, const expr& right) { return solve(m, right); };
    const auto backward = [](const expr& x_bar, const expr& x, const expr& m, const expr& /*right*/) {
        const expr b_bar = own_solve(transpose(m), x_bar);
        return std::tuple{-matmul(b_bar, transpose(x)), b_bar};
    };
    return ream::custom_vjp(forward, backward)(a, b);
}

using rule = std::function<expr(const expr&, const expr&, const expr&)>;
function with_rule(const function& forward, const rule& backward) { return ream::custom_vjp(forward, backward); }

}  // namespace

BOOST_AUTO_TEST_SUITE(custom_functions)

BOOST_AUTO_TEST_CASE(a_custom_rule_replaces_that_of_the_forward_function) {
    const auto rounded =
        ream::custom_vjp([](const auto& x) { return sign(x); },
                         [](const auto& y_bar, const auto& /*y*/, const auto& /*x*/) { return y_bar; });
    const auto x = given({2, 1, 1}, {-3, 0.5});
    CHECK_CLOSE(rounded(x), 0, values({2, 1, 1}, {-1, 1}));
    CHECK_CLOSE(gradient([&](const expr& v) { return squared(rounded(v)); }, x), 0, values({2, 1, 1}, {-2, 2}));

    // The rule's locals are gone by the time the gradient is built, and scan builds its node again at each order.
    const function scaled_in_a_loop = [](const expr& v) -> expr {
        const auto step = [](const expr& total, const expr& /*step*/) {
            const expr factor = given({}, {3});
            return with_rule(
                [](const expr& u) { return u; },
                [&](const expr& g, const expr& /*y*/, const expr& /*u*/) { return times(g, factor); })(total);
        };
        return ream::scan(step, v, array<double>(shape{2}));
    };
    CHECK_CLOSE(gradient(scaled_in_a_loop, x), 0, values({2, 1, 1}, {9, 9}));

    const auto solver = [](const lazies<double>& v) -> lazies<double> { return {own_solve(v[0], v[1])}; };
    CHECK_DERIVATIVES(double, solver, {values({2, 2}, {2, 0.5, -0.25, 1.5}), random<double>({3, 2, 1}, 4)});
}

BOOST_AUTO_TEST_CASE(a_custom_rule_gets_zeros_for_an_unused_output_and_may_return_a_number) {
    const auto forward = [](const expr& x, const expr& y) { return std::tuple{x, y}; };
    const auto backward = [](const auto& bars, const auto& /*outputs*/, const expr& /*x*/, const expr& /*y*/) {
        return std::tuple{plus(std::get<0>(bars), times(10.0, std::get<1>(bars))), 0};
    };
    const function f = [&](const expr& x) -> expr {
        return sum(std::get<1>(ream::custom_vjp(forward, backward)(x, x)));
    };
    CHECK_CLOSE(gradient(f, given({2, 1}, {2, 3})), 0, values({2, 1}, {10, 10}));
}

BOOST_AUTO_TEST_CASE(a_custom_rule_may_not_capture_a_variable_or_give_the_wrong_shape) {
    const expr x = given({1, 1}, {2});
    const function same = [](const expr& u) { return u; };
    const rule passes = [](const expr& g, const expr& /*y*/, const expr& /*u*/) { return g; };
    const function in_forward = [&](const expr& a) {
        return with_rule([&](const expr& u) { return times(u, a); }, passes)(a);
    };
    CHECK_THROWS(ream::error, "ream::custom_vjp: the forward function captures", gradient(in_forward, x));
    const function in_backward = [&](const expr& a) {
        return with_rule(same, [&](const expr& g, const expr& /*y*/, const expr& /*u*/) { return times(g, a); })(a);
    };
    CHECK_THROWS(ream::error, "ream::custom_vjp: the backward function captures", gradient(in_backward, x));
    const function stopped = [&](const expr& a) {
        return with_rule([&](const expr& u) { return times(u, stop_gradient(a)); }, passes)(a);
    };
    CHECK_CLOSE(gradient(stopped, x), 0, values({1, 1}, {1}));
    const rule sums = [](const expr& g, const expr& /*y*/, const expr& /*u*/) { return sum(g); };
    CHECK_THROWS(ream::shape_error, "a gradient of shape (1, 1) does not fit an argument of shape (2, 2)",
                 with_rule(same, sums)(array<double>({2, 2})));
}

BOOST_AUTO_TEST_CASE(what_is_traced_without_a_value_cannot_be_evaluated) {
    const function eager = [](const expr& u) -> expr { return array<double>(squared(stop_gradient(u))); };
    const rule slope = [](const expr& g, const expr& /*y*/, const expr& u) { return times(g, plus(u, u)); };
    const function own_square = with_rule(eager, slope);
    const expr x = given({1, 1}, {3});
    CHECK_CLOSE(gradient([&](const expr& v) { return squared(own_square(v)); }, x), 0, values({1, 1}, {108}));
    BOOST_CHECK_LT(gradient_error(own_square, x), 1e-10);

    const auto looping = [&](const function& f) {
        return ream::scan([&](const expr& c, const expr&) { return f(c); }, x, array<double>(shape{2}));
    };
    CHECK_THROWS(ream::error, "depends on an argument of scan", looping(eager));
    CHECK_THROWS(ream::error, "Keep it lazy: branch with where(mask, a, b)", looping(own_square));
    const auto reads_its_slice = [&](const expr& /*c*/, const expr& slice) { return eager(slice); };
    CHECK_THROWS(ream::error, "an argument of scan", ream::scan(reads_its_slice, x, array<double>({2, 1, 1})));
    // What the body captures has one value for all steps.
    CHECK_CLOSE(looping([&](const expr& c) { return plus(c, eager(x)); }), 0, values({1, 1}, {21}));

    const rule reads_cotangent = [&](const expr& g, const expr& /*y*/, const expr& /*u*/) { return eager(g); };
    const rule reads_argument = [&](const expr& /*g*/, const expr& /*y*/, const expr& u) { return eager(u); };
    for (const rule& backward : {reads_cotangent, reads_argument})
        CHECK_THROWS(ream::error, "an argument of a custom_vjp's backward", with_rule(squared, backward)(x));

    CHECK_THROWS(ream::error, "the parameters of a fit", ream::lbfgs(own_square, x));
    CHECK_THROWS(ream::error, "the parameters of a fit", ream::adam(own_square, x));
}

BOOST_AUTO_TEST_CASE(check_grad_tells_a_right_gradient_from_a_wrong_one_at_any_scale) {
    const auto square_with_slope = [](double slope) {
        return with_rule(squared,
                         [=](const expr& g, const expr& /*y*/, const expr& x) { return times(times(g, x), slope); });
    };
    for (const double scale : {1e-30, 1.0, 1e30}) {
        const expr x = times(place(random<double>({5, 2, 2}, 5)), scale);
        BOOST_CHECK_LT(gradient_error(square_with_slope(2), x), 1e-10);
        BOOST_CHECK_GT(gradient_error(square_with_slope(2.002), x), 1e-4);
        BOOST_CHECK_GT(gradient_error(square_with_slope(0), x), 0.1);
    }
    BOOST_CHECK_LT(gradient_error(squared, array<double>({2, 2})), 1e-10);
    BOOST_TEST(std::isnan(gradient_error(square_with_slope(test::nan), given({2}, {1, 2}))));

    double drawn = 0;
    BOOST_CHECK_LT(gradient_error([&](const expr& x) { return times(x, ++drawn); }, given({2}, {1, 2})), 1e-10);

    // The longer steps leave the domain, which is no failure.
    const function factor = [](const expr& a) { return cholesky(plus(a, transpose(a))); };
    BOOST_CHECK_LT(gradient_error(factor, given({2, 2}, {1, 0.9999, 0.9999, 1})), 1e-7);
    const auto product = [](const lazy<cfloat>& a, const lazy<cfloat>& b) { return matmul(a, b); };
    BOOST_CHECK_LT(ream::check_grad(product, place(random<cfloat>({3, 2}, 6)), place(random<cfloat>({4, 2, 2}, 7))),
                   1e-3);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace custom_function_test
