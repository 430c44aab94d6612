// grad, value_and_grad and vjp: what a variable is, how they nest, and the rule for zero cotangents.
#include "../kernels/cholesky.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"

namespace gradient_test {

using namespace test;
using ream::grad;
using ream::shape;

namespace {

using expr = lazy<double>;

array<double> scalar(double x) { return given({1, 1}, {x}); }
double item(const expr& x) { return fetch(x).item(); }

}  // namespace

BOOST_AUTO_TEST_SUITE(gradients)

BOOST_AUTO_TEST_CASE(a_batched_argument_gets_one_gradient_per_item_and_a_shared_one_the_total) {
    const auto x = given({3, 2, 1}, {1, 2, 3, 4, 5, 6});
    const auto w = given<float>({2, 1}, {10, 20});
    const auto f = [](const auto& a, const auto& b, const auto& /*unused*/) { return sum(a * b); };
    const auto [value, dx, dw, dz] = ream::eval(ream::value_and_grad(f, x, w, given<cfloat>({2}, {1, 2})));
    CHECK_CLOSE(value, 0, values({3, 1, 1}, {50, 110, 170}));
    CHECK_CLOSE(dx, 0, values({3, 2, 1}, {10, 20, 10, 20, 10, 20}));
    CHECK_CLOSE(dw, 0, values<float>({2, 1}, {9, 12}));
    CHECK_CLOSE(dz, 0, values<cfloat>({2}, {0, 0}));
}

BOOST_AUTO_TEST_CASE(an_empty_batch_gives_a_shared_argument_zeros) {
    const auto f = [](const expr& w) { return sum(matmul(array<double>({0, 2, 2}) + w, w)); };
    CHECK_CLOSE(grad(f, given({2, 2}, {1, 2, 3, 5})), 0, values({2, 2}, {0, 0, 0, 0}));
}

BOOST_AUTO_TEST_CASE(each_argument_is_a_fresh_variable) {
    const expr x = scalar(3);
    const auto [first, second] = grad([](const expr& a, const expr& b) { return a * a * b; }, x, x);
    BOOST_CHECK_EQUAL(item(first), 18);
    BOOST_CHECK_EQUAL(item(second), 9);
    BOOST_CHECK_EQUAL(item(grad([&](const expr& a) { return a * x; }, x)), 3);
    BOOST_CHECK_EQUAL(item(grad([&](const expr& /*a*/) { return x; }, x)), 0);
    BOOST_CHECK_EQUAL(item(grad([](const expr& a) { return a; }, x * x)), 1);
}

BOOST_AUTO_TEST_CASE(an_inner_gradient_may_capture_the_outer_argument) {
    // d/dx (x d/dy (x + y)) is 1, and 2 if the two variables are confused.
    const auto confusable = [](const expr& x) { return x * grad([&](const expr& y) { return x + y; }, x); };
    BOOST_CHECK_EQUAL(item(grad(confusable, scalar(1))), 1);
    const auto mixed = [](const expr& x) { return grad([&](const expr& y) { return x * x * y; }, scalar(5)); };
    BOOST_CHECK_EQUAL(item(grad(mixed, scalar(3))), 6);
}

BOOST_AUTO_TEST_CASE(derivatives_nest_to_any_order) {
    std::function<expr(const expr&)> f = [](const expr& x) { return x * exp(2 * x); };
    for (int order = 1; order <= 4; ++order) {
        f = [f](const expr& x) { return grad(f, x); };
        BOOST_CHECK_CLOSE(item(f(scalar(0.5))), std::ldexp(1 + order, order - 1) * std::exp(1), 1e-12);
    }
}

BOOST_AUTO_TEST_CASE(a_zero_first_cotangent_keeps_its_second_derivative) {
    const auto curvature = [](const std::function<expr(const expr&)>& inner, double at) {
        const auto f = [&](const expr& x) {
            const expr residual = inner(x) - stop_gradient(inner(x));
            return residual * residual;
        };
        return item(grad([&](const expr& x) { return grad(f, x); }, scalar(at)));
    };
    // Each is twice the square of the inner slope.
    BOOST_CHECK_EQUAL(curvature([](const expr& x) { return x * x; }, 3), 72);
    BOOST_CHECK_EQUAL(curvature([](const expr& x) { return x * x * x; }, 2), 288);
    BOOST_CHECK_EQUAL(curvature([](const expr& x) { return matmul(x, x); }, 3), 72);
    BOOST_CHECK_EQUAL(curvature([](const expr& x) { return cholesky(x); }, 4), 0.125);
    BOOST_CHECK_EQUAL(curvature([](const expr& x) { return solve_triangular(x, scalar(4), ream::lower); }, 2), 2);
    BOOST_CHECK_EQUAL(curvature([](const expr& x) { return cholesky_solve(x, scalar(4)); }, 2), 2);
}

BOOST_AUTO_TEST_CASE(a_gradient_is_never_cut_in_silence) {
    const auto x = scalar(3);
    const auto evaluating = [](const expr& a) { return a * ream::eval(a + a); };
    CHECK_THROWS(ream::error, "stop_gradient", grad(evaluating, x));
    const auto planning = [](const expr& a) {
        return a * ream::plan(grad([&](const expr& b) { return a * b; }, a)).run();
    };
    CHECK_THROWS(ream::error, "stop_gradient", grad(planning, x));
    BOOST_CHECK_EQUAL(item(grad([](const expr& a) { return a * ream::eval(stop_gradient(a + a)); }, x)), 6);
    BOOST_CHECK_EQUAL(item(grad([&](const expr& a) { return a * ream::eval(x + x); }, x)), 6);
    expr escaped;
    (void)grad([&](const expr& a) { return escaped = a * a; }, x);
    BOOST_CHECK_EQUAL(item(escaped), 9);
}

BOOST_AUTO_TEST_CASE(a_pullback_takes_a_cotangent_per_output_and_may_be_called_again) {
    const auto f = [](const expr& a, const expr& b) { return std::tuple{a * b, a + b, a > b}; };
    const auto [outputs, pull] = ream::vjp(f, given({2}, {1, 2}), given({}, {5}));
    CHECK_CLOSE(std::get<1>(outputs), 0, values({2}, {6, 7}));
    const auto [da, db] = pull(given({2}, {1, 10}), 100, 0);
    CHECK_CLOSE(da, 0, values({2}, {105, 150}));
    CHECK_CLOSE(db, 0, values({}, {221}));
    CHECK_CLOSE(std::get<1>(pull(0, 1, 0)), 0, values({}, {2}));
    const auto& pullback = pull;
    CHECK_THROWS(ream::shape_error, "shapes (2) and (3)", pullback(given({3}, {1, 2, 3}), 0, 0));
    CHECK_THROWS(ream::shape_error, "ream::grad: f must return 1 x 1 matrices, but gave shape (2, 1)",
                 grad([](const expr& a) { return a; }, given({2, 1}, {1, 2})));
}

BOOST_AUTO_TEST_CASE(complex_gradients_point_uphill) {
    const auto f = [](const lazy<cdouble>& z) { return real(lazy<cdouble>(z * lazy<cdouble>(conj(z)))); };
    CHECK_CLOSE(grad(f, given<cdouble>({1, 1}, {{3, 4}})), 0, values<cdouble>({1, 1}, {{6, 8}}));
}

BOOST_AUTO_TEST_CASE(a_loop_over_slices_is_differentiable) {
    const auto filter = [](const lazies<double>& x) -> lazies<double> {
        expr state = ream::index(x[0], 1, 0);
        lazies<double> history;
        for (int t = 1; t < 6; ++t) history.push_back(state = matmul(x[1], state) * ream::index(x[0], 1, t));
        return {stack(history, 1), x[0]};
    };
    CHECK_DERIVATIVES(double, filter, {random<double>({9, 6, 2, 1}, 1), values({2, 2}, {0.5, 0.25, -0.5, 0.125})});
}

BOOST_AUTO_TEST_CASE(a_plan_of_a_gradient_follows_its_argument) {
    array<double> x = scalar(8);
    ream::plan step(grad([](const expr& a) { return a * a; }, x));
    for (int k = 0; k < 3; ++k) x -= 0.25 * step.run();
    BOOST_CHECK_EQUAL(x.item(), 1);
}

BOOST_AUTO_TEST_CASE(a_dropped_matrix_stays_out_of_a_shared_gradient) {
    const auto x = given({5, 1, 1}, {1, test::nan, 2, inf, 3});
    const auto f = [&](const expr& w) { return where(isfinite(x), expr(matmul(x, w) + matmul(w, x) + x * w), 0); };
    BOOST_CHECK_EQUAL(item(grad(f, scalar(2))), 18);
}

BOOST_AUTO_TEST_CASE(the_gradient_of_an_index_taken_many_times_keeps_its_digits) {
    const std::vector<int> picks(100000, 1);
    const auto pull = ream::vjp([&](const lazy<float>& x) { return take(x, picks, 0); }, array<float>(shape{2})).second;
    CHECK_CLOSE(pull(0.3), 1e-6, values<float>({2}, {0, 30000}));
}

BOOST_AUTO_TEST_CASE(the_gradient_of_a_product_divides_by_nothing) {
    const auto [loss, g] =
        ream::value_and_grad([](const expr& x) { return sum(prod(x, 1)); }, given({3, 3}, {2, 0, 7, 0, 3, 0, 2, 3, 5}));
    CHECK_CLOSE(loss, 1e-12, values({1, 1}, {30}));
    CHECK_CLOSE(g, 1e-12, values({3, 3}, {0, 14, 0, 0, 0, 0, 15, 10, 6}));
}

BOOST_AUTO_TEST_CASE(the_norm_of_zero_has_gradient_zero) {
    const auto [loss, g] =
        ream::value_and_grad([](const expr& x) { return sum(pow(norm(x, 1), 2)); }, given({2, 3}, {0, 0, 0, 2, 3, 6}));
    CHECK_CLOSE(loss, 1e-12, values({1, 1}, {49}));
    CHECK_CLOSE(g, 1e-12, values({2, 3}, {0, 0, 0, 4, 6, 12}));
}

BOOST_AUTO_TEST_CASE(what_where_drops_stays_out_of_the_gradient) {
    const auto f = [](const expr& x) { return sum(where(x > 1, sqrt(x), 3 * x), 0); };
    const auto [loss, g] = ream::value_and_grad(f, given({3}, {4, 0, -9}));
    CHECK_CLOSE(loss, 1e-12, values({1}, {-25}));
    CHECK_CLOSE(g, 1e-12, values({3}, {0.25, 3, 3}));
}

BOOST_AUTO_TEST_CASE(a_norm_at_extreme_scales) {
    const auto x = given<float>({2, 2}, {3e25F, 4e25F, 3e-25F, 4e-25F});
    const auto n = fetch(norm(x, 1));
    BOOST_CHECK_CLOSE_FRACTION(n(0, 0), 5e25F, 1e-6);
    BOOST_CHECK_CLOSE_FRACTION(n(1, 0), 5e-25F, 1e-6);
    CHECK_CLOSE(grad([](const lazy<float>& v) { return sum(norm(v, 1)); }, x), 3e-7,
                values<float>({2, 2}, {0.6F, 0.8F, 0.6F, 0.8F}));
}

BOOST_AUTO_TEST_CASE(long_float_sums_keep_their_digits) {
    constexpr std::int64_t count = 25165824;
    const auto row = given<float>({2}, {1, 0.3F}), w = given<float>({2}, {1, 1});
    const auto want = values<float>({2}, {25165824, 7549747.5F});
    // As rows of one matrix, and as a batch, which the host sums across tiles.
    for (const shape& s : {shape{count, 2}, shape{count, 1, 2}}) {
        const lazy<float> x = broadcast_to(row, s);
        CHECK_CLOSE(reshape(sum(x, 0), shape{2}), 1e-5, want);
        CHECK_CLOSE(grad([&](const lazy<float>& v) { return sum(x * v); }, w), 1e-5, want);
    }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace gradient_test
