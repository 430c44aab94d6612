// What the tests of the functions of matrices share: series in long double, and matrices whose spectra close up.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <vector>

#include "../kernels/matrix_functions.hpp"
#include "test.hpp"

namespace test::functions {

using ream::shape;
using ream::detail::real_t;
using std::int64_t;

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
inline dense plus(dense a, wide s, const dense& b) {
    for (std::size_t i = 0; i < a.entries.size(); ++i) a.entries[i] += s * b.entries[i];
    return a;
}
inline dense times(wide s, const dense& a) { return plus(dense(a.rows, a.cols), s, a); }

inline wide inner(const dense& a, const dense& b) {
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
inline dense closing_values(wide gap, bool triple) {
    dense w(4, 4);
    w(0, 0) = 0.8L;
    w(1, 1) = 0.8L + gap;
    w(2, 2) = triple ? 0.8L + 3 * gap : 1.15L;
    w(3, 3) = 1.25L;
    return w;
}

inline std::vector<wide> closing_gaps() {
    std::vector<wide> gaps{0};
    for (int k = 2; k <= 34; ++k) gaps.push_back(std::pow(10.0L, static_cast<wide>(-k) / 2));
    return gaps;
}

/// The Taylor coefficients of a function about 1.
using series = std::function<wide(int)>;

/// Sums the series of a matrix near the identity. It shares no step with an eigendecomposition.
inline dense sum_series(const series& coefficient, const dense& a) {
    const dense one = identity(a.rows), x = a - one;
    dense total(a.rows, a.rows), power = one;
    for (int k = 0; norm1(power) > 1e-21L; ++k, power = power * x) total = plus(total, coefficient(k), power);
    return total;
}

inline series binomial(wide p) {
    return [p](int k) {
        wide c = 1;
        for (int i = 0; i < k; ++i) c *= (p - static_cast<wide>(i)) / static_cast<wide>(i + 1);
        return c;
    };
}
inline wide log_series(int k) { return k == 0 ? 0 : static_cast<wide>(k % 2 == 0 ? -1 : 1) / static_cast<wide>(k); }
inline wide exp_series(int k) { return std::numbers::e_v<wide> / std::tgamma(static_cast<wide>(k + 1)); }

inline dense exponential(const dense& a) {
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

}  // namespace test::functions
