// The principal square root and logarithm of general matrices.
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "../kernels/schur.hpp"
#include "../support/literals.hpp"
#include "../support/matrix_functions.hpp"
#include "../support/test.hpp"

namespace principal_function_test {

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(principal_functions)

using namespace test::functions;

namespace {

constexpr double pi = std::numbers::pi;

template <class T>
lazy<T> root_of(const lazy<T>& a) {
    return sqrtm(a);
}
template <class T>
lazy<T> log_of(const lazy<T>& a) {
    return logm(a);
}

dense written(int64_t n, std::initializer_list<dense::entry> entries) {
    dense a(n, n);
    a.entries = entries;
    return a;
}

dense jordan_block(int64_t n, wide value, wide coupling) {
    dense a = times(value, identity(n));
    for (int64_t i = 1; i < n; ++i) a(i - 1, i) = coupling;
    return a;
}

/// The same map in a random orthonormal basis, where rounding hides its structure.
dense turned(const dense& a, unsigned seed) {
    const dense q = unitary<double>(a.rows, seed);
    return q * a * adjoint(q);
}

template <class T = double>
dense value_of(lazy<T> (*f)(const lazy<T>&), const dense& a) {
    return matrix_at(fetch(f(place(batch_of<T>({a})))), 0);
}

template <class T = double>
int status_of(lazy<T> (*f)(const lazy<T>&), const dense& a) {
    return fetch(status(f(place(batch_of<T>({a}))))).data()[0];
}

wide relative_error(const dense& got, const dense& want) { return norm1(got - want) / norm1(want); }

}  // namespace

BOOST_AUTO_TEST_CASE_TEMPLATE(logm_undoes_the_exponential_and_sqrtm_halves_it, T, types) {
    for (const auto& [n, count] : {std::pair{1, 3}, {2, 17}, {3, 9}, {4, 1}, {7, 5}, {48, 1}}) {
        const auto entries = random<T>({count, n, n}, 1);
        std::vector<dense> logs, roots, points;
        for (int item = 0; item < count; ++item) {
            // The eigenvalues stay within a radius of 3, and so on the principal branch.
            logs.push_back(times(3 / norm1(matrix_at(entries, item)), matrix_at(entries, item)));
            roots.push_back(exponential(times(0.5L, logs.back())));
            points.push_back(roots.back() * roots.back());
        }
        const lazy<T> a = place(batch_of<T>(points));
        const auto got_roots = fetch(root_of(a)), got_logs = fetch(log_of(a));
        for (int item = 0; item < count; ++item) {
            BOOST_TEST_INFO_SCOPE("n " << n << ", item " << item);
            const dense& root = roots.data()[item];
            const wide condition = norm1(points.data()[item]) * norm1(exponential(times(-1, logs.data()[item])));
            BOOST_CHECK_LT(scaled_error<T>(matrix_at(got_roots, item) - root, norm1(root) * std::sqrt(condition)), 8);
            BOOST_CHECK_LT(scaled_error<T>(matrix_at(got_logs, item) - logs.data()[item], condition), 8);
        }
    }
    for (const shape& s : {shape{0, 0}, shape{3, 0, 0}, shape{0, 2, 2}}) {
        const lazy<T> a = place(ream::array<T>(s));
        BOOST_CHECK(fetch(root_of(a)).shape() == s && fetch(log_of(a)).shape() == s);
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(values_and_derivatives_match_the_series_at_ties_and_defects, T, types) {
    std::vector<dense> points{identity(4), jordan_block(4, 1, 0.5L), jordan_block(4, 0.9L, 0.3L)};
    points.push_back(turned(points[1], 1));
    points.push_back(turned(closing_values(0, true), 2));
    points.push_back(turned(closing_values(1e-8L, true), 3));
    points.push_back(turned(written(4, {1, 0.3, 0.2, 0, -0.3, 1, 0, 0.2, 0, 0, 1, 0.3, 0, 0, -0.3, 1}), 4));
    check_sweep<T>(
        root_of<T>, [](const dense& a) { return sum_series(binomial(0.5L), a); }, points, symmetry::general);
    check_sweep<T>(
        log_of<T>, [](const dense& a) { return sum_series(log_series, a); }, points, symmetry::general);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(second_derivatives_hold_at_ties_and_defects, T, double_types) {
    const auto a = batch_of<T>(
        {identity(3), turned(jordan_block(3, 2, 1), 1), exponential(times(0.6L, matrix_at(random<T>({3, 3}, 2), 0)))});
    check_first_and_second<T>(root_of<T>, a);
    check_first_and_second<T>(log_of<T>, a);
}

BOOST_AUTO_TEST_CASE(third_derivatives_of_the_inverse_functions_vanish) {
    const lazy<double> a = place(batch_of<double>({turned(jordan_block(3, 2, 1), 1)}));
    const function<double> square = [](const lazy<double>& x) { return lazy<double>(matmul(root_of(x), root_of(x))); };
    for (function<double> f : {square, function<double>([](const lazy<double>& x) { return expm_of(log_of(x)); })}) {
        for (unsigned order = 1; order <= 3; ++order) {
            const auto cotangent = random<double>(a.shape(), order);
            f = [f, g = lazy<double>(place(cotangent))](const lazy<double>& x) { return pull_back(f, x, g); };
            const dense want = times(order == 1 ? 1 : 0, matrix_at(cotangent, 0));
            BOOST_CHECK_LT(norm1(matrix_at(fetch(f(a)), 0) - want), 1e-12);
        }
    }
}

BOOST_AUTO_TEST_CASE(rotations_keep_their_angle_up_to_half_a_turn) {
    for (const double angle : {1e-20, 1.0, 3.0, pi - 1e-9, pi}) {
        BOOST_TEST_INFO_SCOPE("angle " << angle);
        const auto rotation = [](wide t) {
            return written(3, {std::cos(t), -std::sin(t), 0, std::sin(t), std::cos(t), 0, 0, 0, 1});
        };
        const dense a = rotation(angle), generator = written(3, {0, -angle, 0, angle, 0, 0, 0, 0, 0});
        BOOST_CHECK_LT(relative_error(value_of(root_of<double>, a), rotation(angle / 2)), 1e-15);
        BOOST_CHECK_LT(relative_error(value_of(log_of<double>, a), generator), 1e-15);
        if (angle == pi) continue;
        const dense log = value_of(log_of<double>, turned(a, 5));
        BOOST_CHECK_LT(norm1(log - turned(generator, 5)), 3e-14 / (pi - angle));
        BOOST_CHECK_LT(norm1(exponential(log) - turned(a, 5)), 1e-14);
    }
}

BOOST_AUTO_TEST_CASE(entries_may_be_of_any_size_and_in_any_units) {
    const dense log = written(3, {0.1, -1.2, 0.4, 0.9, 0.3, -0.5, 0.2, 0.7, -0.6}),
                root = exponential(times(0.5L, log));
    for (const wide size : {1e-300L, 1e300L}) {
        const dense a = times(size, root * root);
        BOOST_CHECK_LT(relative_error(value_of(root_of<double>, a), times(std::sqrt(size), root)), 1e-14);
        BOOST_CHECK_LT(relative_error(value_of(log_of<double>, a), plus(log, std::log(size), identity(3))), 1e-14);
    }
    const dense d = written(3, {1e-40L, 0, 0, 0, 1, 0, 0, 0, 1e25L}),
                over_d = written(3, {1e40L, 0, 0, 0, 1, 0, 0, 0, 1e-25L});
    const dense uneven = d * root * root * over_d;
    BOOST_CHECK_LT(relative_error(over_d * value_of(root_of<double>, uneven) * d, root), 1e-14);
    BOOST_CHECK_LT(relative_error(over_d * value_of(log_of<double>, uneven) * d, log), 1e-14);

    // The corner of a triangle's function is its corner times the divided difference of the diagonal.
    for (const auto& [p, b, q] : {std::array{1.0L, 1e200L, 2.0L}, {1e-200L, 1.0L, 1e200L}, {1e-9L, 1.0L, 3e-9L}}) {
        const dense a = written(2, {p, b, 0, q}), x = value_of(root_of<double>, a), y = value_of(log_of<double>, a);
        BOOST_CHECK_CLOSE_FRACTION(x(0, 0).real(), std::sqrt(p), 1e-15L);
        BOOST_CHECK_CLOSE_FRACTION(x(0, 1).real(), b / (std::sqrt(p) + std::sqrt(q)), 1e-15L);
        BOOST_CHECK_CLOSE_FRACTION(y(0, 0).real() - y(1, 1).real(), std::log(p / q), 1e-14L);
        BOOST_CHECK_CLOSE_FRACTION(y(0, 1).real(), b * std::log(p / q) / (p - q), 1e-14L);
    }
    // The small eigenvalue, 1e-40, is far below the rounding of the norm, but the entries determine it.
    const dense graded = value_of(log_of<double>, written(2, {1, 1e-20L, 1e-20L, 2e-40L}));
    BOOST_CHECK_CLOSE_FRACTION(graded(1, 1).real(), std::log(1e-40L), 1e-14L);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_singular_matrix_has_a_root_unless_it_is_defective_and_never_a_logarithm, T, types) {
    // Each is its own principal root. The third has other roots too, with any corner.
    const dense projections[] = {dense(3, 3), written(3, {1, 0, 0, 0, 0, 0, 0, 0, 0}),
                                 written(3, {0, 1, 1, 0, 1, 1, 0, 0, 0})};
    const dense defective[] = {jordan_block(2, 0, 1), jordan_block(3, 0, 1), written(3, {0, 1, 0, 0, 0, 0, 0, 0, 2})};
    for (unsigned seed = 0; seed < 12; ++seed) {
        BOOST_TEST_INFO_SCOPE("seed " << seed);
        const auto hidden = [&](const dense& a) { return seed < 3 ? a : turned(a, seed); };
        const dense p = hidden(projections[seed % 3]), a = times(4, p), root = value_of(root_of<T>, a);
        BOOST_CHECK_LE(scaled_error<T>(root * root - a, norm1(a)), 8);
        BOOST_CHECK_LE(norm1(root - times(2, p)), seed < 3 ? 0 : 16 * std::sqrt(epsilon<T>));
        BOOST_CHECK_EQUAL(status_of(log_of<T>, a), -5);
        BOOST_CHECK_EQUAL(status_of(root_of<T>, hidden(defective[seed % 3])), -5);
        BOOST_CHECK_EQUAL(status_of(log_of<T>, hidden(defective[seed % 3])), -5);
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_zero_eigenvalue_does_not_put_imaginary_ones_on_the_cut, T, types) {
    // The eigenvalues are 0 and ±2i, and the root of 2i is 1 + i. So the root of K is K / 2 - K² / 4.
    for (unsigned seed = 0; seed < 16; ++seed) {
        BOOST_TEST_INFO_SCOPE("seed " << seed);
        const dense k = turned(written(3, {0, -2, 0, 2, 0, 0, 0, 0, 0}), seed);
        BOOST_REQUIRE_EQUAL(status_of(root_of<T>, k), 0);
        BOOST_CHECK_LE(norm1(value_of(root_of<T>, k) - (times(0.5, k) - times(0.25, k * k))),
                       16 * std::sqrt(epsilon<T>));
        BOOST_CHECK_EQUAL(status_of(log_of<T>, k), -5);
    }
}

BOOST_AUTO_TEST_CASE(only_a_complex_matrix_may_have_a_negative_eigenvalue) {
    const dense::entry i(0, 1), half_turn(0, pi);
    const dense a = written(3, {-4, 0, 0, 0, -4, 0, 0, 0, 1});
    const dense root = written(3, {2.0L * i, 0, 0, 0, 2.0L * i, 0, 0, 0, 1});
    const dense log = written(3, {std::log(4.0L) + half_turn, 0, 0, 0, std::log(4.0L) + half_turn, 0, 0, 0, 0});
    for (unsigned seed = 0; seed < 8; ++seed) {
        BOOST_TEST_INFO_SCOPE("seed " << seed);
        for (const dense& real : {a, turned(a, seed), turned(jordan_block(2, -1, 1), seed)}) {
            BOOST_CHECK_EQUAL(status_of(root_of<double>, real), -5);
            BOOST_CHECK_EQUAL(status_of(log_of<double>, real), -5);
        }
        // Rounding leaves the two eigenvalues on either side of the cut.
        const dense q = unitary<cdouble>(3, seed), hermitian = q * a * adjoint(q);
        BOOST_CHECK_LT(relative_error(value_of(root_of<cdouble>, hermitian), q * root * adjoint(q)), 1e-14);
        BOOST_CHECK_LT(relative_error(value_of(log_of<cdouble>, hermitian), q * log * adjoint(q)), 1e-14);
    }
}

BOOST_AUTO_TEST_CASE(a_failure_names_its_cause_and_spares_the_other_matrices) {
    const dense good = written(2, {2, 1, -1, 3});
    std::vector<dense> items(9, good);
    const lazy<double> healthy = place(batch_of<double>(items));
    items[1] = written(2, {1, 2, 2, 1});
    items[4] = written(2, {1, 0, test::nan, 1});
    items[7] = written(2, {1e-300, 1e300, 0, 1e-300});
    const lazy<double> a = place(batch_of<double>(items));
    CHECK_THROWS(ream::linalg_error, "[1], which has a negative or a defective zero eigenvalue", fetch(root_of(a)));
    CHECK_THROWS(ream::linalg_error, "no real principal logarithm", fetch(log_of(a)));
    CHECK_THROWS(ream::shape_error, "ream::sqrtm", root_of<double>(place(random<double>({2, 3}, 1))));
    CHECK_THROWS(ream::shape_error, "ream::logm", log_of<double>(place(random<double>({2, 3}, 1))));

    const ream::errstate quiet(ream::on_failure::nan);
    for (const auto f : {root_of<double>, log_of<double>}) {
        BOOST_CHECK(same_bits(fetch(status(f(a))), values<std::int32_t>({9, 1, 1}, {0, -5, 0, 0, -1, 0, 0, -4, 0})));
        const auto got = fetch(f(a)), want = fetch(f(healthy));
        for (int k = 0; k < 36; ++k)
            BOOST_CHECK(k / 4 % 3 == 1 ? std::isnan(got.data()[k]) : got.data()[k] == want.data()[k]);
    }
}

BOOST_AUTO_TEST_CASE(the_root_of_a_singular_matrix_has_no_derivative_unless_it_is_dropped) {
    const auto a = given({3, 2, 2}, {4, 0, 0, 4, 1, 0, 0, 0, 0.1, 0.3, 0.3, 0.9});
    const auto gradient = [&](double second, double third) {
        const auto cotangent = given({3, 2, 2}, {1, 2, 3, 4, second, 0, 0, 0, third, 0, 0, 0});
        return fetch(pull_back<double>(root_of<double>, a, cotangent));
    };
    BOOST_CHECK(same_bits(gradient(0, 0), values({3, 2, 2}, {0.25, 0.5, 0.75, 1, 0, 0, 0, 0, 0, 0, 0, 0})));
    CHECK_THROWS(ream::linalg_error, "[1], which is singular, and so has no derivative", gradient(1, 0));
    CHECK_THROWS(ream::linalg_error, "[2], which is singular, and so has no derivative", gradient(0, 1));
}

BOOST_AUTO_TEST_CASE(the_documented_example_gives_a_generator_and_half_a_step) {
    const lazy<double> transition = given({2, 2}, {0.9, 0.1, 0.2, 0.8});
    const auto half_step = sqrtm(transition);
    const auto rates = logm(transition);
    // The transition is I + 0.3 M with M² = -M, so f gives f(1) I + (f(1) - f(0.7)) M.
    const double r = (1 - std::sqrt(0.7)) / 3, l = -std::log(0.7) / 3;
    CHECK_CLOSE(half_step, 1e-15, values({2, 2}, {1 - r, r, 2 * r, 1 - 2 * r}));
    CHECK_CLOSE(rates, 1e-15, values({2, 2}, {-l, l, 2 * l, -2 * l}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace principal_function_test
