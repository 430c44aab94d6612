#include "../kernels/matrix_functions.hpp"

#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <numbers>
#include <vector>

#include "../support/literals.hpp"
#include "../support/test.hpp"

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(matrix_functions)

using ream::detail::real_t;
using std::int64_t;

namespace {

using wide = long double;
using types = std::tuple<float, double, cdouble>;

template <class T>
using function = std::function<lazy<T>(const lazy<T>&)>;

template <class T>
lazy<T> pull_back(const function<T>& f, const lazy<T>& a, const lazy<T>& cotangent) {
    return ream::vjp(f, a).second(cotangent);
}

template <class T>
lazy<T> push_forward(const function<T>& f, const lazy<T>& a, const lazy<T>& tangent) {
    return std::get<1>(ream::jvp(f, a, tangent));
}

template <class T>
void check_first_and_second(const function<T>& f, const ream::array<T>& a) {
    CHECK_DERIVATIVES(T, [&](const lazies<T>& x) { return lazies<T>{f(x[0])}; }, {a});
}

template <class T>
lazy<T> hermitian(const lazy<T>& x) {
    return ream::detail::hermitian_part(x.as_expression());
}

/// a + s b.
dense plus(dense a, wide s, const dense& b) {
    for (std::size_t i = 0; i < a.entries.size(); ++i) a.entries[i] += s * b.entries[i];
    return a;
}
dense times(wide s, const dense& a) { return plus(dense(a.rows, a.cols), s, a); }

wide inner(const dense& a, const dense& b) {
    wide total = 0;
    for (std::size_t i = 0; i < a.entries.size(); ++i) total += std::real(std::conj(a.entries[i]) * b.entries[i]);
    return total;
}

template <class T>
ream::array<T> batch_of(const std::vector<dense>& items) {
    ream::array<T> a(shape{items.size(), items[0].rows, items[0].cols});
    T* next = a.data();
    for (const dense& item : items) {
        for (const auto& x : item.entries) {
            if constexpr (ream::detail::is_complex<T>) {
                *next++ = T(x);
            } else {
                *next++ = static_cast<T>(x.real());
            }
        }
    }
    return a;
}

/// A product of two reflections.
template <class T>
dense unitary(int64_t n, unsigned seed) {
    dense q = identity(n);
    for (int64_t k = 0; k < 2; ++k) {
        const dense v = matrix_at(random<T>({2, n, 1}, seed), k);
        q = q * plus(identity(n), -2 / inner(v, v), v * adjoint(v));
    }
    return q;
}

/// Values within 0.3 of 1, of which two are `gap` apart and a third is twice as far from one of them.
dense closing_values(wide gap, bool triple) {
    dense w(4, 4);
    w(0, 0) = 0.8L;
    w(1, 1) = 0.8L + gap;
    w(2, 2) = triple ? 0.8L + 3 * gap : 1.15L;
    w(3, 3) = 1.25L;
    return w;
}

std::vector<wide> closing_gaps() {
    std::vector<wide> gaps{0};
    for (int k = 2; k <= 34; ++k) gaps.push_back(std::pow(10.0L, static_cast<wide>(-k) / 2));
    return gaps;
}

/// The Taylor coefficients of a function about 1.
using series = std::function<wide(int)>;

/// Sums the series of a matrix near the identity. It shares no step with an eigendecomposition.
dense sum_series(const series& coefficient, const dense& a) {
    const dense one = identity(a.rows), x = a - one;
    dense total(a.rows, a.rows), power = one;
    for (int k = 0; norm1(power) > 1e-21L; ++k, power = power * x) total = plus(total, coefficient(k), power);
    return total;
}

series binomial(wide p) {
    return [p](int k) {
        wide c = 1;
        for (int i = 0; i < k; ++i) c *= (p - static_cast<wide>(i)) / static_cast<wide>(i + 1);
        return c;
    };
}
wide log_series(int k) { return k == 0 ? 0 : static_cast<wide>(k % 2 == 0 ? -1 : 1) / static_cast<wide>(k); }
wide exp_series(int k) { return std::numbers::e_v<wide> / std::tgamma(static_cast<wide>(k + 1)); }

dense exponential(const dense& a) {
    const int squarings = std::max(0, std::ilogb(norm1(a) + 1e-9L) + 3);
    const dense x = plus(identity(a.rows), std::ldexp(1.0L, -squarings), a);
    dense e = times(1 / std::numbers::e_v<wide>, sum_series(exp_series, x));
    for (int i = 0; i < squarings; ++i) e = e * e;
    return e;
}

template <class T>
struct hermitian_case {
    const char* name;
    function<T> f;
    series coefficient;
};

template <class T>
std::vector<hermitian_case<T>> hermitian_cases() {
    using L = lazy<T>;
    const function<real_t<T>> logarithm = [](const lazy<real_t<T>>& w) { return log(w); };
    return {{"sqrtmh", [](const L& a) { return sqrtmh(a); }, binomial(0.5L)},
            {"inv_sqrtmh", [](const L& a) { return inv_sqrtmh(a); }, binomial(-0.5L)},
            {"logmh", [](const L& a) { return logmh(a); }, log_series},
            {"expmh", [](const L& a) { return expmh(a); }, exp_series},
            {"powmh", [](const L& a) { return powmh(a, 0.375); }, binomial(0.375L)},
            {"powmh", [](const L& a) { return powmh(a, -2); }, binomial(-2)},
            {"funmh", [=](const L& a) { return funmh(a, logarithm); }, log_series}};
}

template <class T>
lazy<T> polar_u(const lazy<T>& a) {
    return polar(a).u;
}
template <class T>
lazy<T> polar_p(const lazy<T>& a) {
    return polar(a).p;
}
template <class T>
lazy<T> rotation_of(const lazy<T>& a) {
    return nearest_rotation(a);
}
template <class T>
lazy<T> expm_of(const lazy<T>& a) {
    return expm(a);
}

/// Compares values, gradients and tangents with a reference and its differences, in extended precision.
template <class T>
void check_sweep(const function<T>& f, const std::function<dense(const dense&)>& reference,
                 const std::vector<dense>& points, symmetry directions) {
    const double tolerance = epsilon<T> < 1e-10 ? 1e-12 : 3e-5;
    const auto a = batch_of<T>(points);
    const auto e = matrices<T>(a.shape(), spectrum::random, directions, 11);
    const lazy<T> at = place(a), y = f(at);
    const auto g = random<T>(y.shape(), 12), value = fetch(y);
    const auto gradient = fetch(pull_back<T>(f, at, place(g))), tangent = fetch(push_forward<T>(f, at, place(e)));
    for (int64_t i = 0; i < a.shape()[0]; ++i) {
        BOOST_TEST_INFO_SCOPE("point " << i);
        constexpr wide step = 4e-5L;
        const dense x = matrix_at(a, i), direction = matrix_at(e, i), cotangent = matrix_at(g, i);
        const auto across = [&](wide t) {
            return reference(plus(x, t, direction)) - reference(plus(x, -t, direction));
        };
        const dense slope = plus(times(8 / (12 * step), across(step)), -1 / (12 * step), across(2 * step));
        const wide size = 1 + norm1(slope);
        BOOST_CHECK_LT(norm1(matrix_at(value, i) - reference(x)), tolerance);
        BOOST_CHECK_LT(norm1(matrix_at(tangent, i) - slope) / size, tolerance);
        BOOST_CHECK_LT(std::abs(inner(matrix_at(gradient, i), direction) - inner(cotangent, slope)) / size, tolerance);
    }
}

/// Q W Qᴴ, or U W Qᴴ, as the gaps in W close.
template <class T>
std::vector<dense> closing_matrices(symmetry form) {
    std::vector<dense> points;
    unsigned seed = 100;
    for (const wide gap : closing_gaps()) {
        const dense q = unitary<T>(4, ++seed), w = closing_values(gap, seed % 3 == 0);
        points.push_back((form == symmetry::general ? unitary<T>(4, seed + 500) : q) * w * adjoint(q));
    }
    points.push_back(identity(4));
    return points;
}

/// The divided difference that a function's gradient uses for the eigenvalues a and b.
double divided_difference(const function<double>& f, double a, double b) {
    return fetch(pull_back<double>(f, given({2, 2}, {a, 0, 0, b}), given({2, 2}, {0, 1, 1, 0})))(0, 1);
}

template <class T>
bool same_item(const ream::array<T>& x, const ream::array<T>& y, int64_t item) {
    const int64_t count = x.size() / x.shape()[0];
    const auto bytes = static_cast<std::size_t>(count) * sizeof(T);
    return std::memcmp(x.data() + item * count, y.data() + item * count, bytes) == 0;
}

}  // namespace

