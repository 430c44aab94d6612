// Products of matrices.
#include "../kernels/cholesky.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"

namespace matmul_test {

using namespace test;
using std::int64_t;

BOOST_AUTO_TEST_SUITE(matmul_family)

BOOST_AUTO_TEST_CASE_TEMPLATE(matmul_matches_long_double_in_any_layout, T, all_types) {
    for (const trial& t : trials()) {
        const int64_t m = columns_for(t) * 2 / 3 + t.n % 7, p = columns_for(t), shared = t.n % 3 == 0 ? 1 : t.batch;
        const auto a = random<T>({t.batch, m, t.n}, 1), b = random<T>({shared, t.n, p}, 2);
        const lazy<T> left = place(a), right = place(b);
        const auto stored_by_columns = [](const lazy<T>& x) { return transpose(array<T>(transpose(x))); };
        const auto backwards = [&](const lazy<T>& x, int axis) { return slice(x, axis, -1, -t.n - 1, -1); };
        for (const auto& c : {fetch(matmul(left, right)), fetch(matmul(backwards(left, 2), backwards(right, 1))),
                              fetch(matmul(stored_by_columns(left), stored_by_columns(right)))}) {
            for (int64_t i = 0; i < t.batch; ++i) {
                BOOST_TEST_INFO(a.shape() << " by " << b.shape() << ", item " << i);
                const dense x = matrix_at(a, i), y = matrix_at(b, i % shared);
                BOOST_CHECK_LT(scaled_error<T>(matrix_at(c, i) - x * y, norm1(x) * norm1(y)), 30);
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(a_long_float_product_keeps_its_digits) {
    constexpr int count = 1000001;
    const lazy<float> x = broadcast_to(given<float>({1, 1}, {0.3F}), {1, count});
    const auto f = [&](const lazy<float>& w) { return matmul(x, broadcast_to(w, {count, 1})); };
    const auto [value, slope] = ream::value_and_grad(f, given<float>({1, 1}, {1}));
    // One running sum would be off by 1.5e-3. The bound is that of the longest run, 4096 terms.
    CHECK_CLOSE(value, 1024 * epsilon<float>, values<float>({1, 1}, {300000.3F}));
    CHECK_CLOSE(slope, 1e-6, values<float>({1, 1}, {300000.3F}));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_matrix_times_its_own_transpose_takes_one_product_for_the_gradient, T, double_types) {
    for (const ream::shape& s : {ream::shape{2, 4, 3}, ream::shape{3, 3}, ream::shape{5, 1}}) {
        const auto grams = [](const lazies<T>& x) {
            const lazy<T> t = transpose(x[0]), upside_down = slice(t, -1, -1, -9, -1);
            return lazies<T>{matmul(t, x[0]), matmul(x[0], t), matmul(t, transpose(t)), matmul(upside_down, x[0])};
        };
        CHECK_DERIVATIVES(T, grams, {random<T>(s, 1)});
    }
    const auto [gram, pull] =
        ream::vjp([](const lazy<T>& x) { return matmul(transpose(x), x); }, place(random<T>({4, 3}, 1)));
    const std::string text = ream::explain(pull(place(random<T>({3, 3}, 2))));
    BOOST_TEST(text.find("matmul") == text.rfind("matmul"), text);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace matmul_test
