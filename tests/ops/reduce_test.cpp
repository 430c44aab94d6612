// Reductions of complex numbers and integers, of NaN, and near overflow.
#include <cmath>

#include "../support/literals.hpp"
#include "../support/test.hpp"

namespace reduce_test {

using namespace test;
using std::int64_t;

namespace {

using expr = lazy<double>;

}  // namespace

BOOST_AUTO_TEST_SUITE(structure)

BOOST_AUTO_TEST_CASE(complex_and_integer_elements_move_and_reduce) {
    const auto z = given<cdouble>({1, 2}, {{3, 4}, {0, -12}});
    CHECK_CLOSE(conj_transpose(z), 0, values<cdouble>({2, 1}, {{3, -4}, {0, 12}}));
    CHECK_CLOSE(norm(z), 1e-15, values({1, 1}, {13}));
    CHECK_CLOSE(prod(z), 0, values<cdouble>({1, 1}, {{48, -36}}));
    CHECK_CLOSE(batch_sum(broadcast_to(z, {37, 1, 2})), 0, values<cdouble>({1, 2}, {{111, 148}, {0, -444}}));
    const auto k = broadcast_to(given<int>({2, 2}, {2000000000, -7, 2000000000, 3}), {9, 2, 2});
    CHECK_CLOSE(batch_sum(sum(triu(k, 1) + tril(k))), 0, values<int64_t>({1, 1}, {9 * 3999999996}));
    CHECK_CLOSE(max(min(k, -1), 0), 0, values<int>({1, 2, 1}, {-7, 3}));
    CHECK_CLOSE(batch_sum(tril(k > 0)), 0, values<int64_t>({2, 2}, {9, 0, 9, 9}));
}

BOOST_AUTO_TEST_CASE(reductions_propagate_nan_and_triangles_drop_it) {
    const double bad = test::nan;
    const expr x = given({3, 3}, {bad, 1, 2, 1, bad, inf, 2, 1, bad});
    for (const expr& y :
         lazies<double>{sum(x, 1), mean(x, 1), prod(x, 1), max(x, 1), min(x, 1), logsumexp(x, 1), norm(x, 1)}) {
        CHECK_CLOSE(y, 0, values({3, 1}, {bad, bad, bad}));
    }
    CHECK_CLOSE(tril(x, -1), 0, values({3, 3}, {0, 0, 0, 1, 0, 0, 2, 1, 0}));
}

BOOST_AUTO_TEST_CASE(reductions_overflow_only_if_their_result_does) {
    const expr x = given({4, 2}, {1000, 1000, -1000, -1000, -inf, -inf, inf, 0});
    CHECK_CLOSE(logsumexp(x, 1), 1e-15, values({4, 1}, {1000 + std::log(2.0), -1000 + std::log(2.0), -inf, inf}));
    CHECK_CLOSE(norm(expr(given({2, 2}, {3e307, 4e307, inf, 1})), 1), 1e-15, values({2, 1}, {5e307, inf}));
}

BOOST_AUTO_TEST_CASE(a_product_and_its_gradient_overflow_only_if_they_must) {
    const auto two_to = [](int e) { return std::ldexp(1.0, e); };
    const double big = two_to(900), small = two_to(-900), tiny = two_to(-1070);
    const auto x = given({5, 4}, {big, small, big,   small, 3 * tiny, big, 1, -two_to(170), small, small, 1, 1, 0,
                                  big, big,   small, inf,   1,        1,   -1});
    const auto [y, pull] = ream::vjp([](const expr& v) { return prod(v, 1); }, x);
    CHECK_CLOSE(y, 0, values({5, 1}, {1, -3, 0, 0, -inf}));
    CHECK_CLOSE(pull(given({5, 1}, {1, 0, 1, 1, 0})), 0,
                values({5, 4}, {small, big, small, big, 0, 0, 0, 0, small, small, 0, 0, big, 0, 0, 0, 0, 0, 0, 0}));
    const auto many = broadcast_to(given<float>({1, 2}, {1.875F, 1 / 1.875F}), {1001, 2});
    CHECK_CLOSE(prod(transpose(many)), 1e-4, values<float>({1, 1}, {1}));
    CHECK_CLOSE(prod(given<int>({3}, {100000, -100000, 3}), 0), 0, values<int64_t>({1}, {-30000000000}));
}

BOOST_AUTO_TEST_CASE(the_gradient_of_a_complex_product_is_the_conjugate_of_the_other_factors) {
    const auto z = given<cdouble>({2, 2, 1}, {{1, 2}, {3, 4}, {0, 0}, {5, -6}});
    const auto product = [](const lazy<cdouble>& v) -> lazy<cdouble> { return prod(v); };
    CHECK_CLOSE(ream::vjp(product, z).second(1), 1e-15, values<cdouble>({2, 2, 1}, {{3, -4}, {1, -2}, {5, 6}, {0, 0}}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace reduce_test
