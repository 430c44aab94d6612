// The matrix exponential.
#include <array>
#include <cmath>
#include <vector>

#include "../kernels/matrix_functions.hpp"
#include "../support/literals.hpp"
#include "../support/matrix_functions.hpp"
#include "../support/test.hpp"
#include "../support/units.hpp"

namespace expm_test {

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(matrix_functions)

using namespace test::functions;

BOOST_AUTO_TEST_CASE(expm_scales_each_matrix_by_its_own_norm) {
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
    for (const auto& [a, b, d] :
         {std::array{1.0, 1e200, -1.0}, std::array{-1e12, 1.0, 0.5}, std::array{-600.0, 1.0, -590.0}}) {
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

BOOST_AUTO_TEST_SUITE_END()

// An emulated build leaves out the sweeps over units.
#ifndef REAM_TEST_EMULATED
BOOST_AUTO_TEST_SUITE(units)

using namespace test::any_units;

namespace {

/// By its Taylor series, for a norm of at most 8.
dense exponential(const dense& a) {
    const dense eighth = scaled_by(0.125L, a);
    dense sum = identity(a.rows);
    for (int k = 20; k > 0; --k) sum = identity(a.rows) + scaled_by(1.0L / k, eighth * sum);
    for (int k = 0; k < 3; ++k) sum = sum * sum;
    return sum;
}

}  // namespace

BOOST_AUTO_TEST_CASE_TEMPLATE(expm_and_its_gradient_are_accurate_in_any_units, T, types) {
    for_each_size([](int64_t n, unsigned seed) {
        if (n > 16 && seed % 16 != 0) return;
        generator random(seed, ream::detail::is_complex<T>);
        std::vector<dense> points, cotangents, as, gs;
        std::vector<unit_list> lists;
        for (int64_t item = 0; item < (n < 8 ? 4 : 1) * pattern_count; ++item) {
            points.push_back(scaled_by(std::exp2(3 * random.uniform()), random.contraction(n, item % pattern_count)));
            cotangents.push_back(random.entries(n, n));
            unit_list d = random.units(n);
            // Up to 2^60 apart.
            for (wide& unit : d) unit = item % 3 == 0 ? std::pow(unit, 4.0L) : unit;
            as.push_back(in_units(d, points.back(), d));
            gs.push_back(in_units(reciprocals(d), cotangents.back(), reciprocals(d)));
            lists.push_back(d);
        }
        const ream::errstate quiet(ream::on_failure::nan);
        const auto values = fetch(expm(stacked<T>(as)));
        const auto slopes = gradient_of<T>([](const lazy<T>& a) { return expm(a); }, stacked<T>(as), stacked<T>(gs));
        for (int64_t item = 0; item < std::ssize(as); ++item) {
            BOOST_TEST_INFO_SCOPE("n " << n << ", seed " << seed << ", item " << item);
            // exp([Aᴴ G / n; 0 Aᴴ]) holds exp(A)ᴴ, and the gradient over n.
            const dense ah = adjoint(points.data()[item]),
                        g = scaled_by(1 / static_cast<wide>(n), cotangents.data()[item]);
            const dense whole = exponential(tabulate(2 * n, 2 * n, [&](int64_t i, int64_t j) {
                return i / n == j / n ? ah(i % n, j % n) : i < j ? g(i, j - n) : 0;
            }));
            const dense value = tabulate(n, n, [&](int64_t i, int64_t j) { return std::conj(whole(j, i)); });
            const dense slope =
                tabulate(n, n, [&](int64_t i, int64_t j) { return whole(i, j + n) * static_cast<wide>(n); });
            const unit_list &d = lists.data()[item], over_d = reciprocals(d);
            BOOST_CHECK_LT(error_in_units(matrix_at(values, item), d, value, d), 200 * epsilon<T>);
            BOOST_CHECK_LT(error_in_units(matrix_at(slopes, item), over_d, slope, over_d), 200 * epsilon<T>);
        }
    });
}

BOOST_AUTO_TEST_CASE(expm_reaches_the_end_of_a_chain_of_integrators) {
    constexpr int64_t n = 12;
    const dense chain = tabulate(n, n, [](int64_t i, int64_t j) { return j == i + 1 ? 0.125L : 0; });
    const auto e = fetch(expm(stacked<float>({chain})));
    double want = 1;
    for (int k = 1; k < n; ++k) {
        want *= 0.125 / k;
        BOOST_CHECK_CLOSE_FRACTION(double{e(0, 0, k)}, want, 1e-5);
    }
}

BOOST_AUTO_TEST_CASE(expm_takes_units_as_far_apart_as_the_type_allows) {
    // A damped oscillator: exp(A) = e^(-1/4) (cos(w) I + sin(w) / w (A + I / 4)), where w² = 2 - 1/16.
    const auto e = fetch(expm(lazy<float>(given<float>({2, 2}, {0, 1e-30F, -2e30F, -0.5F}))));
    const double w = std::sqrt(1.9375), even = std::exp(-0.25) * std::cos(w), odd = std::exp(-0.25) * std::sin(w) / w;
    const double want[] = {even + odd / 4, 1e-30 * odd, -2e30 * odd, even - odd / 4};
    for (int k = 0; k < 4; ++k) BOOST_CHECK_CLOSE_FRACTION(double{e.data()[k]}, want[k], 2e-4);
}

BOOST_AUTO_TEST_SUITE_END()
#endif

}  // namespace expm_test
