#include "../kernels/lstsq.hpp"
#include "../support/test.hpp"

#include <algorithm>
#include <cmath>

namespace lstsq_test {

using namespace test;
using ream::shape;
using std::int64_t;

namespace {

using matrix = ream::array<double>;
using ranks = ream::array<int64_t>;

template <class T>
ream::array<T> array_of(const shape& s, const std::vector<dense>& items) {
    ream::array<T> a(s);
    T* next = a.data();
    for (const dense& item : items) {
        for (const auto& z : item.entries) {
            if constexpr (ream::detail::is_complex<T>) {
                *next++ = T(z);
            } else {
                *next++ = static_cast<T>(z.real());
            }
        }
    }
    return a;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(least_squares)

BOOST_AUTO_TEST_CASE_TEMPLATE(the_residual_is_orthogonal_to_the_columns, T, all_types) {
    int64_t turn = 0;
    for (const auto& [size, batch, kind] : trials()) {
        const int64_t form = size > 200 ? 1 : (++turn + size) % 3, less = size * 2 / 3;
        const int64_t m = form == 2 ? less : size, n = form == 1 ? less : size, k = std::min(m, n);
        const auto a = matrices<T>({batch, m, n}, kind, symmetry::general, 1);
        const auto b = matrices<T>({batch, m, 2}, kind, symmetry::general, 2);
        const auto fit = lstsq_fit(place(a), place(b));
        const auto [solution, found] = ream::eval(fit.x, fit.rank);
        const auto x = fetch(solution);
        const auto rank = fetch(found);
        BOOST_REQUIRE_EQUAL(x.shape(), (shape{batch, n, 2}));
        for (int64_t i = 0; i < batch; ++i) {
            BOOST_TEST_CONTEXT(m << " x " << n << ", spectrum " << static_cast<int>(kind) << ", item " << i) {
                const dense left = matrix_at(a, i), right = matrix_at(b, i), answer = matrix_at(x, i);
                const long double scale = norm1(left) * (norm1(left) * norm1(answer) + norm1(right));
                BOOST_CHECK_LT(scaled_error<T>(adjoint(left) * (left * answer - right), scale), 30);
                BOOST_CHECK_EQUAL(rank(i, 0, 0), kind == spectrum::rank_deficient ? (k + 1) / 2 : k);
            }
        }
    }
}

// Of all the x with A x = A Aᴴ y, the shortest is Aᴴ y.
BOOST_AUTO_TEST_CASE_TEMPLATE(the_solution_has_the_least_norm, T, all_types) {
    for (const shape& s : {shape{9, 7, 5}, shape{9, 6, 6}, shape{17, 5, 8}, shape{1, 70, 66}, shape{1, 66, 70}}) {
        for (const spectrum kind : {spectrum::random, spectrum::rank_deficient}) {
            const auto a = matrices<T>(s, kind, symmetry::general, 3), y = random<T>({s[0], s[1], 1}, 4);
            std::vector<dense> x, b;
            for (int64_t i = 0; i < s[0]; ++i) {
                x.push_back(adjoint(matrix_at(a, i)) * matrix_at(y, i));
                b.push_back(matrix_at(a, i) * x.back());
            }
            BOOST_TEST_INFO("shape " << s << ", spectrum " << static_cast<int>(kind));
            CHECK_CLOSE(lstsq(place(a), place(array_of<T>(y.shape(), b))), 300 * epsilon<T>,
                        array_of<T>({s[0], s[2], 1}, x));
        }
    }
}

BOOST_AUTO_TEST_CASE(each_matrix_has_its_own_rank) {
    const auto a = place(matrix({2, 4, 3}, {2, 0, 0, 0, 1, 0, 0, 0, 4, 0, 0, 0, 0, 1, 2, 0, 2, 4, 0, 0, 0, 0, 2, 4}));
    const auto b = place(matrix({2, 4, 1}, {2, 3, 8, 1, 5, 10, 7, 10}));
    CHECK_CLOSE(lstsq(a, b), 1e-13, matrix({2, 3, 1}, {1, 3, 2, 0, 1, 2}));
    const auto [x, squared_residuals, rank] = lstsq_fit(a, b);
    CHECK_CLOSE(squared_residuals, 1e-13, matrix({2, 1, 1}, {1, 49}));
    CHECK_CLOSE(rank, 0, ranks({2, 1, 1}, {3, 1}));
    CHECK_CLOSE(lstsq(place(matrix(shape{2, 3})), place(matrix({2, 1}, {1, 2}))), 0, matrix(shape{3, 1}));
}

BOOST_AUTO_TEST_CASE(the_units_of_the_columns_do_not_change_the_rank) {
    for (const double big : {1e9, 1e30, 1e200}) {
        BOOST_TEST_CONTEXT("columns of size " << big) {
            const auto b = place(matrix({3, 1}, {3, 5, 7}));
            const auto regular = place(matrix({3, 2}, {1 / big, big, 1 / big, 2 * big, 1 / big, 3 * big}));
            CHECK_CLOSE(lstsq(regular, b) * place(matrix({2, 1}, {1 / big, big})), 1e-14, matrix({2, 1}, {1, 2}));
            // A long column twice, which the two share evenly, after a short one.
            const auto twice = place(matrix({3, 3}, {1, big, big, 1, 2 * big, 2 * big, 1, 3 * big, 3 * big}));
            const auto units = place(matrix({3, 1}, {1, big, big}));
            CHECK_CLOSE(lstsq(twice, b) * units, 1e-13, matrix({3, 1}, {1, 1, 1}));
            CHECK_CLOSE(lstsq_fit(twice, b).rank, 0, ranks({1, 1}, {2}));
            if (big < 1e30) continue;
            CHECK_CLOSE(lstsq(block(twice, 0, 0, 2, 3), block(b, 0, 0, 2, 1)) * units, 1e-13,
                        matrix({3, 1}, {1, 1, 1}));
        }
    }
}

BOOST_AUTO_TEST_CASE(rcond_is_a_ratio_of_singular_values) {
    // Unit columns 2θ apart, whose singular values have the ratio tan θ = 1e-3.
    const auto a = place(matrix({2, 2}, {1, 1, 1e-3, -1e-3})), b = place(matrix({2, 1}, {2, 1}));
    CHECK_CLOSE(lstsq(a, b, 0.999e-3), 1e-12, matrix({2, 1}, {501, -499}));
    CHECK_CLOSE(lstsq(a, b, 1.001e-3), 1e-12, matrix({2, 1}, {1, 1}));
    CHECK_CLOSE(lstsq_fit(a, b, 1.001e-3).squared_residuals, 1e-12, matrix({1, 1}, {1}));
    CHECK_THROWS(ream::shape_error, "ream::lstsq: rcond must be", lstsq(a, b, -1));
    CHECK_THROWS(ream::shape_error, "ream::lstsq: b must have 2 rows", lstsq(a, transpose(b)));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(an_rcond_of_zero_keeps_values_far_below_rounding, T, all_types) {
    // The column of zeros leaves the rank in doubt, so that an SVD has to find the tiny value.
    const T tiny(static_cast<ream::detail::real_t<T>>(epsilon<T> > 1e-10 ? 1e-15 : 1e-140)), one(1), zero(0);
    const ream::array<T> a({3, 3}, {one, one, zero, zero, tiny, zero, zero, zero, zero});
    const auto fit = lstsq_fit(place(a), place(ream::array<T>({3, 1}, {zero, tiny, zero})), 0.0);
    CHECK_CLOSE(fit.rank, 0, ranks({1, 1}, {2}));
    CHECK_CLOSE(fit.x, 10 * epsilon<T>, ream::array<T>({3, 1}, {-one, one, zero}));
}

BOOST_AUTO_TEST_CASE(scaling_the_problem_scales_the_gradient_exactly) {
    const auto a = place(random<double>({4, 2}, 5)), b = place(random<double>({4, 1}, 6));
    const auto gradient = [&](double scale) {
        const auto loss = [&](const lazy<double>& x) { return sum(lstsq(x, b * scale)); };
        return lazy<double>(ream::grad(loss, a * scale)) * scale;
    };
    for (const double scale : {0x1p1000, 0x1p-900}) CHECK_CLOSE(gradient(scale), 0, fetch(gradient(1)));
}

BOOST_AUTO_TEST_CASE(a_bad_matrix_fails_alone) {
    auto a = random<double>({9, 4, 3}, 7);
    const auto b = place(random<double>({4, 1}, 8));
    auto want = fetch(lstsq(place(a), b));
    a(1, 3, 2) = inf;
    std::fill_n(&want(1, 0, 0), 3, test::nan);
    // A neighbour that takes the path for lost rank changes nothing either.
    std::fill_n(&a(2, 0, 0), 12, 0.0);
    std::fill_n(&want(2, 0, 0), 3, 0.0);
    const auto total = [&](const lazy<double>& x) { return sum(lstsq(x, b)); };
    CHECK_THROWS(ream::linalg_error, "ream::lstsq: 1 of 9 matrices failed; the first is [1]", fetch(total(place(a))));
    CHECK_THROWS(ream::linalg_error, "ream::lstsq", fetch(ream::grad(total, place(a))));
    const ream::errstate quiet(ream::on_failure::nan);
    CHECK_CLOSE(lstsq(place(a), b), 0, want);
    BOOST_CHECK_EQUAL(fetch(status(lstsq(place(a), b)))(1, 0, 0), -1);
    CHECK_CLOSE(lstsq_fit(place(a), b).rank, 0, ranks({9, 1, 1}, {3, -1, 0, 3, 3, 3, 3, 3, 3}));
    const auto first = [&](const lazy<double>& x) { return sum(index(lstsq(x, b), 0, 0)); };
    BOOST_CHECK_EQUAL(norm1(matrix_at(fetch(ream::grad(first, place(a))), 1)), 0);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(lstsq_derivatives_match_finite_differences, T, double_types) {
    const auto fit = []<class U>(const lazies<U>& x) -> lazies<U> {
        const auto result = lstsq_fit(x[0], x[1]);
        return {result.x, result.squared_residuals};
    };
    for (const shape& s : {shape{1, 1}, shape{3, 4}, shape{3, 2}, shape{4, 4}, shape{9, 5, 3}}) {
        BOOST_TEST_CONTEXT("shape " << s) {
            const auto a = matrices<T>(s, spectrum::clustered, symmetry::general, 9);
            CHECK_BOTH_PRECISIONS(T, fit, {a, random<T>({2, 1, s[-2], 2}, 10)});
        }
    }
    // A product of two factors keeps its rank along every direction.
    const auto deficient = [&]<class U>(const lazies<U>& x) { return fit(lazies<U>{matmul(x[0], x[1]), x[2]}); };
    for (const auto& [m, n] : {std::pair{5, 4}, std::pair{4, 5}}) {
        CHECK_BOTH_PRECISIONS(T, deficient,
                              {matrices<T>({m, 2}, spectrum::clustered, symmetry::general, 11),
                               matrices<T>({2, n}, spectrum::clustered, symmetry::general, 12), random<T>({m, 2}, 13)});
    }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lstsq_test
