// Matrices with long rows, which run one by one, and long loops, which must never be stored.
#include <algorithm>
#include <cmath>
#include <functional>
#include <string>

#include "../support/literals.hpp"
#include "../support/transformations.hpp"

namespace long_rows_test {

using namespace test;
using namespace test::transformations;
using ream::shape;
using std::int64_t;

namespace {

doubles tabulated(const shape& s, const std::function<double(int64_t item, int64_t i, int64_t j)>& entry) {
    doubles a(s);
    for (int64_t k = 0; k < a.size(); ++k) a.data()[k] = entry(k / (s[-2] * s[-1]), k / s[-1] % s[-2], k % s[-1]);
    return a;
}

long double total_over(int64_t count, const std::function<long double(int64_t)>& term) {
    long double sum = 0;
    for (int64_t k = 0; k < count; ++k) sum += term(k);
    return sum;
}

double largest_over(int64_t count, const std::function<double(int64_t)>& term) {
    double largest = -inf;
    for (int64_t k = 0; k < count; ++k) largest = std::isnan(term(k)) || largest < term(k) ? term(k) : largest;
    return largest;
}

/// Checks the result, and that no stage hands on more than a small share of the `pairs`.
void check_without_storing(const expr& x, const doubles& want, int64_t pairs) {
    ream::plan p(x);
    CHECK_CLOSE(p.run(), 1e-11, want);
    const std::string text = p.explain();
    BOOST_CHECK_MESSAGE(std::stol(text.substr(text.rfind("scratch: ") + 9)) < 2 * pairs, text);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(long_rows)

BOOST_AUTO_TEST_CASE(rows_of_any_length_broadcast_reduce_and_accumulate) {
    for (const int64_t n : {3, 8, 9, 16, 17, 31, 32, 45, 130, 700, 1025}) {
        for (const int64_t items : {1, 5, 17}) {
            const int64_t m = 2 + 600 / n % 37;
            const shape s{items, m, n};
            doubles x = random<double>(s, 1);
            const doubles column = random<double>({items, m, 1}, 2), row = random<double>({1, n}, 3);
            x(items - 1, m - 1, n / 2) = test::nan;
            const auto scaled = [&](int64_t b, int64_t i, int64_t j) {
                return x(b, i, j) * column(b, i, 0) + row(0, j);
            };
            const doubles want = tabulated(s, scaled);
            CHECK_CLOSE(max(x, -1), 0, tabulated({items, m, 1}, [&](int64_t b, int64_t i, int64_t) {
                            return largest_over(n, [&](int64_t j) { return x(b, i, j); });
                        }));
            CHECK_CLOSE(norm(x, -1), 1e-14, tabulated({items, m, 1}, [&](int64_t b, int64_t i, int64_t) {
                            return static_cast<double>(
                                std::sqrt(total_over(n, [&](int64_t j) { return x(b, i, j) * x(b, i, j); })));
                        }));
            CHECK_CLOSE(cumsum(x, -2), 1e-14, tabulated(s, [&](int64_t b, int64_t i, int64_t j) {
                            return static_cast<double>(total_over(i + 1, [&](int64_t k) { return x(b, k, j); }));
                        }));
            CHECK_CLOSE(transpose(x), 0,
                        tabulated({items, n, m}, [&](int64_t b, int64_t i, int64_t j) { return x(b, j, i); }));
            CHECK_CLOSE(flip(x, -1), 0,
                        tabulated(s, [&](int64_t b, int64_t i, int64_t j) { return x(b, i, n - 1 - j); }));
            x = x * column + row;
            CHECK_CLOSE(x, 1e-15, want);
        }
    }
}

BOOST_AUTO_TEST_CASE(floats_are_flipped_transposed_and_summed_at_every_width_of_register) {
    for (const int64_t m : {4, 7, 8, 16, 21}) {
        for (const int64_t n : {4, 5, 8, 13, 16, 33, 50}) {
            // Small whole numbers, whose sums are exact.
            const auto entry = [](int64_t b, int64_t i, int64_t j) {
                return static_cast<double>(5000 * b + 64 * i + j);
            };
            const auto in_floats = [](const doubles& a) { return ream::array<float>(ream::cast<float>(a)); };
            const ream::array<float> x = in_floats(tabulated({2, m, n}, entry));
            CHECK_CLOSE(
                transpose(x), 0,
                in_floats(tabulated({2, n, m}, [&](int64_t b, int64_t i, int64_t j) { return entry(b, j, i); })));
            CHECK_CLOSE(flip(x, -1), 0, in_floats(tabulated({2, m, n}, [&](int64_t b, int64_t i, int64_t j) {
                            return entry(b, i, n - 1 - j);
                        })));
            CHECK_CLOSE(sum(x, -1), 0, in_floats(tabulated({2, m, 1}, [&](int64_t b, int64_t i, int64_t) {
                            return static_cast<double>(total_over(n, [&](int64_t j) { return entry(b, i, j); }));
                        })));
        }
    }
}

BOOST_AUTO_TEST_CASE(a_norm_or_product_that_leaves_the_range_on_the_way_is_right_beside_ordinary_ones) {
    const function product = [](const expr& v) -> expr { return prod(v); };
    for (const int64_t n : {2, 6, 40}) {
        const shape s{9, n, n};
        // The product of item 1 underflows on the way, that of item 2 overflows, and item 3 has a zero.
        const auto exponent = [&](int64_t b, int64_t i) {
            return b == 1 || b == 2 ? ((i < n / 2) == (b == 1) ? -600 : 600) : 0;
        };
        const auto entry = [&](int64_t b, int64_t i, int64_t j) {
            return b == 3 && i + j == 0 ? 0 : std::ldexp(j == 1 && i == 0 ? -3.0 : 1.0, exponent(b, i));
        };
        const doubles x = tabulated(s, entry);
        CHECK_CLOSE(prod(x), 0, tabulated({9, 1, 1}, [](int64_t b, int64_t, int64_t) { return b == 3 ? 0 : -3; }));
        const doubles slopes = tabulated(s, [&](int64_t b, int64_t i, int64_t j) {
            return b != 3 ? -3 / entry(b, i, j) : i + j == 0 ? -3 : 0;
        });
        const doubles found = fetch(gradient(product, x));
        BOOST_CHECK(std::equal(found.data(), found.data() + found.size(), slopes.data()));
        const doubles lengths = fetch(norm(x, -1));
        for (int64_t b = 0; b < 9; ++b)
            BOOST_CHECK_CLOSE_FRACTION(lengths(b, n - 1, 0), std::ldexp(std::sqrt(n), exponent(b, n - 1)), 1e-15);
    }
    CHECK_CLOSE(gradient(product, given({3, 3, 1}, {2, inf, 3, 0, 0, 5, 0, inf, 2})), 0,
                values({3, 3, 1}, {inf, 6, inf, 0, 0, 0, inf, 0, test::nan}));
}

BOOST_AUTO_TEST_CASE(the_pairs_of_a_column_are_never_stored) {
    const int64_t n = 803;
    const doubles x = random<double>({n, 1}, 4), y = random<double>({1, n}, 5);
    const function gaps = [](const expr& v) -> expr { return abs(v - transpose(v)); };
    const auto gap = [&](int64_t k) { return std::abs(x(k / n, 0) - x(k % n, 0)); };
    check_without_storing(sum(gaps(x)), values({1, 1}, {static_cast<double>(total_over(n * n, gap))}), n * n);
    check_without_storing(max(gaps(x)), values({1, 1}, {largest_over(n * n, gap)}), n * n);
    const doubles ranks = tabulated({n, 1}, [&](int64_t, int64_t i, int64_t) {
        return 2 *
               static_cast<double>(total_over(n, [&](int64_t j) { return (x(i, 0) > x(j, 0)) - (x(i, 0) < x(j, 0)); }));
    });
    check_without_storing(gradient([&](const expr& v) -> expr { return sum(gaps(v)); }, x), ranks, n * n);
    // Each y goes to the x with which its product is largest. The maximum is over the rows, which are the items.
    doubles pulls({n, 1});
    for (int64_t j = 0; j < n; ++j) {
        int64_t best = 0;
        for (int64_t i = 0; i < n; ++i) best = x(i, 0) * y(0, j) > x(best, 0) * y(0, j) ? i : best;
        pulls(best, 0) += y(0, j);
    }
    check_without_storing(gradient([&](const expr& v) -> expr { return sum(max(times(v, y), 0)); }, x), pulls, n * n);
}

BOOST_AUTO_TEST_CASE(the_pairs_of_a_batch_are_never_stored) {
    const int64_t n = 731;
    const doubles x = random<double>({n, 1, 1}, 6);
    const auto weight = [&](int64_t i, int64_t j) { return std::exp(-std::pow(x(i, 0, 0) - x(j, 0, 0), 2)); };
    const doubles totals = tabulated({n, 1, 1}, [&](int64_t i, int64_t, int64_t) {
        return static_cast<double>(total_over(n, [&](int64_t j) { return weight(i, j); }));
    });
    const doubles slopes = tabulated({n, 1, 1}, [&](int64_t i, int64_t, int64_t) {
        return static_cast<double>(total_over(n, [&](int64_t j) {
            return 2 * (x(j, 0, 0) - x(i, 0, 0)) * weight(i, j) * (1 / totals(i, 0, 0) + 1 / totals(j, 0, 0));
        }));
    });
    for (const int axis : {0, 1}) {
        const function density = [&](const expr& v) -> expr {
            return batch_sum(logsumexp(expr(-square(unsqueeze(v, 0) - unsqueeze(v, 1))), axis));
        };
        check_without_storing(gradient(density, x), slopes, 2 * n * n);
    }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace long_rows_test
