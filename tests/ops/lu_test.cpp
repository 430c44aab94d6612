#include <bit>
#include <cmath>

#include "../kernels/lu.hpp"
#include "../support/test.hpp"

namespace lu_test {

using namespace test;
using ream::linalg_error;
using ream::shape;
using ream::shape_error;
using std::int64_t;

namespace {

using reals = ream::array<double>;
using statuses = ream::array<std::int32_t>;

lazy<double> given(const shape& s, const std::vector<double>& values) { return place(reals(s, values)); }

/// Copies enough to fill a register and leave a tail, so that a case also runs in lanes.
constexpr int64_t batches[] = {1, 19};

template <class T>
ream::array<T> repeated(int64_t count, int64_t rows, int64_t cols, const std::vector<T>& values) {
    ream::array<T> a(shape{count, rows, cols});
    for (int64_t i = 0; i < a.size(); ++i) a.data()[i] = values.data()[i % (rows * cols)];
    return a;
}

/// The gradient of the sum of f's entries.
template <class T>
lazy<T> gradient(const std::function<lazy<T>(const lazy<T>&)>& f, const lazy<T>& x) {
    return ream::vjp(f, x).second(T(1));
}
lazy<double> det_gradient(const lazy<double>& a) {
    return gradient<double>([](const lazy<double>& x) { return det(x); }, a);
}

/// The determinant of a without one row and one column, or of all of it, by Laplace's expansion.
dense::entry minor_of(const dense& a, int64_t row = -1, int64_t col = -1) {
    if (row >= 0) {
        dense rest(a.rows - 1, a.rows - 1);
        for (int64_t i = 0; i < rest.rows; ++i) {
            for (int64_t j = 0; j < rest.rows; ++j) rest(i, j) = a(i + (i >= row), j + (j >= col));
        }
        return minor_of(rest);
    }
    dense::entry sum = a.rows == 0 ? 1 : 0;
    for (int64_t j = 0; j < a.rows; ++j) sum += (j % 2 == 0 ? 1.0L : -1.0L) * a(0, j) * minor_of(a, 0, j);
    return sum;
}

template <class T>
ream::array<T> dominant(const shape& s, unsigned seed) {
    auto a = random<T>(s, seed);
    const int64_t m = s[-2], n = s[-1];
    for (int64_t i = 0; i < a.size(); ++i) a.data()[i] += i % n == i / n % m ? T(6) + T(static_cast<float>(n)) : T(0);
    return a;
}

template <class T>
void check_factors(const ream::array<T>& a, ream::row_pivoting pivoting) {
    const auto f = lu(place(a), pivoting);
    const auto p = fetch(f.p), l = fetch(f.l), u = fetch(f.u);
    const int64_t m = a.shape()[1], n = a.shape()[2], k = std::min(m, n);
    BOOST_REQUIRE_EQUAL(l.shape(), (shape{a.shape()[0], m, k}));
    for (int64_t item = 0; item < a.shape()[0]; ++item) {
        BOOST_TEST_INFO("item " << item << " of " << a.shape());
        const dense input = matrix_at(a, item), left = matrix_at(l, item), right = matrix_at(u, item);
        const dense order = matrix_at(p, item);
        BOOST_CHECK_LT(scaled_error<T>(order * (left * right) - input, norm1(input)), 30);
        bool in_form = m == 0 || norm1(pivoting == ream::no_pivoting ? order - identity(m) : order) ==
                                     (pivoting == ream::no_pivoting ? 0 : 1);
        for (int64_t j = 0; j < k; ++j) {
            for (int64_t i = 0; i < m; ++i)
                in_form &= i > j ? std::abs(left(i, j)) < 1.5L : left(i, j) == (i == j) * 1.0L;
            for (int64_t i = j + 1; i < k; ++i) in_form &= right(i, j) == 0.0L;
        }
        BOOST_CHECK(in_form);
    }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(lu_family)

BOOST_AUTO_TEST_CASE_TEMPLATE(lu_reconstructs_square_wide_and_tall_input, T, all_types) {
    for (const auto& [n, batch, kind] : trials()) {
        check_factors(matrices<T>({batch, n, n}, kind, symmetry::general, 1), ream::partial_pivoting);
        if (n > 70) continue;
        const shape oblong = (n + batch) % 2 == 0 ? shape{batch, n, n / 2 + 1} : shape{batch, n / 2 + 1, n};
        check_factors(matrices<T>(oblong, kind, symmetry::general, 2), ream::partial_pivoting);
    }
    for (const shape& s :
         {shape{17, 7, 7}, shape{9, 20, 20}, shape{17, 41, 38}, shape{1, 40, 40}, shape{9, 3, 8}, shape{1, 8, 3}}) {
        check_factors(random<T>(s, 3), ream::partial_pivoting);
        check_factors(dominant<T>(s, 4), ream::no_pivoting);
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(solutions_and_inverses_have_small_residuals, T, all_types) {
    for (const auto& [n, batch, kind] : trials()) {
        if (kind == spectrum::rank_deficient) continue;
        const auto a = matrices<T>({batch, n, n}, kind, symmetry::general, 5);
        const auto b = matrices<T>({batch, n, 1 + (n + batch) % 2 * 4}, kind, symmetry::general, 6);
        const auto placed = place(a), right = place(b);
        const auto x = fetch(solve(placed, right)), z = fetch(lu_solve(lu_factor(placed), right));
        const auto y = fetch(inv(placed));
        for (int64_t i = 0; i < batch; ++i) {
            BOOST_TEST_CONTEXT("n = " << n << ", item " << i << " of " << batch) {
                const dense input = matrix_at(a, i), inverse = matrix_at(y, i);
                for (const dense& found : {matrix_at(x, i), matrix_at(z, i)}) {
                    BOOST_CHECK_LT(scaled_error<T>(input * found - matrix_at(b, i), norm1(input) * norm1(found)), 30);
                }
                BOOST_CHECK_LT(scaled_error<T>(input * inverse - identity(n), norm1(input) * norm1(inverse)), 30);
            }
        }
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(det_and_its_gradient_match_laplace_at_every_rank, T, all_types) {
    for (int64_t n = 1; n <= 5; ++n) {
        // Items lose 0, 1 or 2 ranks, through columns that are zero or repeat another.
        auto a = random<T>({19, n, n}, 7);
        for (int64_t item = 0; item < 19; ++item) {
            for (int64_t i = 0; i < n * (item % 3); ++i) {
                a(item, i % n, (item + i / n) % n) = item % 2 == 0 ? T(0) : a(item, i % n, (item + 2) % n);
            }
        }
        const auto placed = place(a);
        const auto d = fetch(det(placed)), sign = fetch(slogdet(placed).sign);
        const auto logarithm = fetch(slogdet(placed).logabsdet);
        const auto g = fetch(gradient<T>([](const lazy<T>& x) { return det(x); }, placed));
        for (int64_t item = 0; item < 19; ++item) {
            BOOST_TEST_CONTEXT("n = " << n << ", item " << item) {
                const dense input = matrix_at(a, item);
                const long double size = norm1(input), tolerance = 30 * epsilon<T> * std::pow(size, n);
                const dense::entry from_parts = matrix_at(sign, item)(0, 0) * std::exp(logarithm(item, 0, 0) * 1.0L);
                BOOST_CHECK_LE(std::abs(matrix_at(d, item)(0, 0) - minor_of(input)), tolerance);
                BOOST_CHECK_LE(std::abs(from_parts - minor_of(input)), tolerance);
                dense want(n, n);
                for (int64_t i = 0; i < n * n; ++i) {
                    want(i / n, i % n) =
                        std::conj(minor_of(input, i / n, i % n)) * ((i / n + i % n) % 2 ? -1.0L : 1.0L);
                }
                BOOST_CHECK_LT(scaled_error<T>(matrix_at(g, item) - want, std::pow(size, n - 1)), 30);
            }
        }
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(lu_derivatives_match_finite_differences, T, double_types) {
    for (const auto pivoting : {ream::partial_pivoting, ream::no_pivoting}) {
        const auto f = [&]<class U>(const lazies<U>& x) -> lazies<U> {
            const auto [p, l, u] = lu(x[0], pivoting);
            if (x[0].shape()[-1] > 64) return {l, u};
            return {p, l, u, lu(x[0], pivoting).u, lu_factor(x[0], pivoting).lu};
        };
        for (const shape& s : {shape{1, 1}, shape{3, 4}, shape{3, 2}, shape{9, 4, 4}, shape{2, 5, 6, 3}, shape{9, 2, 7},
                               shape{66, 66}, shape{65, 67}, shape{67, 65}}) {
            // Upside down, so that there are swaps, but none that a small step could change.
            const auto a = dominant<T>(s, 8);
            const bool flip = pivoting == ream::partial_pivoting;
            BOOST_TEST_CONTEXT(s) CHECK_BOTH_PRECISIONS(T, f, {flip ? fetch(slice(place(a), -2, -1, -99, -1)) : a});
        }
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(solver_derivatives_match_finite_differences, T, double_types) {
    const auto solvers = []<class U>(const lazies<U>& x) -> lazies<U> {
        return {solve(x[0], x[1]), lu_solve(lu_factor(x[0]), x[1]), inv(x[0])};
    };
    const auto determinants = []<class U>(const lazies<U>& x) -> lazies<U> {
        const auto [sign, logabsdet] = slogdet(x[0]);
        return {det(x[0]), sign, ream::cast<U>(logabsdet), slogdet(x[0]).sign};
    };
    for (const auto& [s, right] : {std::pair{shape{1, 1}, shape{1, 1}}, std::pair{shape{3, 3}, shape{9, 3, 4}},
                                   std::pair{shape{9, 3, 3}, shape{3, 2}}, std::pair{shape{2, 1, 6, 6}, shape{5, 6, 1}},
                                   std::pair{shape{30, 30}, shape{30, 9}}}) {
        const auto a = matrices<T>(s, spectrum::clustered, symmetry::general, 9);
        BOOST_TEST_CONTEXT(s) {
            CHECK_BOTH_PRECISIONS(T, solvers, {a, random<T>(right, 10)});
            CHECK_BOTH_PRECISIONS(T, determinants, {a});
        }
    }
}

BOOST_AUTO_TEST_CASE(pivots_are_swaps_counted_from_zero) {
    for (const int64_t b : batches) {
        const auto f = lu_factor(place(repeated<double>(b, 3, 3, {1, 2, 3, 4, 5, 6, 7, 8, 10})));
        CHECK_CLOSE(f.pivots, 0, repeated<int64_t>(b, 3, 1, {2, 2, 2}));
        CHECK_CLOSE(diagonal(f.lu), 1e-14, repeated<double>(b, 3, 1, {7, 6.0 / 7, -0.5}));
        const ream::lu_factors stored{place(fetch(f.lu)), place(fetch(f.pivots))};
        CHECK_CLOSE(lu_unpack(stored).p, 0, repeated<double>(b, 3, 3, {0, 1, 0, 0, 0, 1, 1, 0, 0}));
        CHECK_CLOSE(lu_solve(stored, given({3, 1}, {6, 15, 25})), 1e-13, repeated<double>(b, 3, 1, {1, 1, 1}));
        // The first of the largest |Re| + |Im|.
        const auto column = place(repeated<cdouble>(b, 3, 1, {3, {2, 2}, {0, -4}}));
        CHECK_CLOSE(lu_factor(column).pivots, 0, repeated<int64_t>(b, 1, 1, {1}));
    }
}

// Elimination is exact on a corner of Sylvester's Hadamard matrix, and each diagonal entry ties with some below it.
BOOST_AUTO_TEST_CASE_TEMPLATE(a_tie_goes_to_the_first_row_at_every_size, T, all_types) {
    for (const unsigned n : {2U, 3U, 4U, 7U, 16U, 40U}) {
        std::vector<T> signs;
        std::vector<int64_t> unmoved;
        for (unsigned i = 0; i < n; ++i) {
            unmoved.push_back(i);
            for (unsigned j = 0; j < n; ++j) signs.push_back(std::popcount(i & j) % 2 == 0 ? T(1) : T(-1));
        }
        for (const int64_t b : batches) {
            CHECK_CLOSE(lu_factor(place(repeated(b, n, n, signs))).pivots, 0, repeated(b, n, 1, unmoved));
        }
    }
}

BOOST_AUTO_TEST_CASE(a_zero_pivot_fails_only_what_must_divide_by_it) {
    for (const int64_t b : batches) {
        const lazy<double> a = place(repeated<double>(b, 3, 3, {1, 1, 1, 2, 2, 4, 1, 1, 5}));
        CHECK_CLOSE(lu(a).u, 0, repeated<double>(b, 3, 3, {2, 2, 4, 0, 0, -1, 0, 0, 3}));
        for (const lazy<std::int32_t>& found : std::vector<lazy<std::int32_t>>{
                 status(lu(a)), status(lu(a).u), status(lu_factor(a)), status(lu(a, ream::no_pivoting)), status(inv(a)),
                 status(solve(a, a)), status(lu_solve(lu_factor(a), a))}) {
            CHECK_CLOSE(found, 0, repeated<std::int32_t>(b, 1, 1, {2}));
        }
        CHECK_CLOSE(status(det(a)), 0, statuses(shape{b, 1, 1}));
        CHECK_CLOSE(det(a), 0, reals(shape{b, 1, 1}));
        CHECK_CLOSE(slogdet(a).sign, 0, reals(shape{b, 1, 1}));
        CHECK_CLOSE(slogdet(a).logabsdet, 0, repeated<double>(b, 1, 1, {-inf}));
        CHECK_THROWS(linalg_error, "is singular, at pivot 2", fetch(solve(a, a)));
        CHECK_THROWS(linalg_error, "ream::inv", fetch(inv(a)));
        CHECK_THROWS(linalg_error, "ream::lu_solve", fetch(lu_solve(lu_factor(a), a)));
        CHECK_THROWS(linalg_error, "ream::solve",
                     fetch(gradient<double>([&](const auto& x) { return solve(a, x); }, a)));
        const lazy<double> exchange = place(repeated<double>(b, 2, 2, {0, 1, 1, 0}));
        CHECK_THROWS(linalg_error, "without pivoting, at pivot 1", fetch(lu(exchange, ream::no_pivoting).p));
    }
    auto large = random<double>({1, 40, 40}, 11);
    for (int64_t i = 0; i < 40; ++i) large(0, i, 5) = 0;
    check_factors(large, ream::partial_pivoting);
    CHECK_CLOSE(status(lu(place(large))), 0, statuses(shape{1, 1, 1}, {6}));
}

BOOST_AUTO_TEST_CASE(gradients_at_a_zero_pivot_exist_or_fail) {
    const auto of_u = [](const lazy<double>& x) { return lu(x).u; };
    for (const int64_t b : batches) {
        // Nothing is divided by the last pivot.
        const lazy<double> last = place(repeated<double>(b, 2, 2, {2, 4, 1, 2}));
        CHECK_CLOSE(gradient<double>(of_u, last), 1e-15, repeated<double>(b, 2, 2, {2, 0.5, -2, 1}));
        const lazy<double> first = place(repeated<double>(b, 2, 2, {0, 4, 0, 2}));
        CHECK_THROWS(linalg_error, "no derivative, at pivot 1", fetch(gradient<double>(of_u, first)));
        CHECK_CLOSE(ream::vjp(of_u, first).second(0.0), 0, reals(shape{b, 2, 2}));
        const auto logabsdet = [](const lazy<double>& x) { return slogdet(x).logabsdet; };
        CHECK_THROWS(linalg_error, "ream::slogdet", fetch(gradient<double>(logabsdet, last)));
        CHECK_CLOSE(ream::vjp(logabsdet, last).second(0.0), 0, reals(shape{b, 2, 2}));
        CHECK_CLOSE(gradient<double>(det_gradient, last), 0, repeated<double>(b, 2, 2, {1, -1, -1, 1}));
    }
    reals large(shape{66, 66}), want(shape{66, 66});
    for (int64_t i = 0; i < 66; ++i) {
        large(i, i) = i < 65 ? 1 : 0;
        for (int64_t j = i; j < 66; ++j) want(i, j) = 1;
    }
    CHECK_CLOSE(gradient<double>(of_u, place(large)), 0, want);
}

BOOST_AUTO_TEST_CASE(a_bad_matrix_is_nan_and_changes_no_bit_of_its_neighbours) {
    const std::function<lazy<double>(const lazy<double>&)> functions[] = {
        [](const auto& x) { return lu(x).p; },         [](const auto& x) { return lu(x).l; },
        [](const auto& x) { return lu(x).u; },         [](const auto& x) { return lu_factor(slice(x, -2, 0, 2)).lu; },
        [](const auto& x) { return inv(x); },          [](const auto& x) { return det(x); },
        [](const auto& x) { return slogdet(x).sign; }, det_gradient};
    for (const int64_t n : {3, 30, 70}) {
        const int64_t count = n == 3 ? 19 : 4;
        const auto sound = random<double>({count, n, n}, 12);
        for (const double bad : {test::nan, inf}) {
            auto a = sound;
            a(1, 1, n - 1) = bad;
            // A neighbour that takes every slow path.
            for (int64_t i = 0; i < n; ++i) a(2, 0, i) = 0, a(2, 1, i) *= 1e300;
            for (const auto& f : functions) {
                CHECK_THROWS(linalg_error, "the first is [1], which holds NaN or infinity", fetch(f(place(a))));
                const ream::errstate quiet(ream::on_failure::nan);
                const auto got = fetch(f(place(a)));
                auto want = fetch(f(place(sound)));
                const int64_t size = want.size() / count;
                std::fill_n(want.data() + size, size, test::nan);
                std::copy_n(got.data() + 2 * size, size, want.data() + 2 * size);
                BOOST_CHECK_EQUAL(mismatch(got, want, 0), "");
            }
            CHECK_CLOSE(index(status(lu(place(a))), 0, 1), 0, statuses(shape{1, 1}, {-1}));
            const ream::errstate quiet(ream::on_failure::nan);
            BOOST_CHECK_EQUAL(fetch(lu_factor(place(a)).pivots)(1, 0, 0), -1);
        }
    }
}

BOOST_AUTO_TEST_CASE(a_dropped_singular_matrix_stays_out_of_a_shared_gradient) {
    const ream::errstate quiet(ream::on_failure::nan);
    const auto a = given({2, 2, 2}, {0, 0, 0, 0, 2, 0, 0, 4});
    const auto loss = [&](const lazy<double>& t) -> lazy<double> {
        const lazy<double> m = a + t;
        return index(solve(m, given({2, 2}, {1, 0, 0, 0})) + inv(m) + lu(m, ream::no_pivoting).u, 0, 1);
    };
    CHECK_CLOSE(gradient<double>(loss, given({2, 2}, {0, 0, 0, 0})), 1e-15,
                reals(shape{2, 2}, {0.5, 0.875, -0.25, 0.9375}));
}

BOOST_AUTO_TEST_CASE(extreme_scales_fit_if_the_answer_does) {
    for (const int64_t b : batches) {
        const auto of = [&](int64_t n, const std::vector<double>& values) -> lazy<double> {
            return place(repeated<double>(b, n, static_cast<int64_t>(values.size()) / n, values));
        };
        const auto number = [&](double x) { return repeated<double>(b, 1, 1, {x}); };
        CHECK_CLOSE(det(diag(of(4, {1e300, 1e300, 1e-300, -2e-300}))), 1e-14, number(-2));
        CHECK_CLOSE(det(of(2, {1e200, 1e200, 1e-200, 2e-200})), 1e-14, number(1));
        CHECK_CLOSE(det(of(2, {1e300, 1e-300, 1e300, 2e-300})), 1e-14, number(1));
        CHECK_CLOSE(det(diag(of(2, {1e200, -1e200}))), 0, number(-inf));
        const auto huge = of(2, {1e308, 1e308, -1e308, 1e308}), tiny = of(2, {0x1p-1070, 0, 0x1p-1069, 0x1p-1070});
        CHECK_CLOSE(slogdet(huge).logabsdet, 1e-15, number(2 * std::log(1e308) + std::log(2)));
        CHECK_CLOSE(slogdet(tiny).logabsdet, 1e-15, number(-2140 * std::log(2)));
        CHECK_CLOSE(solve(huge, of(2, {1e308, 0})), 1e-15, repeated<double>(b, 2, 1, {0.5, 0.5}));
        CHECK_CLOSE(inv(of(2, {0, 0x1p-900, 0x1p900, 0})), 0, repeated<double>(b, 2, 2, {0, 0x1p-900, 0x1p900, 0}));
        CHECK_CLOSE(solve(tiny, tiny), 0, repeated<double>(b, 2, 2, {1, 0, 0, 1}));
        CHECK_CLOSE(det_gradient(huge), 1e-15, repeated<double>(b, 2, 2, {1e308, 1e308, -1e308, 1e308}));
        CHECK_CLOSE(det_gradient(of(2, {1e-200, 2e-200, 3e-200, 4e-200})) / given({1, 1}, {1e-200}), 1e-14,
                    repeated<double>(b, 2, 2, {4, -3, -2, 1}));
        CHECK_THROWS(linalg_error, "ream::lu", fetch(lu(huge).u));
    }
    // A subnormal pivot, at a size for the libraries.
    reals a(shape{200, 200});
    for (int64_t i = 0; i < 200; ++i) a(i, i) = 1;
    a(0, 0) = 0x1p-1060;
    a(1, 0) = 0x1p-1061;
    CHECK_CLOSE(block(lu(place(a)).l, 0, 0, 2, 1), 0, reals(shape{2, 1}, {1, 0.5}));
}

BOOST_AUTO_TEST_CASE(bad_arguments_are_named) {
    const lazy<double> square = given({2, 2}, {1, 2, 3, 4}), tall = place(reals(shape{3, 2}));
    CHECK_THROWS(shape_error, "ream::solve: a must be square", solve(tall, tall));
    CHECK_THROWS(shape_error, "ream::solve: b must have 2 rows", solve(square, tall));
    CHECK_THROWS(shape_error, "as_vectors", solve(square, given({2}, {1, 2})));
    CHECK_THROWS(shape_error, "ream::det: a must be square", det(tall));
    CHECK_THROWS(shape_error, "ream::lu_solve: lu must be square", lu_solve(lu_factor(tall), tall));
    const auto with_pivots = [&](const std::vector<int64_t>& swaps) {
        return ream::lu_factors{square, place(ream::array<int64_t>(shape{swaps.size(), 1}, swaps))};
    };
    CHECK_THROWS(shape_error, "pivots must be 2 x 1", lu_unpack(with_pivots({0})));
    CHECK_THROWS(linalg_error, "out of range, at pivot 1", fetch(lu_unpack(with_pivots({2, 2})).l));
    CHECK_THROWS(linalg_error, "out of range, at pivot 2", fetch(lu_solve(with_pivots({1, 0}), square)));
    const auto far = place(repeated<int64_t>(19, 2, 1, {0, (int64_t{1} << 32) + 1}));
    CHECK_THROWS(linalg_error, "out of range, at pivot 2", fetch(lu_unpack(ream::lu_factors{square, far}).u));
}

BOOST_AUTO_TEST_CASE(the_gradient_of_a_singular_det_is_the_cofactor_matrix) {
    const auto a = given({4, 4}, {0, 2, 1, 0, 0, 1, 3, 1, 0, 0, 1, 2, 0, 1, 0, 1});
    CHECK_CLOSE(det(a), 0, reals(shape{1, 1}));
    CHECK_CLOSE(det_gradient(a), 1e-12, reals(shape{4, 4}, {6, 0, 0, 0, -4, 0, 0, 0, 6, 0, 0, 0, -8, 0, 0, 0}));
}

BOOST_AUTO_TEST_CASE(a_small_det_takes_no_shortcut) {
    for (const int64_t b : batches) {
        const auto a = repeated<float>(b, 3, 3, {10001, 10000, 10000, 10000, 10002, 10000, 10000, 10000, 10003});
        CHECK_CLOSE(det(place(a)), 1e-2, repeated<float>(b, 1, 1, {110006}));
    }
}

BOOST_AUTO_TEST_CASE(the_sign_of_a_complex_det_is_differentiable) {
    const auto a = place(ream::array<cdouble>(shape{2, 2}, {{1, 1}, 2, {0, -1}, {2, 1}}));
    const auto [loss, g] = ream::value_and_grad(
        [](const auto& x) {
            const auto [sign, logabsdet] = slogdet(x);
            return logabsdet + imag(sign);
        },
        a);
    CHECK_CLOSE(slogdet(a).sign, 1e-12, ream::array<cdouble>(shape{1, 1}, {cdouble(1, 5) / std::sqrt(26)}));
    CHECK_CLOSE(loss, 1e-12, reals(shape{1, 1}, {2.609628944701661}));
    CHECK_CLOSE(g, 1e-12,
                ream::array<cdouble>(shape{2, 2}, {{0.20134441475986, 0.39895434407566},
                                                   {0.19985062058224, -0.00074689708881},
                                                   {-0.00149379417762, -0.39970124116448},
                                                   {0.20059751767105, 0.19910372349343}}));
}

BOOST_AUTO_TEST_CASE(the_right_side_is_always_a_matrix) {
    const auto a = given({2, 2, 2}, {2, 0, 0, 4, 1, 1, 0, 1}), r = given({2, 2}, {2, 4, 8, 12});
    CHECK_CLOSE(solve(a, r), 1e-12, reals(shape{2, 2, 2}, {1, 2, 2, 3, -6, -8, 8, 12}));
    CHECK_CLOSE(solve(a, as_vectors(r)), 1e-12, reals(shape{2, 2, 1}, {1, 1, -4, 12}));
}

BOOST_AUTO_TEST_CASE(batches_may_be_empty_or_very_long) {
    for (const int64_t b : {3, 19}) {
        CHECK_CLOSE(det(given({b, 0, 0}, {})), 0, repeated<double>(b, 1, 1, {1}));
        CHECK_CLOSE(slogdet(given({b, 0, 0}, {})).logabsdet, 0, reals(shape{b, 1, 1}));
        CHECK_CLOSE(det_gradient(given({b, 0, 0}, {})), 0, reals(shape{b, 0, 0}));
    }
    CHECK_CLOSE(solve(given({0, 0}, {}), given({0, 4}, {})), 0, reals(shape{0, 4}));
    const auto loss = [](const lazy<double>& w) { return sum(det(given({0, 2, 2}, {}) + w), 0); };
    const auto w = given({2, 2}, {1, 2, 3, 5});
    CHECK_CLOSE(loss(w), 0, reals(shape{1, 1, 1}));
    CHECK_CLOSE(gradient<double>(loss, w), 0, reals(shape{2, 2}));
    auto a = repeated<double>(70001, 2, 2, {0, 1, 0, 2});
    reals want(shape{70001, 1, 1});
    for (int k = 0; k <= 70000; ++k) want(k, 0, 0) = 2 * (a(k, 0, 0) = k + 1);
    CHECK_CLOSE(det(place(a)), 1e-12, want);
}

BOOST_AUTO_TEST_CASE(strides_may_be_negative_or_zero) {
    const reals p_values(shape{2, 4}, {1, 9, 3, 9, 2, 9, 5, 9}), b_values(shape{2, 1}, {4, 11});
    const auto p = place(p_values), b = place(b_values);
    const auto [x, pullback] = ream::vjp(
        [](const auto& m, const auto& right) {
            return solve(transpose(slice(slice(m, 0, -1, -3, -1), 1, 0, 4, 2)), broadcast_to(right, shape{3, 2, 1}));
        },
        p, b);
    const auto [d_p, d_b] = pullback(1.0);
    CHECK_CLOSE(x, 1e-12, repeated<double>(3, 2, 1, {1, 2}));
    CHECK_CLOSE(d_p, 1e-12, reals(shape{2, 4}, {12, 0, -6, 0, 6, 0, -3, 0}));
    CHECK_CLOSE(d_b, 1e-12, reals(shape{2, 1}, {-6, 3}));
    CHECK_CLOSE(p, 0, p_values);
    CHECK_CLOSE(b, 0, b_values);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lu_test
