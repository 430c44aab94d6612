// Elementwise functions against the standard library in long double, and their derivatives.
#include <cmath>

#include "../support/awkward.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"

namespace elementwise_test {

using namespace test;
using namespace test::awkward;
using ream::shape;
using std::int64_t;

namespace {

using expr = lazy<double>;

template <class A>
const array<A>& some();
template <class A, class B>
using sum_t = typename decltype(some<A>() + some<B>())::value_type;
template <class A, class Number>
using with_number_t = typename decltype(some<A>() * Number{})::value_type;

static_assert(std::is_same_v<sum_t<float, double>, double> && std::is_same_v<sum_t<cfloat, double>, cdouble>);
static_assert(std::is_same_v<sum_t<float, std::int16_t>, float> && std::is_same_v<sum_t<float, int>, double>);
static_assert(std::is_same_v<sum_t<cfloat, int64_t>, cdouble> && std::is_same_v<sum_t<bool, float>, float>);
static_assert(std::is_same_v<sum_t<std::uint8_t, std::int8_t>, std::int16_t>);
static_assert(std::is_same_v<sum_t<std::uint64_t, int64_t>, double>);
static_assert(std::is_same_v<with_number_t<float, double>, float>);
static_assert(std::is_same_v<with_number_t<float, cdouble>, cfloat>);
static_assert(std::is_same_v<with_number_t<std::int8_t, int64_t>, std::int8_t>);
static_assert(std::is_same_v<with_number_t<int, float>, double> && std::is_same_v<with_number_t<bool, int>, int64_t>);
static_assert(std::is_same_v<decltype(some<int>() / some<int>())::value_type, double>);
static_assert(std::is_same_v<decltype(abs(some<cfloat>()))::value_type, float>);
static_assert(std::is_same_v<decltype(some<float>() < 1)::value_type, bool>);

template <class X, class Axis>
concept has_max_along = requires(X x, Axis axis) {
    ream::max(x, axis);
};
static_assert(has_max_along<expr, int> && !has_max_along<expr, double>);

}  // namespace

BOOST_AUTO_TEST_SUITE(elementwise)

BOOST_AUTO_TEST_CASE_TEMPLATE(real_functions_match_the_standard_library, T, real_types) {
    const auto points = awkward_reals<T>();
    const array<T> x = place(listed({1, points.size()}, points)), y = place(listed({points.size(), 1}, points));
    CHECK_FUNCTION(x + y, 1, a + b)
    CHECK_FUNCTION(x - y, 1, a - b)
    CHECK_FUNCTION(x * y, 1, a * b)
    CHECK_FUNCTION(x / y, 1, a / b)
    CHECK_FUNCTION(-x, 0, -a)
    CHECK_FUNCTION(abs(x), 0, std::abs(a))
    CHECK_FUNCTION(sign(x), 0, a > 0 ? 1 : a < 0 ? -1 : a)
    CHECK_FUNCTION(square(x), 1, a * a)
    CHECK_FUNCTION(minimum(x, y), 0, std::isnan(b) ? b : std::min(a, b))
    CHECK_FUNCTION(maximum(x, y), 0, std::isnan(b) ? b : std::max(a, b))
    CHECK_FUNCTION(clamp(x, -1, 2.5), 0, std::clamp(a, -1.0L, 2.5L))
    CHECK_FUNCTION(sqrt(x), 1, std::sqrt(a))
    CHECK_FUNCTION(exp(x), 4, std::exp(a))
    CHECK_FUNCTION(expm1(x), 4, std::expm1(a))
    CHECK_FUNCTION(log(x), 4, std::log(a))
    CHECK_FUNCTION(log1p(x), 4, std::log1p(a))
    CHECK_FUNCTION(sin(x), 4, std::sin(a))
    CHECK_FUNCTION(cos(x), 4, std::cos(a))
    CHECK_FUNCTION(tanh(x), 4, std::tanh(a))
    CHECK_FUNCTION(sigmoid(x), 6, 1 / (1 + std::exp(-a)))
    CHECK_FUNCTION(softplus(x), 8, a > 1000 ? a : std::log1p(std::exp(a)))
    CHECK_FUNCTION(pow(x, y), 4, std::pow(a, b))
    CHECK_FUNCTION(atan2(x, y), 4, std::atan2(a, b))
    // One bit for each predicate.
    CHECK_FUNCTION(where(x < y, T(1), 0) + where(x >= y, T(2), 0) + where(x != y, T(4), 0), 0,
                   (a < b) + 2 * (a >= b) + 4 * (a != b))
    CHECK_FUNCTION(where(x > y || !isfinite(x), T(1), 0) + where(x <= y && x == 1, T(2), 0), 0,
                   (a > b || !std::isfinite(a)) + 2 * (a <= b && a == 1))
}

BOOST_AUTO_TEST_CASE_TEMPLATE(complex_functions_match_the_standard_library, T, complex_types) {
    const auto points = awkward_complexes<T>({0, 1e-9L, 0.3L, 1, 2.5L, 30});
    const array<T> x = place(listed({1, points.size()}, points)), y = place(listed({points.size(), 1}, points));
    CHECK_FUNCTION(x * y, 2, a * b)
    CHECK_FUNCTION(square(-conj(x)), 2, std::conj(a * a))
    CHECK_FUNCTION(real(x) - imag(x), 1, a.real() - a.imag())
    CHECK_FUNCTION(exp(x), 8, std::exp(a))
    CHECK_FUNCTION(expm1(x), 16, std::abs(a) < 1e-8 ? a + a * a / 2.0L : std::exp(a) - 1.0L)
    CHECK_FUNCTION(log1p(x), 16, std::abs(a) < 1e-8 ? a - a * a / 2.0L : std::log(cwide(1 + a.real(), a.imag())))
    CHECK_FUNCTION(sin(x), 16, std::sin(a))
    CHECK_FUNCTION(cos(x), 16, std::cos(a))
    CHECK_FUNCTION(tanh(x), 16, std::tanh(a))
    CHECK_FUNCTION(sigmoid(x), 16, 1.0L / (1.0L + std::exp(-a)))
    // The error of exp(w log z) grows with |w log z|, which reaches 30.
    CHECK_FUNCTION(pow(x, T(1.25, -0.5)), 60, a == 0.0L ? 0 : std::pow(a, cwide(1.25, -0.5)))
}

BOOST_AUTO_TEST_CASE_TEMPLATE(complex_functions_square_nothing_that_could_overflow, T, complex_types) {
    using limits = std::numeric_limits<typename T::value_type>;
    const auto points = awkward_complexes<T>({0, limits::min() * 3, 0.75L, limits::max() * 0.7L});
    const array<T> x = place(listed({1, points.size()}, points)), y = place(listed({points.size(), 1}, points));
    CHECK_FUNCTION(x / y, 4, b == 0.0L ? cwide(inf, 0) : a / b)
    CHECK_FUNCTION(abs(x), 4, std::abs(a))
    CHECK_FUNCTION(sign(x), 4, a == 0.0L ? a : a / std::abs(a))
    CHECK_FUNCTION(sqrt(x), 4, std::sqrt(a))
    CHECK_FUNCTION(log(x), 16, std::log(a))
    using R = typename T::value_type;
    const R big = limits::infinity();
    CHECK_CLOSE(sqrt(given<T>({4}, {{big, 1}, {-big, 1}, {1, big}, {-big, -big}})), 0,
                values<T>({4}, {{big, 0}, {0, big}, {big, big}, {big, -big}}));
}

BOOST_AUTO_TEST_CASE(masks_and_integers_are_operands) {
    const auto k = given<int>({5}, {-7, 0, 1, 2, 9});
    const auto small = given<std::uint8_t>({5}, {0, 1, 100, 200, 255});
    const auto mask = given<bool>({5}, {true, false, true, false, false});
    CHECK_CLOSE(abs(k) * 3 - sign(k) + minimum(k, 1), 0, values<int>({5}, {15, 0, 3, 6, 27}));
    CHECK_CLOSE(k / 2, 0, values({5}, {-3.5, 0, 0.5, 1, 4.5}));
    CHECK_CLOSE(k + (small + small), 0, values<int>({5}, {-7, 2, 201, 146, 263}));
    CHECK_CLOSE((mask + (k > 1)) * !(small == 0), 0, values<bool>({5}, {false, false, true, true, true}));
    CHECK_CLOSE(where(k, mask * 5, -1), 0, values<int64_t>({5}, {5, -1, 5, 0, 0}));
    CHECK_CLOSE(ream::cast<int>(k * 0.9F), 0, values<int>({5}, {-6, 0, 0, 1, 8}));
    CHECK_CLOSE(ream::cast<float>(mask) + cdouble(0, 2), 0,
                values<cfloat>({5}, {{1, 2}, {0, 2}, {1, 2}, {0, 2}, {0, 2}}));
    CHECK_THROWS(ream::shape_error, "the number 300 does not fit", small + 300);
}

BOOST_AUTO_TEST_CASE(reusing_an_expression_many_levels_deep_compiles) {
    const auto twice = [](const auto& x) { return x + x; };
    const auto sixteen_times = [&](const auto& x) { return twice(twice(twice(twice(x)))); };
    CHECK_CLOSE(sixteen_times(sixteen_times(sixteen_times(given({2}, {1, -3})))), 0, values({2}, {4096, -12288}));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(smooth_functions_have_first_and_second_derivatives, T, double_types) {
    const auto inside = [](unsigned seed) {
        ream::array<T> x = random<T>({2, 3}, seed);
        for (int64_t i = 0; i < x.size(); ++i) x.data()[i] = 1.0 + 0.2 * x.data()[i];
        return x;
    };
    const auto f = []<class U>(const lazies<U>& v) -> lazies<U> {
        const lazy<U>&x = v[0], &y = v[1];
        return {x / y,   square(x), sqrt(x), exp(x),  expm1(x),   log(x),    log1p(x),
                sin(x),  cos(x),    tanh(x), sign(x), sigmoid(x), pow(x, y), lazy<ream::detail::real_t<U>>(abs(x)),
                imag(x), real(x),   conj(x)};
    };
    CHECK_BOTH_PRECISIONS(T, f, {inside(1), inside(2)});
    const auto fused = []<class U>(const lazies<U>& v) -> lazies<U> { return {v[0] + sin(v[0] * v[1]) / (3 - v[0])}; };
    CHECK_BOTH_PRECISIONS(T, fused, {inside(1), values<T>({2, 1}, {0.5, -2})});
}

BOOST_AUTO_TEST_CASE(ordered_functions_have_first_and_second_derivatives) {
    const auto f = []<class U>(const lazies<U>& v) -> lazies<U> {
        const lazy<U>&x = v[0], &y = v[1];
        return {atan2(x, y), softplus(x), where(x > 0, maximum(x, y) * x, minimum(x, y) * y)};
    };
    CHECK_BOTH_PRECISIONS(double, f, {values({4}, {-2, -0.5, 1, 3}), values({4}, {1, -1, 2, -0.25})});
}

BOOST_AUTO_TEST_CASE(kinks_give_zero_and_ties_split_evenly) {
    const auto x = given({4}, {-1, 0, 1, 2});
    const auto slope = [&](const std::function<expr(const expr&)>& f) { return ream::vjp(f, x).second(1); };
    CHECK_CLOSE(slope([](const expr& v) { return abs(v); }), 0, values({4}, {-1, 0, 1, 1}));
    CHECK_CLOSE(slope([](const expr& v) { return clamp(v, 0, 2); }), 0, values({4}, {0, 0.5, 1, 0.5}));
    CHECK_CLOSE(slope([](const expr& v) { return max(expr(abs(slice(v, 0, 0, 3))), 0); }), 0,
                values({4}, {-0.5, 0, 0.5, 0}));
    CHECK_CLOSE(slope([](const expr& v) { return pow(v, expr(0.0)); }), 0, values({4}, {0, 0, 0, 0}));
    CHECK_CLOSE(slope([](const expr& v) { return pow(v, expr(2.0)); }), 1e-15, values({4}, {-2, 0, 2, 4}));
    CHECK_CLOSE(slope([](const expr& v) { return pow(expr(0.0), expr(v + expr(2.0))); }), 0, values({4}, {0, 0, 0, 0}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace elementwise_test
