// Work that the host merges or reorders, against plain loops: strips, sums of products, and small solves.
#include "../kernels/lu.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"

namespace merged_steps_test {

using namespace test;
using ream::shape;
using std::int64_t;

BOOST_AUTO_TEST_SUITE(merged_steps)

using expr = lazy<double>;

BOOST_AUTO_TEST_CASE(a_chain_of_nodes_runs_in_strips_and_may_overwrite_its_input) {
    for (const int64_t count : {257, 1024, 1031, 70001}) {
        array<double> a = random<double>({count}, 1), want({count}), reversed_want({count});
        const array<double> b = random<double>({count}, 2), half = given({1}, {0.5});
        expr y = a;
        for (int k = 0; k < 40; ++k) y = expr(y * expr(half)) + expr(k % 2 == 0 ? a : b);
        for (int64_t i = 0; i < count; ++i) {
            want(i) = a(i);
            for (int k = 0; k < 40; ++k) want(i) = want(i) * 0.5 + (k % 2 == 0 ? a(i) : b(i));
        }
        BOOST_CHECK(ream::explain(y).find("elements in strips") != std::string::npos);
        for (int64_t i = 0; i < count; ++i) reversed_want(i) = want(count - 1 - i) + want(i);
        CHECK_CLOSE(expr(slice(y, 0, -1, -count - 1, -1)) + y, 0, reversed_want);
        a = y;
        CHECK_CLOSE(a, 0, want);
    }
}

BOOST_AUTO_TEST_CASE(a_costly_function_of_a_broadcast_operand_follows_each_item) {
    const array<double> w = random<double>({300, 5, 1}, 1), x = random<double>({300, 5, 3}, 2);
    array<double> want(x.shape());
    for (int64_t i = 0; i < x.size(); ++i) want.data()[i] = std::exp(w.data()[i / 3]) * x.data()[i];
    CHECK_CLOSE(exp(w) * x, 1e-14, want);
}

template <class T>
void check_gradient_of_a_shared_matrix(int64_t count, int64_t columns) {
    const array<T> w = random<T>({2, 1, 3, 5}, 1);
    array<T> x = random<T>({1, count, 5, columns}, 2), g = random<T>({2, count, 3, columns}, 3);
    // This item has no say in the loss, so its NaN must not reach the sum.
    for (int64_t j = 0; j < columns; ++j) {
        x(0, 7, 2, j) = static_cast<T>(test::nan);
        for (int i = 0; i < 6; ++i) g(i / 3, 7, i % 3, j) = 0;
    }
    array<T> want(w.shape());
    for (int64_t e = 0; e < want.size(); ++e) {
        double total = 0;
        for (int64_t t = 0; t < count * columns; ++t) {
            const int64_t item = t / columns, j = t % columns;
            if (item != 7) total += double{g(e / 15, item, e / 5 % 3, j)} * x(0, item, e % 5, j);
        }
        want.data()[e] = static_cast<T>(total);
    }
    const auto [y, pull] = ream::vjp([&](const lazy<T>& v) { return matmul(v, x); }, w);
    CHECK_CLOSE(pull(g), 1000 * epsilon<T>, want);
}

BOOST_AUTO_TEST_CASE(the_gradient_of_a_shared_matrix_is_the_sum_over_live_items) {
    for (const int64_t count : {16, 17, 2500}) {
        for (const int64_t columns : {1, 4}) {
            check_gradient_of_a_shared_matrix<float>(count, columns);
            check_gradient_of_a_shared_matrix<double>(count, columns);
        }
    }
}

BOOST_AUTO_TEST_CASE(small_systems_in_wide_tiles_are_solved_and_judged_one_by_one) {
    for (int64_t n = 2; n <= 9; ++n) {
        array<double> a = random<double>({1100, n, n}, 1), b = random<double>({1100, n, 1}, 2);
        const array<double> general = solve(a, b), triangular = solve_triangular(a, b, ream::upper);
        for (int64_t j = 0; j < n; ++j) {
            a(40, 1, j) = 0;
            a(50, 0, j) *= 0x1p-900;
        }
        b(50, 0, 0) *= 0x1p-900;
        a(70, 0, n - 1) = test::inf;
        const ream::errstate quiet(ream::on_failure::nan);
        const auto x = solve(a, b), y = solve_triangular(a, b, ream::upper);
        const auto [xs, ys, x_status, y_status] = ream::eval(x, y, status(x), status(y));
        for (int64_t item = 0; item < 1100; ++item) {
            const int failure = item == 70 ? -1 : 0;
            BOOST_REQUIRE_EQUAL(x_status(item, 0, 0), item == 40 ? n : failure);
            BOOST_REQUIRE_EQUAL(y_status(item, 0, 0), item == 40 ? 2 : failure);
            const bool failed = item == 40 || item == 70;
            for (int64_t i = 0; i < n; ++i) {
                BOOST_REQUIRE(failed ? std::isnan(ys(item, i, 0)) : ys(item, i, 0) == triangular(item, i, 0));
                if (item == 50) {
                    BOOST_REQUIRE_CLOSE(xs(item, i, 0), general(item, i, 0), 1e-8);
                } else {
                    BOOST_REQUIRE(failed ? std::isnan(xs(item, i, 0)) : xs(item, i, 0) == general(item, i, 0));
                }
            }
            if (failed || item == 50) continue;
            dense m = matrix_at(a, item);
            for (const array<double>* solved : {&general, &triangular}) {
                const dense z = matrix_at(*solved, item);
                BOOST_REQUIRE_LT(scaled_error<double>(m * z - matrix_at(b, item), norm1(m) * norm1(z)), 30);
                for (int64_t e = 0; e < n * n; ++e) m(e / n, e % n) *= e / n > e % n ? 0 : 1;
            }
        }
    }
}

template <class T>
void check_products_by_rows() {
    for (const int64_t n : {8, 9, 16, 17, 25, 33, 47, 65, 100}) {
        const array<T> a = random<T>({2, 3, n + 1, n + 2}, 1), b = random<T>({3, n + 2, n}, 2), c = matmul(a, b);
        for (int64_t item = 0; item < 6; ++item) {
            const dense left = matrix_at(a, item), right = matrix_at(b, item % 3);
            BOOST_CHECK_LT(scaled_error<T>(left * right - matrix_at(c, item), norm1(left) * norm1(right)), 1);
        }
    }
}

BOOST_AUTO_TEST_CASE(products_by_rows_cover_ragged_edges) {
    check_products_by_rows<float>();
    check_products_by_rows<double>();
}

BOOST_AUTO_TEST_CASE(long_contiguous_reductions_see_every_element) {
    for (int64_t n = 30; n < 1200; n += n < 80 ? 1 : 97) {
        array<double> x({1, n});
        for (int64_t i = 0; i < n; ++i) x(0, i) = static_cast<double>(i + 1);
        const auto last = static_cast<double>(n);
        CHECK_CLOSE(sum(x), 0, values({1, 1}, {last * (last + 1) / 2}));
        CHECK_CLOSE(max(x), 0, values({1, 1}, {last}));
        x(0, n / 2) = test::nan;
        CHECK_CLOSE(max(x), 0, values({1, 1}, {test::nan}));
    }
}

BOOST_AUTO_TEST_CASE(a_result_too_large_for_the_cache_is_written_whole) {
    constexpr int64_t period = 1001, repeats = 171;
    const array<double> few = matrices<double>({period, 5, 5}, spectrum::random, symmetry::positive, 1);
    const array<double> want = cholesky(few), many = broadcast_to(expr(few), {repeats, period, 5, 5}),
                        got = cholesky(many);
    BOOST_REQUIRE_GT(got.size() * 8, ream::detail::host::least_written_through);
    int64_t wrong = 0;
    for (int64_t i = 0; i < got.size(); ++i) wrong += got.data()[i] == want.data()[i % (period * 25)] ? 0 : 1;
    BOOST_CHECK_EQUAL(wrong, 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace merged_steps_test