BOOST_AUTO_TEST_CASE_TEMPLATE(hermitian_gradients_stay_accurate_as_two_eigenvalues_meet, T, types) {
    const auto points = closing_matrices<T>(symmetry::hermitian);
    for (const auto& c : hermitian_cases<T>()) {
        BOOST_TEST_INFO_SCOPE(c.name);
        check_sweep<T>(
            c.f, [&](const dense& a) { return sum_series(c.coefficient, a); }, points, symmetry::hermitian);
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(general_gradients_stay_accurate_as_two_eigenvalues_meet, T, types) {
    auto points = closing_matrices<T>(symmetry::hermitian);
    // These end at a matrix that cannot be diagonalised.
    for (const wide gap : closing_gaps()) {
        dense triangle = closing_values(gap, false);
        triangle(0, 1) = 0.1L;
        points.push_back(unitary<T>(4, 7) * triangle * adjoint(unitary<T>(4, 7)));
    }
    check_sweep<T>(expm_of<T>, exponential, points, symmetry::general);
    check_sweep<T>([](const lazy<T>& a) { return matrix_power(a, -2); },
                   [](const dense& a) { return sum_series(binomial(-2), a); }, points, symmetry::general);
    // With A = I + N, A X + X Aᴴ = A is the fixed point of X ← (A - N X - X Nᴴ) / 2.
    const auto iterated = [](const dense& a) {
        const dense n = a - identity(4), nh = adjoint(n);
        dense x = a;
        for (int i = 0; i < 40; ++i) x = times(0.5L, a - n * x - x * nh);
        return x;
    };
    check_sweep<T>([](const lazy<T>& a) { return solve_lyapunov(a, a); }, iterated, points, symmetry::general);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(polar_gradients_stay_accurate_as_two_singular_values_meet, T, types) {
    // Newton and Schulz's iteration for the unitary factor.
    const auto factor = [](dense x) {
        for (int i = 0; i < 8; ++i) x = plus(times(1.5L, x), -0.5L, x * (adjoint(x) * x));
        return x;
    };
    auto points = closing_matrices<T>(symmetry::general);
    check_sweep<T>(polar_u<T>, factor, points, symmetry::general);
    check_sweep<T>(
        polar_p<T>, [&](const dense& a) { return adjoint(factor(a)) * a; }, points, symmetry::general);
    if constexpr (!ream::detail::is_complex<T>) check_sweep<T>(rotation_of<T>, factor, points, symmetry::general);
    for (dense& point : points) {
        dense embedding(6, 4);
        for (int64_t i = 0; i < 4; ++i) embedding(i, i) = 1;
        point = unitary<T>(6, 5) * embedding * point;
    }
    check_sweep<T>(polar_u<T>, factor, points, symmetry::general);
}

BOOST_AUTO_TEST_CASE(divided_differences_hold_over_the_whole_range) {
    using L = lazy<double>;
    const auto check = [](const function<double>& f, const std::function<wide(wide)>& scalar, double a, double b) {
        BOOST_TEST_INFO_SCOPE("a = " << a << ", b = " << b);
        const auto want = static_cast<double>((scalar(a) - scalar(b)) / (wide{a} - wide{b}));
        BOOST_CHECK_CLOSE_FRACTION(divided_difference(f, a, b), want, 1e-12);
    };
    const auto logarithm = [](wide x) { return std::log(x); };
    for (const double a : {1e-90, 0.7, 1e90}) {
        for (const double ratio : {1.001, 1.9, 2.1, 1e5, 1e40}) {
            check([](const L& x) { return sqrtmh(x); }, [](wide x) { return std::sqrt(x); }, a, a * ratio);
            check([](const L& x) { return inv_sqrtmh(x); }, [](wide x) { return 1 / std::sqrt(x); }, a, a * ratio);
            check([](const L& x) { return logmh(x); }, logarithm, a, a * ratio);
            check(hermitian_cases<double>().back().f, logarithm, a, a * ratio);
            for (const double p : {-2.0, -0.3, 0.01, 1.5, 2.0}) {
                check([=](const L& x) { return powmh(x, p); }, [=](wide x) { return std::pow(x, wide{p}); }, a,
                      a * ratio);
            }
        }
    }
    for (const double b : {-1e300, -800.0, 0.0, 699.9}) {
        check([](const L& x) { return expmh(x); }, [](wide x) { return std::exp(x); }, 700, b);
    }
    for (const double b : {-2.5, -0.5, 0.0, 3.0}) {
        for (const double p : {1.0, 2.0, 3.0}) {
            check([=](const L& x) { return powmh(x, p); }, [=](wide x) { return std::pow(x, wide{p}); }, -2, b);
        }
    }
    BOOST_CHECK_EQUAL(divided_difference([](const L& x) { return powmh(x, 0); }, 0, 2), 0);
    BOOST_CHECK_EQUAL(divided_difference([](const L& x) { return powmh(x, 2); }, 0, 0), 0);
    BOOST_CHECK_EQUAL(divided_difference([](const L& x) { return powmh(x, 1.5); }, 0, 4), 2);
}

BOOST_AUTO_TEST_CASE(funmh_tells_a_kink_or_a_jump_from_rounding) {
    using L = lazy<double>;
    const auto of = [](const function<double>& f) -> function<double> {
        return [=](const L& a) { return funmh(a, f); };
    };
    const auto positive_part = of([](const L& w) { return maximum(w, L(0.0)); });
    const auto matrix_sign = of([](const L& w) { return sign(w); });
    const auto cancelling = of([](const L& w) { return log(L(w + L(1.0))); });
    for (const double size : {1.0, 1e-9}) {
        BOOST_CHECK_CLOSE_FRACTION(divided_difference(positive_part, -size, 3 * size), 0.75, 1e-14);
        BOOST_CHECK_CLOSE_FRACTION(divided_difference(matrix_sign, -size, 3 * size), 0.5 / size, 1e-14);
    }
    BOOST_CHECK_EQUAL(divided_difference(matrix_sign, 2, 2), 0);
    for (const double gap : {1e-9, 1e-13, 1e-17}) {
        BOOST_CHECK_CLOSE_FRACTION(divided_difference(cancelling, 1e-4, 1e-4 + gap), 1 / (1 + 1e-4 + gap / 2), 1e-14);
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(hermitian_second_derivatives_hold_at_and_near_ties, T, double_types) {
    const auto all = closing_matrices<T>(symmetry::hermitian);
    for (const auto& c : hermitian_cases<T>()) {
        BOOST_TEST_INFO_SCOPE(c.name);
        const function<T> f = [&](const lazy<T>& x) { return c.f(hermitian(x)); };
        check_first_and_second(f, batch_of<T>(all));
        check_first_and_second(f, batch_of<T>({all[1]}));
        // Forward mode differentiates a second derivative by its cotangent.
        const lazy<T> a = place(batch_of<T>(all)), g = place(random<T>(a.shape(), 1)),
                      t = place(random<T>(a.shape(), 2));
        const function<T> gradient = [&](const lazy<T>& x) { return pull_back(f, x, g); };
        CHECK_CLOSE(push_forward(gradient, a, t), 1e-12, fetch(pull_back(gradient, a, t)));
        const function<T> second = [&](const lazy<T>& x) { return pull_back(gradient, x, t); };
        CHECK_THROWS(ream::error, "but no third", pull_back(second, a, t));
    }
}

#ifndef REAM_TEST_DEVICE
BOOST_AUTO_TEST_CASE(second_derivatives_hold_in_single_precision) {
    const auto near_ties = batch_of<double>(closing_matrices<double>(symmetry::hermitian));
    for (std::size_t k = 0; k < hermitian_cases<double>().size(); ++k) {
        BOOST_TEST_INFO_SCOPE(hermitian_cases<double>()[k].name);
        const auto f = [&]<class U>(const lazies<U>& x) {
            return lazies<U>{hermitian_cases<U>()[k].f(hermitian(x[0]))};
        };
        CHECK_SINGLE_PRECISION(double, f, {near_ties});
    }
    const auto polar_factors = []<class U>(const lazies<U>& x) {
        return lazies<U>{polar_u(x[0]), polar_p(x[0]), rotation_of(x[0])};
    };
    CHECK_SINGLE_PRECISION(double, polar_factors, {batch_of<double>(closing_matrices<double>(symmetry::general))});
    const auto generalised = []<class U>(const lazies<U>& x) {
        const auto [w, v] = eigh(hermitian(x[0]), hermitian(x[1]));
        return lazies<U>{w, v};
    };
    const auto b = matrices<double>({3, 3}, spectrum::clustered, symmetry::positive, 4);
    CHECK_SINGLE_PRECISION(double, generalised, {random<double>({4, 3, 3}, 3), b});
    const auto general = []<class U>(const lazies<U>& x) {
        const lazy<U> a = 0.125 * x[0] + 3 * ream::eye<U>(3);
        return lazies<U>{expm_of<U>(x[0]), solve_sylvester(a, x[1], x[0]), solve_discrete_lyapunov(a, x[1])};
    };
    CHECK_SINGLE_PRECISION(double, general, {random<double>({4, 3, 3}, 5), b});
}
#endif

BOOST_AUTO_TEST_CASE_TEMPLATE(funmh_differentiates_what_its_function_captures, T, double_types) {
    using reals = lazy<double>;
    const auto flow = [](const lazies<T>& x) {
        const reals t = real(x[1]);
        return lazies<T>{funmh(hermitian(x[0]), [&](const reals& w) { return exp(reals(t * w)); })};
    };
    CHECK_DERIVATIVES(T, flow, {random<T>({5, 3, 3}, 1), random<T>({1, 1}, 2)});
    CHECK_DERIVATIVES(T, flow, {random<T>({3, 3}, 3), random<T>({5, 1, 1}, 4)});
    const auto at_ties = test::check_derivatives<T>(flow, {batch_of<T>({identity(3)}), random<T>({1, 1}, 2)}, false);
    BOOST_CHECK_LT(at_ties.first, 1e-7);
    const lazy<T> tied = place(batch_of<T>({identity(3)}));
    check_first_and_second<T>([&](const lazy<T>& t) { return flow({tied, t})[0]; }, random<T>({1, 1}, 2));
    // The inner gradient is by the captured value alone, and the outer one by the matrix alone.
    const function<T> rate = [&](const lazy<T>& a) {
        const function<T> of_time = [&](const lazy<T>& t) { return flow({a, t})[0]; };
        return pull_back<T>(of_time, place(random<T>({1, 1}, 5)), place(random<T>(a.shape(), 6)));
    };
    const auto mixed = [&](const lazies<T>& x) { return lazies<T>{rate(x[0])}; };
    BOOST_CHECK_LT(test::check_derivatives<T>(mixed, {random<T>({3, 3}, 7)}, false).first, 1e-7);
    CHECK_THROWS(ream::linalg_error, "ream::funmh: 1 of 1 matrices failed", fetch(pull_back<T>(rate, tied, T(1))));
}

BOOST_AUTO_TEST_CASE(funmh_refuses_a_function_that_is_not_elementwise) {
    using L = lazy<double>;
    const L a = place(random<double>({3, 3}, 1)), column = place(random<double>({3, 1}, 2));
    const function<double> refused[] = {[](const L& w) { return w - sum(w); }, [&](const L& w) { return w * column; },
                                        [](const L& w) { return slice(w, -2, -1, -9, -1); }};
    for (const auto& f : refused)
        CHECK_THROWS(ream::shape_error, "ream::funmh: f must apply one elementwise", funmh(a, f));
}

BOOST_AUTO_TEST_CASE(h01_sqrtmh_has_the_exact_gradient_at_a_double_eigenvalue) {
    const function<double> root = [](const lazy<double>& a) { return sqrtmh(a); };
    const auto a = given({3, 3}, {17, 2, 2, 2, 20, 4, 2, 4, 20});
    auto s = values({3, 3}, {37, 2, 2, 2, 40, 4, 2, 4, 40});
    auto gradient = values({3, 3}, {-88, 1714, -86, 1714, -82, -37, -86, -37, 8});
    for (int k = 0; k < 9; ++k) {
        s.data()[k] /= 9;
        gradient.data()[k] /= 29160;
    }
    CHECK_CLOSE(root(a), 1e-14, s);
    CHECK_CLOSE(pull_back<double>(root, a, given({3, 3}, {0, 1, 0, 0, 0, 0, 0, 0, 0})), 1e-14, gradient);
}

BOOST_AUTO_TEST_CASE(h02_polar_has_the_exact_gradient_at_equal_singular_values) {
    const auto a = given({2, 2}, {3, -4, 4, 3});
    for (const function<double> f : {polar_u<double>, rotation_of<double>}) {
        CHECK_CLOSE(f(a), 1e-15, values({2, 2}, {0.6, -0.8, 0.8, 0.6}));
        CHECK_CLOSE(pull_back<double>(f, a, given({2, 2}, {0, 1, 0, 0})), 1e-15,
                    values({2, 2}, {0.048, 0.036, -0.036, 0.048}));
    }
}

BOOST_AUTO_TEST_CASE(h12_expm_scales_each_matrix_by_its_own_norm) {
    for (const int64_t copies : {1, 9}) {
        const auto pair = given({2, 2, 2}, {0, 0.7, -0.7, 0, -3e6, 3e6, 1e6, -1e6});
        const lazy<double> e = index(expm_of<double>(broadcast_to(pair, shape{copies, 2, 2, 2})), 0, -1);
        const double c = std::cos(0.7), s = std::sin(0.7);
        CHECK_CLOSE(index(e, 0, 0), 5e-15, values({2, 2}, {c, s, -s, c}));
        CHECK_CLOSE(index(e, 0, 1), 5e-9, values({2, 2}, {0.25, 0.75, 0.25, 0.75}));
    }
}

BOOST_AUTO_TEST_CASE(expm_keeps_entries_far_below_the_norm) {
    // The corner of a triangle's exponential is its corner times the divided difference of the diagonal.
    for (const auto& [a, b, d] : {std::array{1.0, 1e200, -1.0}, {-1e12, 1.0, 0.5}, {-600.0, 1.0, -590.0}}) {
        const auto e = fetch(expm_of<double>(given({2, 2}, {a, b, 0, d})));
        BOOST_CHECK_CLOSE_FRACTION(e(0, 0), std::exp(a), 1e-12);
        BOOST_CHECK_CLOSE_FRACTION(e(0, 1), b * ((std::exp(a) - std::exp(d)) / (a - d)), 1e-12);
        BOOST_CHECK_CLOSE_FRACTION(e(1, 1), std::exp(d), 1e-12);
    }
    // At a nilpotent N, L(Nᴴ, G) = G + (Nᴴ G + G Nᴴ) / 2 + Nᴴ G Nᴴ / 6, at any scale of G.
    for (const double size : {1e-300, 1.0, 1e300}) {
        const auto g =
            fetch(pull_back<double>(expm_of<double>, given({2, 2}, {0, 6, 0, 0}), given({2, 2}, {0, size, 0, 0})));
        const double want[] = {3, 1, 6, 3};
        for (int k = 0; k < 4; ++k) BOOST_CHECK_CLOSE_FRACTION(g.data()[k], want[k] * size, 1e-14);
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(values_satisfy_their_equations_at_every_size, T, types) {
    for (const shape& s : {shape{3, 1, 1}, shape{19, 2, 2}, shape{17, 3, 3}, shape{5, 9, 9}, shape{1, 48, 48}}) {
        for (const spectrum kind : all_spectra) {
            BOOST_TEST_INFO_SCOPE("shape " << s << ", spectrum " << static_cast<int>(kind));
            const auto a = matrices<T>(s, kind, symmetry::positive, 1), b = matrices<T>(s, kind, symmetry::general, 2);
            const auto roots = fetch(sqrtmh(lazy<T>(place(a))));
            const auto us = fetch(polar_u<T>(place(b))), ps = fetch(polar_p<T>(place(b)));
            for (int64_t i = 0; i < s[0]; ++i) {
                const dense root = matrix_at(roots, i), u = matrix_at(us, i), p = matrix_at(ps, i);
                BOOST_CHECK_LT(scaled_error<T>(root * root - matrix_at(a, i), norm1(matrix_at(a, i))), 30);
                BOOST_CHECK_LT(scaled_error<T>(u * p - matrix_at(b, i), norm1(matrix_at(b, i))), 30);
                BOOST_CHECK_LT(scaled_error<T>(adjoint(u) * u - identity(s[1]), 1), 30);
                BOOST_CHECK_EQUAL(norm1(root - adjoint(root)) + norm1(p - adjoint(p)), 0);
            }
        }
        const auto a = random<T>(s, 3), e = fetch(expm_of<T>(place(a)));
        for (int64_t i = 0; i < s[0]; ++i) {
            const dense want = exponential(matrix_at(a, i));
            BOOST_CHECK_LT(scaled_error<T>(matrix_at(e, i) - want, norm1(want)), 30);
        }
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(polar_and_expm_derivatives_match_finite_differences, T, double_types) {
    for (const shape& s : {shape{1, 1}, shape{5, 3, 3}, shape{4, 5, 2}, shape{2, 4}}) {
        BOOST_TEST_INFO_SCOPE("shape " << s);
        const auto a = matrices<T>(s, spectrum::clustered, symmetry::general, 1);
        for (const auto& point : {a, random<T>(s, 2)}) {
            check_first_and_second<T>(polar_u<T>, point);
            check_first_and_second<T>(polar_p<T>, point);
            if (s[-1] == s[-2]) check_first_and_second<T>(expm_of<T>, point);
        }
    }
    check_first_and_second<T>(expm_of<T>, ream::array<T>(shape{3, 3}));
    check_first_and_second<T>(expm_of<T>, matrices<T>({12, 12}, spectrum::random, symmetry::general, 3));
}

BOOST_AUTO_TEST_CASE(nearest_rotation_turns_the_least_direction_of_a_reflection) {
    const dense u = unitary<double>(3, 1), vh = unitary<double>(3, 2);
    std::vector<dense> points;
    // Proper, singular, improper, and improper with the other two values tied.
    for (const auto& [second, third] : {std::pair{2.0L, 1.0L}, {2.0L, 0.0L}, {2.0L, -1.0L}, {3.0L, -2.0L}}) {
        dense s = times(3, identity(3));
        s(1, 1) = second;
        s(2, 2) = third;
        points.push_back(u * s * vh);
    }
    const auto a = batch_of<double>(points);
    CHECK_CLOSE(rotation_of<double>(place(a)), 1e-14, batch_of<double>(std::vector(4, u * vh)));
    check_first_and_second<double>(rotation_of<double>, a);
    CHECK_CLOSE(rotation_of<double>(given({2, 1, 1}, {-2, 0})), 0, values({2, 1, 1}, {1, 1}));
}

BOOST_AUTO_TEST_CASE(a_gradient_fails_where_there_is_none_unless_its_cotangent_is_zero) {
    struct pole {
        function<double> f;
        double last;
        const char* message;
    };
    const pole poles[] = {{[](const lazy<double>& a) { return sqrtmh(a); }, 0, "derivative is not finite"},
                          {[](const lazy<double>& a) { return powmh(a, 0.25); }, 0, "derivative is not finite"},
                          {polar_u<double>, 0, "lacks full rank"},
                          {rotation_of<double>, -1, "has several nearest rotations"}};
    for (const auto& [f, last, message] : poles) {
        const lazy<double> a = given({2, 2, 2}, {2, 0, 0, 1, 1, 0, 0, last});
        const auto both = pull_back<double>(f, a, given({2, 2}, {1, 2, 3, 4}));
        CHECK_THROWS(ream::linalg_error, "1 of 2 matrices failed; the first is [1]", fetch(both));
        CHECK_THROWS(ream::linalg_error, message, fetch(both));
        const lazy<double> cotangent = given({2, 2, 2}, {1, 2, 3, 4, 0, 0, 0, 0});
        const function<double> gradient = [&, f = f](const lazy<double>& x) { return pull_back(f, x, cotangent); };
        const lazy<double> along = given({2, 2, 2}, {4, 3, 2, 1, 4, 3, 2, 1});
        const auto first = fetch(gradient(a));
        for (const auto& derivative :
             {first, fetch(pull_back(gradient, a, along)), fetch(push_forward(gradient, a, along))}) {
            BOOST_CHECK_GT(norm1(matrix_at(derivative, 0)), 0);
            BOOST_CHECK_EQUAL(norm1(matrix_at(derivative, 1)), 0);
        }
        const ream::errstate quiet(ream::on_failure::nan);
        BOOST_CHECK(same_item(fetch(both), first, 0));
        BOOST_CHECK(std::isnan(fetch(both)(1, 0, 0)));
    }
}

BOOST_AUTO_TEST_CASE(a_bad_matrix_fails_alone_and_stays_out_of_gradients_that_drop_it) {
    auto cases = hermitian_cases<double>();
    cases.push_back({"polar", polar_u<double>, {}});
    cases.push_back({"polar", polar_p<double>, {}});
    cases.push_back({"nearest_rotation", rotation_of<double>, {}});
    cases.push_back({"expm", expm_of<double>, {}});
    const auto good = matrices<double>({11, 3, 3}, spectrum::random, symmetry::positive, 1);
    auto bad = good, cotangent = random<double>(good.shape(), 2);
    bad(4, 2, 0) = inf;
    std::fill_n(&cotangent(4, 0, 0), 9, 0.0);
    for (const auto& c : cases) {
        BOOST_TEST_INFO_SCOPE(c.name);
        const lazy<double> y = c.f(place(bad));
        CHECK_THROWS(ream::linalg_error,
                     std::string(c.name) + ": 1 of 11 matrices failed; the first is [4], which holds NaN", fetch(y));
        BOOST_CHECK_EQUAL(fetch(status(y))(4, 0, 0), -1);
        const ream::errstate quiet(ream::on_failure::nan);
        const auto got = fetch(y), want = fetch(c.f(place(good)));
        for (int64_t i = 0; i < 11; ++i) BOOST_CHECK(i == 4 ? std::isnan(got(4, 0, 1)) : same_item(got, want, i));
        CHECK_CLOSE(pull_back<double>(c.f, place(bad), place(cotangent)), 0,
                    fetch(pull_back<double>(c.f, place(good), place(cotangent))));
        for (const shape& s : {shape{0, 3, 3}, shape{5, 0, 0}}) {
            const ream::array<double> empty(s);
            CHECK_CLOSE(pull_back<double>(c.f, place(empty), c.f(place(empty))), 0, empty);
        }
        if (std::string(c.name) == "polar") continue;
        CHECK_THROWS(ream::shape_error, std::string(c.name) + ": a must be square", c.f(ream::zeros<double>({2, 3})));
    }
}

BOOST_AUTO_TEST_CASE(a_matrix_outside_the_domain_fails_with_the_reason) {
    const lazy<double> indefinite = given({2, 2}, {1, 0, 2, 1}), singular = given({2, 2}, {0, 0, 0, 4});
    const lazy<double> large = given({2, 2}, {800, 0, 0, 1});
    CHECK_THROWS(ream::linalg_error, "ream::sqrtmh: the matrix is not positive semidefinite",
                 fetch(sqrtmh(indefinite)));
    CHECK_THROWS(ream::linalg_error, "ream::logmh: the matrix is not positive definite", fetch(logmh(singular)));
    CHECK_THROWS(ream::linalg_error, "is not positive definite", fetch(inv_sqrtmh(singular)));
    CHECK_THROWS(ream::linalg_error, "is not positive semidefinite", fetch(powmh(indefinite, 1.5)));
    CHECK_THROWS(ream::linalg_error, "ream::powmh: the matrix is singular", fetch(powmh(singular, -1)));
    CHECK_THROWS(ream::linalg_error, "at which f is not finite", fetch(hermitian_cases<double>().back().f(indefinite)));
    CHECK_THROWS(ream::linalg_error, "ream::expmh: the matrix has a result that overflows", fetch(expmh(large)));
    CHECK_THROWS(ream::linalg_error, "ream::expm: the matrix has a result that overflows", fetch(expm(large)));
    CHECK_THROWS(ream::shape_error, "ream::powmh: p must be finite", powmh(large, test::nan));
    BOOST_CHECK_EQUAL(fetch(status(logmh(indefinite))).item(), -5);
    CHECK_CLOSE(powmh(indefinite, 2), 1e-14, values({2, 2}, {5, 4, 4, 5}));
    CHECK_CLOSE(sqrtmh(singular), 0, values({2, 2}, {0, 0, 0, 2}));
}

BOOST_AUTO_TEST_CASE(matrix_power_gives_fibonacci_numbers_in_both_directions) {
    const lazy<double> a = given({1, 2, 2}, {1, 1, 1, 0});
    CHECK_CLOSE(matrix_power(a, 0), 0, values({1, 2, 2}, {1, 0, 0, 1}));
    CHECK_CLOSE(matrix_power(a, 1), 0, values({1, 2, 2}, {1, 1, 1, 0}));
    CHECK_CLOSE(matrix_power(a, 30), 0, values({1, 2, 2}, {1346269, 832040, 832040, 514229}));
    CHECK_CLOSE(matrix_power(a, -7), 0, values({1, 2, 2}, {-8, 13, 13, -21}));
    const lazy<double> swap = given({2, 2}, {0, 1, 1, 0}), ones = given({2, 2}, {1, 1, 1, 1});
    CHECK_CLOSE(matrix_power(swap, std::numeric_limits<int64_t>::min()), 0, values({2, 2}, {1, 0, 0, 1}));
    CHECK_THROWS(ream::linalg_error, "ream::matrix_power: the matrix is singular", fetch(matrix_power(ones, -2)));
    for (const int k : {-3, 0, 5}) {
        check_first_and_second<cdouble>([=](const lazy<cdouble>& x) { return matrix_power(x, k); },
                                        matrices<cdouble>({4, 3, 3}, spectrum::clustered, symmetry::general, 1));
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(sylvester_and_lyapunov_solutions_have_small_residuals, T, types) {
    for (const auto& [batch, m, n] :
         {std::array<int64_t, 3>{3, 1, 1}, {19, 2, 3}, {6, 7, 4}, {1, 50, 5}, {5, 0, 2}, {0, 2, 2}}) {
        BOOST_TEST_INFO_SCOPE(m << " x " << n);
        const auto as = random<T>({batch, m, m}, 1), bs = random<T>({n, n}, 2);
        const auto cs = random<T>({batch, m, n}, 3), qs = random<T>({m, m}, 4);
        const lazy<T> left = place(as), right = place(bs), side = place(cs), square = place(qs);
        const auto xs = fetch(solve_sylvester(left, right, side)), ys = fetch(solve_lyapunov(left, square));
        const auto zs = fetch(solve_discrete_lyapunov(left, square));
        BOOST_REQUIRE_EQUAL(xs.shape(), cs.shape());
        for (int64_t i = 0; i < batch; ++i) {
            const dense a = matrix_at(as, i), b = matrix_at(bs, 0), c = matrix_at(cs, i), q = matrix_at(qs, 0);
            const dense x = matrix_at(xs, i), y = matrix_at(ys, i), z = matrix_at(zs, i);
            BOOST_CHECK_LT(scaled_error<T>(c - a * x - x * b, (norm1(a) + norm1(b)) * norm1(x)), 30);
            BOOST_CHECK_LT(scaled_error<T>(q - a * y - y * adjoint(a), 2 * norm1(a) * norm1(y)), 30);
            BOOST_CHECK_LT(scaled_error<T>(z - a * z * adjoint(a) - q, (1 + norm1(a) * norm1(a)) * norm1(z)), 30);
        }
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(sylvester_derivatives_match_finite_differences, T, double_types) {
    const auto f = [](const lazies<T>& x) {
        return lazies<T>{solve_sylvester(x[0], x[1], x[2]), solve_lyapunov(x[0], x[3]),
                         solve_discrete_lyapunov(x[0], x[3])};
    };
    // Random, defective and a multiple of the identity, all with eigenvalues near 3.
    dense jordan = times(3, identity(3));
    jordan(0, 1) = jordan(1, 2) = 1;
    std::vector<dense> points{jordan, times(3, identity(3))};
    for (unsigned seed = 1; seed <= 3; ++seed)
        points.push_back(plus(jordan, 0.5L, matrix_at(random<T>({3, 3}, seed), 0)));
    const auto b = batch_of<T>({plus(identity(2), 1, unitary<T>(2, 4))});
    CHECK_DERIVATIVES(T, f, {batch_of<T>(points), b, random<T>({3, 2}, 5), random<T>({5, 3, 3}, 6)});
}

BOOST_AUTO_TEST_CASE(an_equation_without_a_unique_solution_fails_alone) {
    // The second matrix has the eigenvalues i and -i.
    const lazy<double> a = given({3, 2, 2}, {-2, 0, 0, -2, 1, -2, 1, -1, test::nan, 0, 0, 1});
    const lazy<double> c = given({2, 2}, {12, 0, 0, 24}), pair = slice(a, 0, 0, 2), turn = given({2, 2}, {0, 1, -1, 0});
    CHECK_THROWS(ream::linalg_error, "[1], which has an eigenvalue in common with -b",
                 fetch(solve_sylvester(pair, turn, c)));
    CHECK_THROWS(ream::linalg_error, "ream::solve_discrete_lyapunov: 1 of 2", fetch(solve_discrete_lyapunov(pair, c)));
    CHECK_THROWS(ream::shape_error, "c must hold 2 x 2 matrices", solve_lyapunov(a, lazy<double>(slice(c, 0, 0, 1))));
    CHECK_THROWS(ream::shape_error, "ream::solve_sylvester: the batches", solve_sylvester(a, c, pair));
    const function<double> f = [&](const lazy<double>& x) { return solve_lyapunov(x, c); };
    const auto statuses = fetch(status(f(a)));
    for (int i = 0; i < 3; ++i) BOOST_CHECK_EQUAL(statuses(i, 0, 0), (std::array{0, -5, -1}.data()[i]));
    const ream::errstate quiet(ream::on_failure::nan);
    const double n = test::nan;
    CHECK_CLOSE(f(a), 1e-15, values({3, 2, 2}, {-3, 0, 0, -6, n, n, n, n, n, n, n, n}));
    CHECK_CLOSE(pull_back<double>(f, a, given({3, 2, 2}, {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0})), 1e-15,
                values({3, 2, 2}, {-1.5, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(generalised_eigenvectors_diagonalise_both_matrices, T, double_types) {
    for (const shape& s : {shape{2, 1, 1}, shape{9, 3, 3}, shape{1, 20, 20}}) {
        const auto as = matrices<T>(s, spectrum::random, symmetry::hermitian, 1);
        const auto bs = matrices<T>({s[1], s[1]}, spectrum::random, symmetry::positive, 2);
        const lazy<T> left = tril(lazy<T>(place(as))), right = tril(lazy<T>(place(bs)));
        const auto result = eigh(left, right);
        const auto ws = fetch(result.values);
        const auto vs = fetch(result.vectors);
        CHECK_CLOSE(eigvalsh(left, right), 1e-12, ws);
        for (int64_t i = 0; i < s[0]; ++i) {
            const dense a = matrix_at(as, i), b = matrix_at(bs, 0), v = matrix_at(vs, i);
            const wide size = norm1(v) * norm1(v);
            BOOST_CHECK_LT(scaled_error<T>(adjoint(v) * a * v - diagonal_of(matrix_at(ws, i)), size * norm1(a)), 30);
            BOOST_CHECK_LT(scaled_error<T>(adjoint(v) * b * v - identity(s[1]), size * norm1(b)), 30);
        }
    }
    const auto f = [](const lazies<T>& x) {
        const lazy<T> a = hermitian(x[0]), b = hermitian(x[1]);
        const auto [w, v] = eigh(a, b);
        return lazies<T>{w, v, eigvalsh(a, b)};
    };
    CHECK_DERIVATIVES(T, f, {random<T>({4, 3, 3}, 3), matrices<T>({3, 3}, spectrum::clustered, symmetry::positive, 4)});
}

BOOST_AUTO_TEST_CASE(a_generalised_problem_needs_a_positive_definite_b) {
    const lazy<double> a = given({2, 2}, {2, 0, 0, 6}), b = given({2, 2, 2}, {2, 0, 0, 2, 1, 0, 0, -1});
    CHECK_THROWS(ream::linalg_error, "[1], which is not positive definite, as b must be", fetch(eigh(a, b).vectors));
    CHECK_THROWS(ream::shape_error, "ream::eigh: b must have 2 rows", eigh(a, lazy<double>(ream::eye<double>(3))));
    BOOST_CHECK_EQUAL(fetch(status(eigh(a, b)))(1, 0, 0), 2);
    const ream::errstate quiet(ream::on_failure::nan);
    CHECK_CLOSE(eigvalsh(a, b), 1e-15, values({2, 2, 1}, {1, 3, test::nan, test::nan}));
    const function<double> spectrum_of = [&](const lazy<double>& x) { return eigvalsh(x, b); };
    CHECK_CLOSE(pull_back<double>(spectrum_of, a, given({2, 2, 1}, {1, 4, 0, 0})), 1e-15,
                values({2, 2}, {0.5, 0, 0, 2}));
}

BOOST_AUTO_TEST_CASE(the_reference_pages_give_their_closed_forms) {
    // The eigenvalues are 0.25 and 2.25.
    const auto a = given({2, 2}, {1.25, 1, 1, 1.25});
    const auto root = sqrtmh(a);
    const auto clipped = funmh(a, [](const auto& w) { return maximum(w, 1.0); });
    const auto flow = expm(a);
    CHECK_CLOSE(root, 1e-15, values({2, 2}, {1, 0.5, 0.5, 1}));
    CHECK_CLOSE(clipped, 1e-15, values({2, 2}, {1.625, 0.625, 0.625, 1.625}));
    const double even = std::exp(1.25) * std::cosh(1.0), odd = std::exp(1.25) * std::sinh(1.0);
    CHECK_CLOSE(flow, 1e-14, values({2, 2}, {even, odd, odd, even}));

    const auto [u, p] = polar(a);
    const auto turn = nearest_rotation(a);
    CHECK_CLOSE(p, 1e-15, fetch(a));
    CHECK_CLOSE(u, 1e-15, values({2, 2}, {1, 0, 0, 1}));
    CHECK_CLOSE(turn, 1e-15, values({2, 2}, {1, 0, 0, 1}));

    const auto transition = given({2, 2}, {0, 0.5, -0.5, 0}), noise = given({2, 2}, {3, 0, 0, 3});
    const auto covariance = solve_discrete_lyapunov(transition, noise);
    CHECK_CLOSE(covariance, 1e-15, values({2, 2}, {4, 0, 0, 4}));
}

BOOST_AUTO_TEST_SUITE_END()
