// Second derivatives where kinks cancel, against the smooth function that they add up to.
#include "../kernels/cholesky.hpp"
#include "../kernels/matrix_functions.hpp"
#include "../support/literals.hpp"
#include "../support/second_order.hpp"

namespace kinks_test {

using namespace test;
using namespace test::second_order;
using ream::shape;

BOOST_AUTO_TEST_SUITE(kinks)

BOOST_AUTO_TEST_CASE(kinks_that_cancel_leave_the_hessian_of_the_smooth_whole) {
    const expr x = given({3, 2, 1}, {0, 0, 0, 0.5, -0.25, 0});
    const std::vector<function> forms{
        [](const expr& v) -> expr { return square(clamp(norm(v), 0, 1)); },
        [](const expr& v) { return sum_of_squares(positive(modulus(v))); },
        [](const expr& v) { return positive(sum_of_squares(v)); },
        [](const expr& v) -> expr { return sum(modulus(squared(v))); },
        [](const expr& v) -> expr { return sum(square(maximum(v, 0)) + square(minimum(v, 0))); },
        [](const expr& v) { return sum_of_squares(minus(positive(v), positive(-v))); },
        [](const expr& v) { return sum_of_squares(maximum(v, -v)); },
        [](const expr& v) { return sum_of_squares(where(v > 0, v, minimum(v, 0))); },
        [](const expr& v) { return sum_of_squares(where(v >= 0, abs(v), -abs(v))); },
        [](const expr& v) -> expr { return sum(times(norm(v, -1), modulus(v))); },
        [](const expr& v) -> expr { return sum(sign(v) * v * abs(v)); },
        [](const expr& v) -> expr { return sum(times(plus(modulus(v), 1.0), minus(modulus(-v), 1.0))); },
        [](const expr& v) { return times(0.25, squared(plus(length(v), modulus(length(v))))); },
        [](const expr& v) {
            return sum_of_squares(max(concat(std::vector<expr>{v, -v, times(v, 0.0)}, -1), -1));
        },
        [](const expr& v) {
            return positive(ream::custom_vjp(sum_of_squares, [](const expr& y_bar, const expr&, const expr& at) {
                return times(y_bar, plus(at, at));
            })(v));
        },
    };
    for (std::size_t k = 0; k < forms.size(); ++k) {
        BOOST_TEST_INFO_SCOPE("form " << k);
        check_hessian(forms[k], sum_of_squares, x);
        check_hessian([&](const expr& v) { return in_loop(forms[k], v, k % 2 == 0); }, sum_of_squares, x);
    }
    check_hessian([](const expr& v) -> expr { return sum(in_loop(modulus, squared(v), true)); }, sum_of_squares, x);
    const function shifted = [](const expr& v) -> expr { return 2 * sum(positive(minus(1.0, cos(v)))); };
    CHECK_CLOSE(hessian_of(shifted, given({2, 1}, {0, 0})), 1e-15, values({2, 2}, {2, 0, 0, 2}));
    const auto in_float = [](const lazy<float>& v) -> lazy<float> { return sum(maximum(lazy<float>(1 - cos(v)), 0)); };
    CHECK_CLOSE(ream::hessian(in_float, given<float>({1, 1}, {0})), 1e-6, values<float>({1, 1}, {1}));
}

BOOST_AUTO_TEST_CASE(they_cancel_across_the_batch_in_a_function_of_eigenvalues_and_at_the_fourth_order) {
    const function across = [](const expr& v) -> expr {
        const expr a = slice(v, 0, 0, 1), b = slice(v, 0, 1, 2);
        return times(modulus(minus(a, b)), modulus(minus(b, a)));
    };
    CHECK_CLOSE(curvature(across, given({2, 1, 1}, {1, 1}), given({2, 1, 1}, {1, 0})), 0, values({2, 1, 1}, {2, -2}));
    const function spectral = [](const expr& a) -> expr {
        return trace(
            funmh(symmetric(a), [](const expr& w) { return plus(squared(positive(w)), squared(positive(-w))); }));
    };
    check_hessian(
        spectral, [](const expr& a) { return sum_of_squares(symmetric(a)); }, given({2, 2}, {0, 0, 0, 1}), 1e-9);
    const function cubed = [](const expr& a) -> expr {
        return funmh(symmetric(a), [](const expr& w) { return times(squared(w), w); });
    };
    check_hessian([&](const expr& a) { return sum_of_squares(times(sign(cubed(a)), cubed(a))); },
                  [&](const expr& a) { return sum_of_squares(cubed(a)); }, given({2, 2}, {1, 0, 0, 1}), 1e-9);
    const function second = [](const expr& v) {
        return hessian_of([](const expr& w) -> expr { return cos(modulus(w)); }, v);
    };
    CHECK_CLOSE(hessian_of(second, given({1, 1}, {0})), 1e-15, values({1, 1}, {1}));
}

BOOST_AUTO_TEST_CASE(a_true_kink_gives_the_mean_of_two_sides_and_a_first_derivative_keeps_its_even_split) {
    const expr zero = given({2, 1}, {0, 0}), ones = given({3, 1}, {1, 1, 1});
    CHECK_CLOSE(hessian_of([](const expr& v) -> expr { return sum(abs(v)); }, zero), 0, doubles(shape{2, 2}));
    CHECK_CLOSE(hessian_of([](const expr& v) -> expr { return sum(v * abs(v)); }, zero), 0, doubles(shape{2, 2}));
    const doubles unit = values({2, 2}, {1, 0, 0, 1});
    CHECK_CLOSE(hessian_of([](const expr& v) -> expr { return sum(exp(modulus(v))); }, zero), 0, unit);
    CHECK_CLOSE(hessian_of([](const expr& v) { return sum_of_squares(positive(v)); }, zero), 0, unit);
    CHECK_CLOSE(abs(hessian_of([](const expr& v) { return squared(sum(modulus(v))); }, zero)), 0,
                values({2, 2}, {2, 2, 2, 2}));

    const function largest = [](const expr& v) -> expr { return 3 * max(v); };
    const expr first = given({3, 1}, {1, 0, 0});
    const auto slopes = [&](const expr& v) { return std::tuple{gradient(largest, v), tangent(largest, v, first)}; };
    const auto [slope, along] = ream::vjp(slopes, ones).first;
    CHECK_CLOSE(slope, 0, fetch(ones));
    CHECK_CLOSE(along, 0, values({1, 1}, {1}));
}

BOOST_AUTO_TEST_CASE(nothing_fails_for_what_lies_beside_the_point) {
    const expr tiny = given({1, 1}, {1e-30}), table = given({1, 1}, {3});
    const function factored = [](const expr& a) { return squared(positive(cholesky(a))); };
    const function looked_up = [&](const expr& v) {
        const lazy<std::int64_t> index = ream::cast<std::int64_t>(reshape(v, shape{1}));
        return times(positive(times(v, take(table, index, -1))), v);
    };
    for (const bool is_looped : {false, true}) {
        const auto second = [&](const function& f, const expr& x) {
            return hessian_of([&](const expr& v) { return is_looped ? in_loop(f, v, true) : f(v); }, x);
        };
        BOOST_TEST(std::isfinite(fetch(second(factored, tiny)).item()));
        CHECK_CLOSE(second(looked_up, given({1, 1}, {1 - 1e-12})), 1e-15, values({1, 1}, {6}));
    }
}

BOOST_AUTO_TEST_CASE(the_step_to_each_side_crosses_no_other_kink_and_outlasts_rounding) {
    const function masked = [](const expr& v) { return times(sign(positive(v)), squared(v)); };
    CHECK_CLOSE(hessian_of(masked, given({1, 1}, {-1e-6})), 0, values({1, 1}, {0}));
    const function chosen = [](const expr& v) { return times(sign(where(v > 0, v, 0)), squared(v)); };
    CHECK_CLOSE(hessian_of(chosen, given({1, 1}, {-1e-6})), 0, values({1, 1}, {0}));

    const function floored = [](const expr& v) {
        const expr whole = ream::cast<double>(lazy<std::int64_t>(ream::cast<std::int64_t>(v)));
        return times(sign(whole), squared(v));
    };
    CHECK_CLOSE(hessian_of(floored, given({1, 1}, {1 - 1e-6})), 0, values({1, 1}, {0}));

    using floats = lazy<float>;
    const auto expanded = [](const floats& v) -> floats {
        return sum(maximum(floats(floats(v * v) - floats(v + v)), -1));
    };
    const floats ones = ream::full<float>({3, 300, 1}, 1);
    CHECK_CLOSE(ream::hvp(expanded, ones, ones), 0, fetch(floats(ones + ones)));
    const function cosine = [](const expr& v) -> expr { return minimum(block(v, 0, 0, 1, 1) / length(v), 1); };
    CHECK_CLOSE(hessian_of(cosine, given({2, 1}, {1024, 0})), 1e-14, values({2, 2}, {0, 0, 0, -0x1p-20}));
}

BOOST_AUTO_TEST_CASE(a_kink_that_has_no_pieces_fails_where_it_would_matter) {
    const auto of_values = [](const function& f, const expr& a) -> expr { return funmh(a, f); };
    const function clipped = [&](const expr& v) -> expr { return trace(of_values(positive, matmul(v, transpose(v)))); };
    const function folded = [&](const expr& v) { return sum_of_squares(of_values(modulus, diag(v))); };
    const function unfolded = [&](const expr& v) {
        return sum_of_squares(of_values([](const expr& w) { return times(sign(w), modulus(w)); }, diag(v)));
    };
    const function phase = [](const expr& v) {
        const lazy<cdouble> z = v;
        return sum_of_squares(abs(lazy<cdouble>(sign(z)) * z));
    };
    const expr zero = given({2, 1}, {0, 0});
    for (const function& f : {clipped, folded, unfolded, phase}) {
        CHECK_THROWS(ream::linalg_error, "has no derivative at this point", fetch(hessian_of(f, zero)));
        const function dropped = [&](const expr& v) { return kept(length(v) > 1, f(v)); };
        CHECK_CLOSE(hessian_of(dropped, zero), 0, doubles(shape{2, 2}));
    }
    check_hessian(folded, sum_of_squares, given({2, 1}, {-1e-9, 2}), 1e-9);
}

BOOST_AUTO_TEST_CASE(a_long_loop_of_kinks_is_resolved_in_each_segment) {
    const expr x = ream::zeros<double>({2000, 2, 1});
    const function f = [](const expr& v) -> expr { return sum(in_loop(positive, squared(v), true, 30)); };
    CHECK_CLOSE(curvature(f, x, given({2, 1}, {1, 1})), 1e-14, fetch(expr(ream::full<double>(x.shape(), 2))));
}

BOOST_AUTO_TEST_CASE(a_norm_that_hides_a_curvature_across_a_loop_fails) {
    const expr zero = given({2, 1}, {0, 0});
    for (const bool is_carried : {false, true}) {
        const function touching = [&](const expr& v) { return in_loop(length, matmul(v, transpose(v)), is_carried); };
        CHECK_THROWS(ream::linalg_error, "norm of a square", fetch(hessian_of(touching, zero)));
        const function coupled = [&](const expr& v) { return times(length(v), in_loop(length, v, is_carried)); };
        CHECK_THROWS(ream::linalg_error, "has no second derivative", fetch(hessian_of(coupled, zero)));
    }
    const function nested = [](const expr& v) { return squared(in_loop(length, length(v), true)); };
    CHECK_THROWS(ream::linalg_error, "has no second derivative", fetch(hessian_of(nested, zero)));
    const function rooted = [](const expr& v) {
        return squared(in_loop([](const expr& q) -> expr { return sqrt(q); }, sum_of_squares(v), false));
    };
    CHECK_THROWS(ream::linalg_error, "has no second derivative", fetch(hessian_of(rooted, zero)));
    const function root_first = [](const expr& v) { return squared(in_loop(length, sqrt(sum_of_squares(v)), true)); };
    CHECK_THROWS(ream::linalg_error, "has no second derivative", fetch(hessian_of(root_first, zero)));
    const function met_inside = [&](const expr& v) {
        const expr before = length(v);
        return in_loop([&](const expr& w) { return times(before, length(w)); }, v, true);
    };
    CHECK_THROWS(ream::linalg_error, "has no second derivative", fetch(hessian_of(met_inside, zero)));
    // A path that starts at the origin, whatever its speed.
    const function path = [&](const expr& v) -> expr {
        const auto step = [&](const expr& at, const expr& dt) { return std::pair{plus(at, times(v, dt)), length(at)}; };
        return batch_sum(ream::scan(step, zero, given({2, 1, 1}, {1, 1})).second);
    };
    check_hessian(path, length, given({2, 1}, {3, 4}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace kinks_test
