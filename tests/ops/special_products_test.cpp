// Products of many factors: chains, Householder reflectors, and the powers of a Vandermonde matrix.
#include "../kernels/cholesky.hpp"
#include "../support/test.hpp"

#include <cmath>

namespace special_products_test {

using namespace test;
using ream::shape;
using std::int64_t;

BOOST_AUTO_TEST_SUITE(special_products)

BOOST_AUTO_TEST_CASE(multi_dot_takes_the_cheapest_order_for_the_whole_batch) {
    const auto of = [](const shape& s) {
        return lazy<double>(place(random<double>(s, static_cast<unsigned>(s.size()))));
    };
    const auto product = [](const lazy<double>& a, const lazy<double>& b) { return lazy<double>(matmul(a, b)); };
    // Each order rounds in its own way.
    const lazy<double> a = of({9, 8}), b = of({8, 7}), c = of({7, 1}), d = of({1, 6}), batch = of({20, 2, 9});
    CHECK_CLOSE(multi_dot(a, b, c, d), 0, fetch(product(product(a, product(b, c)), d)));
    CHECK_CLOSE(multi_dot(batch, a, b), 0, fetch(product(batch, product(a, b))));
    const lazy<double> single = index(batch, 0, 0);
    CHECK_CLOSE(multi_dot(single, a, b), 0, fetch(product(product(single, a), b)));
    CHECK_THROWS(ream::shape_error, "multi_dot: shapes", multi_dot(a, b, a));
}

BOOST_AUTO_TEST_CASE(householder_product_is_the_product_of_its_reflectors) {
    for (const int64_t k : {0, 1, 3, 4}) {
        auto entries = random<cdouble>({9, 5, 4}, 1), weights = random<cdouble>({9, k, 1}, 2);
        entries(0, 0, 0) = entries(0, 1, 3) = test::nan;
        if (k > 0) weights(1, 0, 0) = 0;
        const lazy<cdouble> a = place(entries), tau = place(weights);
        const auto q = fetch(householder_product(a, tau));
        for (int64_t item = 0; item < 9; ++item) {
            dense want(5, 4);
            for (int64_t i = 0; i < 4; ++i) want(i, i) = 1;
            for (int64_t j = k - 1; j >= 0; --j) {
                dense v(5, 1), weight(1, 1);
                for (int64_t i = j; i < 5; ++i) v(i, 0) = i == j ? 1 : entries(item, i, j);
                weight(0, 0) = weights(item, j, 0);
                want = want - v * weight * adjoint(v) * want;
            }
            BOOST_CHECK_LT(scaled_error<cdouble>(matrix_at(q, item) - want, norm1(want)), 30);
        }
        CHECK_THROWS(ream::shape_error, "m >= n >= k", householder_product(lazy<cdouble>(transpose(a)), tau));
    }
}

BOOST_AUTO_TEST_CASE(vander_has_rising_powers) {
    const ream::array<double> points({4, 1}, {0, -2, 3, inf});
    const lazy<double> x = place(points);
    for (int64_t n = 0; n < 12; ++n) {
        ream::array<double> want(shape{4, n});
        for (int64_t k = 0; k < want.size(); ++k) want.data()[k] = std::pow(points(k / n, 0), k % n);
        CHECK_CLOSE(vander(x, n), 0, want);
    }
    BOOST_CHECK_EQUAL(vander(x).shape(), (shape{4, 4}));
    CHECK_THROWS(ream::shape_error, "vander: the number of columns", vander(x, -1));
}

BOOST_AUTO_TEST_CASE(their_derivatives_match_finite_differences) {
    const auto all_three = [](const lazies<double>& x) {
        return lazies<double>{householder_product(x[0], x[1]), vander(x[1], 5), multi_dot(x[0], x[2], x[1])};
    };
    CHECK_DERIVATIVES(double, all_three,
                      {random<double>({4, 3}, 1), ream::array<double>({2, 1}, {0, 0.75}), random<double>({3, 2}, 2)});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace special_products_test
