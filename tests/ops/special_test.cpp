// Rounding, and inverse, hyperbolic and special functions, against long double and closed forms.
#include <cmath>
#include <numbers>

#include "../support/awkward.hpp"
#include "../support/literals.hpp"
#include "../support/second_order.hpp"

namespace special_test {

using namespace test;
using namespace test::awkward;
using namespace test::second_order;

namespace {

template <class T>
std::vector<T> awkward_fractions() {
    std::vector<T> all = awkward_reals<T>();
    const T epsilon = std::numeric_limits<T>::epsilon();
    for (const T x : {T(0.3), T(0.5) - epsilon / 4, 1 - epsilon / 2, 1 + epsilon, T(1.4616321449683623), T(2.5),
                      T(7.75), 1 / epsilon - T(0.5), 1 / epsilon + 1}) {
        all.insert(all.end(), {x, -x});
    }
    return all;
}

/// ψ⁽ⁿ⁾(x), by the recurrence up to where three terms of Stirling's series are enough.
wide polygamma(int n, wide x) {
    wide sum = 0;
    for (; x < 4000; x += 1) sum += std::pow(x, -n - 1);
    const wide first = n == 0 ? -std::log(x) : std::pow(x, -n) / n;
    const wide rest = 0.5L + (n + 1) / (12 * x) - (n + 1) * (n + 2) * (n + 3) / (720 * x * x * x);
    return (n % 2 == 0 ? -1 : 1) * std::tgamma(n + 1.0L) * (sum + first + rest * std::pow(x, -n - 1));
}

/// In T itself: rounding r + b twice could give another number.
template <class T>
T python_remainder(T a, T b) {
    const T r = std::fmod(a, b);
    return r == 0 ? std::copysign(T(0), b) : (r < 0) != (b < 0) ? r + b : r;
}

expr derivative(const function& f, const expr& x, int order) {
    if (order == 0) return f(x);
    return gradient([&](const expr& at) { return derivative(f, at, order - 1); }, x);
}

/// Each derivative of f, from the first on, is within a few ulp of its closed form.
void check_orders(const char* name, const function& f, const std::vector<double>& points,
                  std::initializer_list<wide (*)(wide)> closed_forms) {
    const expr x = place(listed({points.size(), 1, 1}, points));
    int order = 0;
    for (const auto exact : closed_forms) {
        const std::function<cwide(double, double)> of_first = [&](double a, double /*b*/) { return exact(a); };
        const auto wrong = faults(fetch(derivative(f, x, ++order)), points, 16, of_first);
        BOOST_CHECK_MESSAGE(wrong.empty(), name + (", order " + std::to_string(order)) + wrong);
    }
}

}  // namespace

#define CHECK_ORDERS(name, points, first, second)                              \
    check_orders(#name, [](const expr& v) -> expr { return name(v); }, points, \
                 {[](wide a) { return first; }, [](wide a) { return second; }})

BOOST_AUTO_TEST_SUITE(special_functions)

BOOST_AUTO_TEST_CASE_TEMPLATE(real_functions_match_the_standard_library, T, real_types) {
    const auto points = awkward_fractions<T>();
    const array<T> x = place(listed({1, points.size()}, points)), y = place(listed({points.size(), 1}, points));
    CHECK_FUNCTION(tan(x), 4, std::tan(a))
    CHECK_FUNCTION(asin(x), 4, std::asin(a))
    CHECK_FUNCTION(acos(x), 4, std::acos(a))
    CHECK_FUNCTION(atan(x), 4, std::atan(a))
    CHECK_FUNCTION(sinh(x), 4, std::sinh(a))
    CHECK_FUNCTION(cosh(x), 4, std::cosh(a))
    CHECK_FUNCTION(asinh(x), 4, std::asinh(a))
    CHECK_FUNCTION(acosh(x), 4, std::acosh(a))
    CHECK_FUNCTION(atanh(x), 4, std::atanh(a))
    CHECK_FUNCTION(cbrt(x), 4, std::cbrt(a))
    CHECK_FUNCTION(log2(x), 4, std::log2(a))
    CHECK_FUNCTION(log10(x), 4, std::log10(a))
    CHECK_FUNCTION(erf(x), 4, std::erf(a))
    CHECK_FUNCTION(erfc(x), 4, std::erfc(a))
    CHECK_FUNCTION(lgamma(x), 8, std::lgamma(a))
    CHECK_FUNCTION(hypot(x, y), 4, std::hypot(a, b))
    CHECK_FUNCTION(floor(x), 0, std::floor(a))
    CHECK_FUNCTION(ceil(x), 0, std::ceil(a))
    CHECK_FUNCTION(round(x), 0, std::nearbyint(a))
    CHECK_FUNCTION(trunc(x), 0, std::trunc(a))
    CHECK_FUNCTION(copysign(x, y), 0, std::copysign(a, b))
    CHECK_FUNCTION(remainder(x, y), 0, python_remainder(first, second))
    CHECK_FUNCTION(where(isinf(x), T(4), arg(x)), 4, std::isinf(a) ? 4 : std::atan2(0.0L, a))
}

BOOST_AUTO_TEST_CASE_TEMPLATE(digamma_keeps_its_relative_accuracy_at_its_zero_and_its_poles, T, real_types) {
    const std::vector<T> points{1e-30F, 1e-3F, 0.5F,    1,      1.4375F, 2,       9.5F,
                                1e3F,   1e30F, -1e-30F, -0.25F, -0.999F, -20.875F};
    const array<T> x = place(listed({points.size()}, points));
    CHECK_FUNCTION(digamma(x), 8, polygamma(0, a))
    // Beside the zero x₀, ψ is ψ′(x₀) (x - x₀), with both constants from mpmath.
    const T nearest = T(1.4616321449683623), big = std::numeric_limits<T>::infinity();
    const double distance = (nearest - 1.4616321449683622) - 9.549995429965697e-17;
    BOOST_CHECK_CLOSE_FRACTION(fetch(digamma(given<T>({1}, {nearest}))).item(), 0.9676722454476212 * distance, 1e-6);
    CHECK_CLOSE(digamma(given<T>({5}, {0, -0.0F, -3, big, -big})), 0,
                values<T>({5}, {-big, big, T(test::nan), big, T(test::nan)}));
}

BOOST_AUTO_TEST_CASE(the_sign_of_a_zero_chooses_the_side_of_the_pole_in_the_curvature_of_digamma) {
    // ψ″(x) tends to -2 / x³.
    const double big = std::numeric_limits<double>::infinity();
    const auto f = [](const expr& x) -> expr { return digamma(x); };
    CHECK_CLOSE(hessian_of(f, given<double>({2, 1, 1}, {0, -0.0})), 0, values<double>({2, 1, 1}, {-big, big}));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_remainder_is_exact_where_the_quotient_rounds_to_a_whole_number, T, real_types) {
    std::vector<T> points{T(0.1), T(-0.7), std::numbers::pi_v<T>};
    for (const T multiple : {T(3), T(10), T(49), T(12345), T(4e6), T(2e15)}) {
        for (std::size_t k = 0; k < 3; ++k) points.push_back(multiple * points[k]);
    }
    const array<T> x = place(listed({1, points.size()}, points)), y = place(listed({points.size(), 1}, points));
    CHECK_FUNCTION(remainder(x, y), 0, python_remainder(first, second))
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_remainder_is_exact_in_registers_of_moderate_quotients, T, real_types) {
    std::vector<T> points;
    for (int k = 1; k <= 64; ++k) points.push_back(T(k % 3 == 0 ? -0.1 : 0.1) * T(k * k * k));
    const array<T> x = place(listed({1, points.size()}, points)), y = place(listed({points.size(), 1}, points));
    CHECK_FUNCTION(remainder(x, y), 0, python_remainder(first, second))
}

BOOST_AUTO_TEST_CASE(lgamma_of_a_float_keeps_its_relative_accuracy_at_its_zeros_and_between_its_formulas) {
    using T = float;
    std::vector<T> points;
    for (int k = 1; k <= 9; ++k) {
        for (const T step : {0.0F, 0x1p-23F, -0x1p-24F, 1e-3F, -1e-3F, 0.3F, -0.3F})
            points.push_back(T(k) * (1 + step));
    }
    const array<T> x = place(listed({points.size()}, points));
    CHECK_FUNCTION(lgamma(x), 8, std::lgamma(a))
}

BOOST_AUTO_TEST_CASE(logaddexp_neither_overflows_nor_drops_a_small_term) {
    const array<double> a = given({7}, {0, 1000, -1000, -inf, inf, -inf, 1}),
                        b = given({7}, {0, 1000, -1001, -inf, inf, 2, test::nan});
    const double ln2 = std::numbers::ln2;
    CHECK_CLOSE(logaddexp(a, b), 1e-15,
                values({7}, {ln2, 1000 + ln2, -1000 + std::log1p(std::exp(-1.0)), -inf, inf, 2, test::nan}));
    BOOST_CHECK_CLOSE_FRACTION(fetch(logaddexp(given({1}, {0}), given({1}, {-100}))).item(), std::exp(-100.0), 1e-15);
}

BOOST_AUTO_TEST_CASE(complex_functions_take_the_side_of_a_cut_that_the_zero_gives) {
    using T = cdouble;
    auto points = awkward_complexes<T>({0, 1e-9L, 0.3L, 1, 2.5L, 30});
    array<T> x = place(listed({points.size()}, points));
    CHECK_FUNCTION(tan(x), 16, std::tan(a))
    CHECK_FUNCTION(sinh(x), 16, std::sinh(a))
    CHECK_FUNCTION(cosh(x), 16, std::cosh(a))
    points = awkward_complexes<T>({0, 1e-200L, 1e-9L, 0.3L, 1, 2.5L, 1e12L, 1e200L, 1.7e308L});
    x = place(listed({points.size()}, points));
    CHECK_FUNCTION(asin(x), 16, std::asin(a))
    CHECK_FUNCTION(acos(x), 16, std::acos(a))
    CHECK_FUNCTION(atan(x), 16, std::atan(a))
    CHECK_FUNCTION(asinh(x), 16, std::asinh(a))
    CHECK_FUNCTION(acosh(x), 16, std::acosh(a))
    CHECK_FUNCTION(atanh(x), 16, std::atanh(a))
    CHECK_FUNCTION(arg(x), 4, std::arg(a))
    CHECK_FUNCTION(round(x), 0, cwide(std::nearbyint(a.real()), std::nearbyint(a.imag())))
    const auto f = [](const lazies<T>& v) -> lazies<T> {
        return {asinh(v[0]), acos(v[0]), acosh(v[0]), atanh(v[0]), log10(v[0])};
    };
    CHECK_DERIVATIVES(T, f, {values<T>({4}, {{0.3, 0.5}, {-2, 1}, {-0.5, -3}, {2, -0.5}})});
}

BOOST_AUTO_TEST_CASE(integers_are_whole_and_their_remainders_follow_the_divisor) {
    const int lowest = std::numeric_limits<int>::min();
    const auto a = given<int>({7}, {7, -7, 7, -7, 6, 5, lowest}), b = given<int>({7}, {3, 3, -3, -3, -3, 0, -1});
    CHECK_CLOSE(remainder(floor(a), b), 0, values<int>({7}, {1, 2, -2, -1, 0, 0, 0}));
    CHECK_THROWS(ream::shape_error, "ream::hypot", hypot(given({2}, {1, 2}), given({3}, {1, 2, 3})));
}

BOOST_AUTO_TEST_CASE(derivatives_keep_their_relative_accuracy_in_the_tails) {
    const std::vector<double> inside{1e-200, -1e-9, 0.3, -0.9, 1 - 1e-15}, outside{1 + 1e-15, 2, 1e9, 1e100, 1e300};
    const std::vector<double> moderate{1e-200, -1e-9, 0.3, -2, 26.1234567},
        wide_range{1e-100, -1e-9, 0.3, -2, 1e100, 1e300};
    CHECK_ORDERS(tan, moderate, std::pow(std::cos(a), -2), 2 * std::tan(a) * std::pow(std::cos(a), -2));
    CHECK_ORDERS(sinh, moderate, std::cosh(a), std::sinh(a));
    CHECK_ORDERS(cosh, moderate, std::sinh(a), std::cosh(a));
    CHECK_ORDERS(asin, inside, std::pow((1 - a) * (1 + a), -0.5L), a * std::pow((1 - a) * (1 + a), -1.5L));
    CHECK_ORDERS(acos, inside, -std::pow((1 - a) * (1 + a), -0.5L), -a * std::pow((1 - a) * (1 + a), -1.5L));
    CHECK_ORDERS(atanh, inside, 1 / ((1 - a) * (1 + a)), 2 * a * std::pow((1 - a) * (1 + a), -2));
    CHECK_ORDERS(acosh, outside, std::pow((a - 1) * (a + 1), -0.5L), -a * std::pow((a - 1) * (a + 1), -1.5L));
    CHECK_ORDERS(asinh, wide_range, std::pow(1 + a * a, -0.5L), -a * std::pow(1 + a * a, -1.5L));
    CHECK_ORDERS(atan, wide_range, 1 / (1 + a * a), -2 * a * std::pow(1 + a * a, -2));
    CHECK_ORDERS(cbrt, wide_range, std::cbrt(a) / (3 * a), -2 * std::cbrt(a) / (9 * a * a));
    CHECK_ORDERS(log2, outside, 1 / (a * std::log(2.0L)), -1 / (a * a * std::log(2.0L)));
    CHECK_ORDERS(log10, outside, 1 / (a * std::log(10.0L)), -1 / (a * a * std::log(10.0L)));
    check_orders(
        "hypot", [](const expr& v) -> expr { return hypot(v, expr(1.0)); }, {1e-9, 0.3, -2, 1e9, 1e60},
        {[](wide a) { return a * std::pow(1 + a * a, -0.5L); }, [](wide a) { return std::pow(1 + a * a, -1.5L); }});
    constexpr wide peak = 2 * std::numbers::inv_sqrtpi_v<wide>;
    CHECK_ORDERS(erf, moderate, peak * std::exp(-a * a), -2 * a * peak * std::exp(-a * a));
    CHECK_ORDERS(erfc, moderate, -peak * std::exp(-a * a), 2 * a * peak * std::exp(-a * a));
    check_orders("lgamma", [](const expr& v) -> expr { return lgamma(v); },
                 {1e-30, 0.3, 2, 12.5, 1e30, -1e-30, -0.25, -7.875},
                 {[](wide a) { return polygamma(0, a); }, [](wide a) { return polygamma(1, a); },
                  [](wide a) { return polygamma(2, a); }, [](wide a) { return polygamma(3, a); }});
}

BOOST_AUTO_TEST_CASE(functions_of_two_and_fused_formulas_have_first_and_second_derivatives) {
    const auto f = [](const lazies<double>& v) -> lazies<double> {
        const expr &x = v[0], &y = v[1];
        return {hypot(x, y), logaddexp(x, y), remainder(x, y), copysign(x, y), acos(x - floor(x)) * lgamma(y)};
    };
    CHECK_DERIVATIVES(double, f, {values({4}, {-2.3, -0.6, 1.4, 3.7}), values({4}, {1.1, -1.4, 2.5, -0.45})});
}

BOOST_AUTO_TEST_CASE(a_second_derivative_at_a_pole_is_right_or_fails) {
    const expr zero = given({1, 1}, {0});
    check_hessian([](const expr& v) { return squared(hypot(v, times(2, v))); },
                  [](const expr& v) { return times(5, squared(v)); }, zero);
    // These are v², but the chain rule meets 0 × ∞.
    const function angle = [](const expr& v) { return squared(acos(expr(cos(v)))); };
    CHECK_THROWS(ream::linalg_error, "write an angle as atan2", fetch(hessian_of(angle, zero)));
    const function root = [](const expr& v) { return squared(times(cbrt(v), squared(cbrt(v)))); };
    CHECK_THROWS(ream::linalg_error, "cbrt of 0", fetch(hessian_of(root, zero)));
}

BOOST_AUTO_TEST_CASE(kinks_that_cancel_after_a_jump_follow_its_branch) {
    // Just below 1 the fraction is v, so each is (v - x)². Past the jump both sides would choose one piece.
    const expr x = given({1, 1}, {1 - 0x1p-20});
    const function fractions[] = {[](const expr& v) { return minus(v, floor(v)); },
                                  [](const expr& v) -> expr { return remainder(v, expr(1.0)); },
                                  [](const expr& v) -> expr { return copysign(v, minus(1, v)); }};
    for (const function& fraction : fractions) {
        const function f = [&](const expr& v) {
            const expr gap = minus(fraction(v), x);
            return plus(times(3, squared(positive(gap))), squared(positive(minus(0, gap))));
        };
        CHECK_CLOSE(hessian_of(f, x), 0, values({1, 1}, {4}));
    }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace special_test
