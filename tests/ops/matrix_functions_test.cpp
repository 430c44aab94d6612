// What holds for several functions of matrices at once; matrix_power; and generalised eigenproblems.
#include "../kernels/matrix_functions.hpp"

#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "../support/literals.hpp"
#include "../support/matrix_functions.hpp"
#include "../support/test.hpp"

namespace matrix_functions_test {

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(matrix_functions)

using namespace test::functions;

namespace {

template <class T>
bool same_item(const ream::array<T>& x, const ream::array<T>& y, int64_t item) {
    const int64_t count = x.size() / x.shape()[0];
    const auto bytes = static_cast<std::size_t>(count) * sizeof(T);
    return std::memcmp(x.data() + item * count, y.data() + item * count, bytes) == 0;
}

}  // namespace

BOOST_AUTO_TEST_CASE_TEMPLATE(general_gradients_stay_accurate_as_two_eigenvalues_meet, T, types) {
    auto points = closing_matrices<T>(symmetry::hermitian);
    // These end at a matrix that cannot be diagonalised.
    for (const wide gap : closing_gaps()) {
        dense triangle = closing_values(gap, false);
        triangle(0, 1) = 0.1L;
        points.push_back(unitary<T>(4, 7) * triangle * adjoint(unitary<T>(4, 7)));
    }
    check_sweep<T>(expm_of<T>, exponential, points, symmetry::general);
    check_sweep<T>([](const lazy<T>& a) { return matrix_power(a, -2); },
                   [](const dense& a) { return sum_series(binomial(-2), a); }, points, symmetry::general);
    // With A = I + N, A X + X Aᴴ = A is the fixed point of X ← (A - N X - X Nᴴ) / 2.
    const auto iterated = [](const dense& a) {
        const dense n = a - identity(4), nh = adjoint(n);
        dense x = a;
        for (int i = 0; i < 40; ++i) x = times(0.5L, a - n * x - x * nh);
        return x;
    };
    check_sweep<T>([](const lazy<T>& a) { return solve_lyapunov(a, a); }, iterated, points, symmetry::general);
}

#ifndef REAM_TEST_DEVICE
BOOST_AUTO_TEST_CASE(second_derivatives_hold_in_single_precision) {
    const auto near_ties = batch_of<double>(closing_matrices<double>(symmetry::hermitian));
    for (std::size_t k = 0; k < hermitian_cases<double>().size(); ++k) {
        BOOST_TEST_INFO_SCOPE(hermitian_cases<double>()[k].name);
        const auto f = [&]<class U>(const lazies<U>& x) {
            return lazies<U>{hermitian_cases<U>()[k].f(hermitian(x[0]))};
        };
        CHECK_SINGLE_PRECISION(double, f, {near_ties});
    }
    const auto polar_factors = []<class U>(const lazies<U>& x) {
        return lazies<U>{polar_u(x[0]), polar_p(x[0]), rotation_of(x[0])};
    };
    CHECK_SINGLE_PRECISION(double, polar_factors, {batch_of<double>(closing_matrices<double>(symmetry::general))});
    const auto generalised = []<class U>(const lazies<U>& x) {
        const auto [w, v] = eigh(hermitian(x[0]), hermitian(x[1]));
        return lazies<U>{w, v};
    };
    const auto b = matrices<double>({3, 3}, spectrum::clustered, symmetry::positive, 4);
    CHECK_SINGLE_PRECISION(double, generalised, {random<double>({4, 3, 3}, 3), b});
    const auto general = []<class U>(const lazies<U>& x) {
        const lazy<U> a = 0.125 * x[0] + 3 * ream::eye<U>(3);
        return lazies<U>{expm_of<U>(x[0]), solve_sylvester(a, x[1], x[0]), solve_discrete_lyapunov(a, x[1])};
    };
    CHECK_SINGLE_PRECISION(double, general, {random<double>({4, 3, 3}, 5), b});
}
#endif

BOOST_AUTO_TEST_CASE_TEMPLATE(values_satisfy_their_equations_at_every_size, T, types) {
    for (const shape& s : {shape{3, 1, 1}, shape{19, 2, 2}, shape{17, 3, 3}, shape{5, 9, 9}, shape{1, 48, 48}}) {
        for (const spectrum kind : all_spectra) {
            BOOST_TEST_INFO_SCOPE("shape " << s << ", spectrum " << static_cast<int>(kind));
            const auto a = matrices<T>(s, kind, symmetry::positive, 1), b = matrices<T>(s, kind, symmetry::general, 2);
            const auto roots = fetch(sqrtmh(lazy<T>(place(a))));
            const auto us = fetch(polar_u<T>(place(b))), ps = fetch(polar_p<T>(place(b)));
            for (int64_t i = 0; i < s[0]; ++i) {
                const dense root = matrix_at(roots, i), u = matrix_at(us, i), p = matrix_at(ps, i);
                BOOST_CHECK_LT(scaled_error<T>(root * root - matrix_at(a, i), norm1(matrix_at(a, i))), 30);
                BOOST_CHECK_LT(scaled_error<T>(u * p - matrix_at(b, i), norm1(matrix_at(b, i))), 30);
                BOOST_CHECK_LT(scaled_error<T>(adjoint(u) * u - identity(s[1]), 1), 30);
                BOOST_CHECK_EQUAL(norm1(root - adjoint(root)) + norm1(p - adjoint(p)), 0);
            }
        }
        const auto a = random<T>(s, 3), e = fetch(expm_of<T>(place(a)));
        for (int64_t i = 0; i < s[0]; ++i) {
            const dense want = exponential(matrix_at(a, i));
            BOOST_CHECK_LT(scaled_error<T>(matrix_at(e, i) - want, norm1(want)), 30);
        }
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(polar_and_expm_derivatives_match_finite_differences, T, double_types) {
    for (const shape& s : {shape{1, 1}, shape{5, 3, 3}, shape{4, 5, 2}, shape{2, 4}}) {
        BOOST_TEST_INFO_SCOPE("shape " << s);
        const auto a = matrices<T>(s, spectrum::clustered, symmetry::general, 1);
        for (const auto& point : {a, random<T>(s, 2)}) {
            check_first_and_second<T>(polar_u<T>, point);
            check_first_and_second<T>(polar_p<T>, point);
            if (s[-1] == s[-2]) check_first_and_second<T>(expm_of<T>, point);
        }
    }
    check_first_and_second<T>(expm_of<T>, ream::array<T>(shape{3, 3}));
    check_first_and_second<T>(expm_of<T>, matrices<T>({12, 12}, spectrum::random, symmetry::general, 3));
}

BOOST_AUTO_TEST_CASE(a_gradient_fails_where_there_is_none_unless_its_cotangent_is_zero) {
    struct pole {
        function<double> f;
        double last;
        const char* message;
    };
    const pole poles[] = {{[](const lazy<double>& a) { return sqrtmh(a); }, 0, "derivative is not finite"},
                          {[](const lazy<double>& a) { return powmh(a, 0.25); }, 0, "derivative is not finite"},
                          {polar_u<double>, 0, "lacks full rank"},
                          {rotation_of<double>, -1, "has several nearest rotations"}};
    for (const auto& [f, last, message] : poles) {
        const lazy<double> a = given({2, 2, 2}, {2, 0, 0, 1, 1, 0, 0, last});
        const auto both = pull_back<double>(f, a, given({2, 2}, {1, 2, 3, 4}));
        CHECK_THROWS(ream::linalg_error, "1 of 2 matrices failed; the first is [1]", fetch(both));
        CHECK_THROWS(ream::linalg_error, message, fetch(both));
        const lazy<double> cotangent = given({2, 2, 2}, {1, 2, 3, 4, 0, 0, 0, 0});
        const function<double> gradient = [&, f = f](const lazy<double>& x) { return pull_back(f, x, cotangent); };
        const lazy<double> along = given({2, 2, 2}, {4, 3, 2, 1, 4, 3, 2, 1});
        const auto first = fetch(gradient(a));
        for (const auto& derivative :
             {first, fetch(pull_back(gradient, a, along)), fetch(push_forward(gradient, a, along))}) {
            BOOST_CHECK_GT(norm1(matrix_at(derivative, 0)), 0);
            BOOST_CHECK_EQUAL(norm1(matrix_at(derivative, 1)), 0);
        }
        const ream::errstate quiet(ream::on_failure::nan);
        BOOST_CHECK(same_item(fetch(both), first, 0));
        BOOST_CHECK(std::isnan(fetch(both)(1, 0, 0)));
    }
}

BOOST_AUTO_TEST_CASE(a_bad_matrix_fails_alone_and_stays_out_of_gradients_that_drop_it) {
    auto cases = hermitian_cases<double>();
    cases.push_back({"polar", polar_u<double>, {}});
    cases.push_back({"polar", polar_p<double>, {}});
    cases.push_back({"nearest_rotation", rotation_of<double>, {}});
    cases.push_back({"expm", expm_of<double>, {}});
    const auto good = matrices<double>({11, 3, 3}, spectrum::random, symmetry::positive, 1);
    auto bad = good, cotangent = random<double>(good.shape(), 2);
    bad(4, 2, 0) = inf;
    std::fill_n(&cotangent(4, 0, 0), 9, 0.0);
    for (const auto& c : cases) {
        BOOST_TEST_INFO_SCOPE(c.name);
        const lazy<double> y = c.f(place(bad));
        CHECK_THROWS(ream::linalg_error,
                     std::string(c.name) + ": 1 of 11 matrices failed; the first is [4], which holds NaN", fetch(y));
        BOOST_CHECK_EQUAL(fetch(status(y))(4, 0, 0), -1);
        const ream::errstate quiet(ream::on_failure::nan);
        const auto got = fetch(y), want = fetch(c.f(place(good)));
        for (int64_t i = 0; i < 11; ++i) BOOST_CHECK(i == 4 ? std::isnan(got(4, 0, 1)) : same_item(got, want, i));
        CHECK_CLOSE(pull_back<double>(c.f, place(bad), place(cotangent)), 0,
                    fetch(pull_back<double>(c.f, place(good), place(cotangent))));
        for (const shape& s : {shape{0, 3, 3}, shape{5, 0, 0}}) {
            const ream::array<double> empty(s);
            CHECK_CLOSE(pull_back<double>(c.f, place(empty), c.f(place(empty))), 0, empty);
        }
        if (std::string(c.name) == "polar") continue;
        CHECK_THROWS(ream::shape_error, std::string(c.name) + ": a must be square", c.f(ream::zeros<double>({2, 3})));
    }
}

BOOST_AUTO_TEST_CASE(a_matrix_outside_the_domain_fails_with_the_reason) {
    const lazy<double> indefinite = given({2, 2}, {1, 0, 2, 1}), singular = given({2, 2}, {0, 0, 0, 4});
    const lazy<double> large = given({2, 2}, {800, 0, 0, 1});
    CHECK_THROWS(ream::linalg_error, "ream::sqrtmh: the matrix is not positive semidefinite",
                 fetch(sqrtmh(indefinite)));
    CHECK_THROWS(ream::linalg_error, "ream::logmh: the matrix is not positive definite", fetch(logmh(singular)));
    CHECK_THROWS(ream::linalg_error, "is not positive definite", fetch(inv_sqrtmh(singular)));
    CHECK_THROWS(ream::linalg_error, "is not positive semidefinite", fetch(powmh(indefinite, 1.5)));
    CHECK_THROWS(ream::linalg_error, "ream::powmh: the matrix is singular", fetch(powmh(singular, -1)));
    CHECK_THROWS(ream::linalg_error, "at which f is not finite", fetch(hermitian_cases<double>().back().f(indefinite)));
    CHECK_THROWS(ream::linalg_error, "ream::expmh: the matrix has a result that overflows", fetch(expmh(large)));
    CHECK_THROWS(ream::linalg_error, "ream::expm: the matrix has a result that overflows", fetch(expm(large)));
    CHECK_THROWS(ream::shape_error, "ream::powmh: p must be finite", powmh(large, test::nan));
    BOOST_CHECK_EQUAL(fetch(status(logmh(indefinite))).item(), -5);
    CHECK_CLOSE(powmh(indefinite, 2), 1e-14, values({2, 2}, {5, 4, 4, 5}));
    CHECK_CLOSE(sqrtmh(singular), 0, values({2, 2}, {0, 0, 0, 2}));
}

BOOST_AUTO_TEST_CASE(matrix_power_gives_fibonacci_numbers_in_both_directions) {
    const lazy<double> a = given({1, 2, 2}, {1, 1, 1, 0});
    CHECK_CLOSE(matrix_power(a, 0), 0, values({1, 2, 2}, {1, 0, 0, 1}));
    CHECK_CLOSE(matrix_power(a, 1), 0, values({1, 2, 2}, {1, 1, 1, 0}));
    CHECK_CLOSE(matrix_power(a, 30), 0, values({1, 2, 2}, {1346269, 832040, 832040, 514229}));
    CHECK_CLOSE(matrix_power(a, -7), 0, values({1, 2, 2}, {-8, 13, 13, -21}));
    const lazy<double> swap = given({2, 2}, {0, 1, 1, 0}), ones = given({2, 2}, {1, 1, 1, 1});
    CHECK_CLOSE(matrix_power(swap, std::numeric_limits<int64_t>::min()), 0, values({2, 2}, {1, 0, 0, 1}));
    CHECK_THROWS(ream::linalg_error, "ream::matrix_power: the matrix is singular", fetch(matrix_power(ones, -2)));
    for (const int k : {-3, 0, 5}) {
        check_first_and_second<cdouble>([=](const lazy<cdouble>& x) { return matrix_power(x, k); },
                                        matrices<cdouble>({4, 3, 3}, spectrum::clustered, symmetry::general, 1));
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(generalised_eigenvectors_diagonalise_both_matrices, T, double_types) {
    for (const shape& s : {shape{2, 1, 1}, shape{9, 3, 3}, shape{1, 20, 20}}) {
        const auto as = matrices<T>(s, spectrum::random, symmetry::hermitian, 1);
        const auto bs = matrices<T>({s[1], s[1]}, spectrum::random, symmetry::positive, 2);
        const lazy<T> left = tril(lazy<T>(place(as))), right = tril(lazy<T>(place(bs)));
        const auto result = eigh(left, right);
        const auto ws = fetch(result.values);
        const auto vs = fetch(result.vectors);
        CHECK_CLOSE(eigvalsh(left, right), 1e-12, ws);
        for (int64_t i = 0; i < s[0]; ++i) {
            const dense a = matrix_at(as, i), b = matrix_at(bs, 0), v = matrix_at(vs, i);
            const wide size = norm1(v) * norm1(v);
            BOOST_CHECK_LT(scaled_error<T>(adjoint(v) * a * v - diagonal_of(matrix_at(ws, i)), size * norm1(a)), 30);
            BOOST_CHECK_LT(scaled_error<T>(adjoint(v) * b * v - identity(s[1]), size * norm1(b)), 30);
        }
    }
    const auto f = [](const lazies<T>& x) {
        const lazy<T> a = hermitian(x[0]), b = hermitian(x[1]);
        const auto [w, v] = eigh(a, b);
        return lazies<T>{w, v, eigvalsh(a, b)};
    };
    CHECK_DERIVATIVES(T, f, {random<T>({4, 3, 3}, 3), matrices<T>({3, 3}, spectrum::clustered, symmetry::positive, 4)});
}

BOOST_AUTO_TEST_CASE(a_generalised_problem_needs_a_positive_definite_b) {
    const lazy<double> a = given({2, 2}, {2, 0, 0, 6}), b = given({2, 2, 2}, {2, 0, 0, 2, 1, 0, 0, -1});
    CHECK_THROWS(ream::linalg_error, "[1], which is not positive definite, as b must be", fetch(eigh(a, b).vectors));
    CHECK_THROWS(ream::shape_error, "ream::eigh: b must have 2 rows", eigh(a, lazy<double>(ream::eye<double>(3))));
    BOOST_CHECK_EQUAL(fetch(status(eigh(a, b)))(1, 0, 0), 2);
    const ream::errstate quiet(ream::on_failure::nan);
    CHECK_CLOSE(eigvalsh(a, b), 1e-15, values({2, 2, 1}, {1, 3, test::nan, test::nan}));
    const function<double> spectrum_of = [&](const lazy<double>& x) { return eigvalsh(x, b); };
    CHECK_CLOSE(pull_back<double>(spectrum_of, a, given({2, 2, 1}, {1, 4, 0, 0})), 1e-15,
                values({2, 2}, {0.5, 0, 0, 2}));
}

BOOST_AUTO_TEST_CASE(the_reference_pages_give_their_closed_forms) {
    // The eigenvalues are 0.25 and 2.25.
    const auto a = given({2, 2}, {1.25, 1, 1, 1.25});
    const auto root = sqrtmh(a);
    const auto clipped = funmh(a, [](const auto& w) { return maximum(w, 1.0); });
    const auto flow = expm(a);
    CHECK_CLOSE(root, 1e-15, values({2, 2}, {1, 0.5, 0.5, 1}));
    CHECK_CLOSE(clipped, 1e-15, values({2, 2}, {1.625, 0.625, 0.625, 1.625}));
    const double even = std::exp(1.25) * std::cosh(1.0), odd = std::exp(1.25) * std::sinh(1.0);
    CHECK_CLOSE(flow, 1e-14, values({2, 2}, {even, odd, odd, even}));

    const auto [u, p] = polar(a);
    const auto turn = nearest_rotation(a);
    CHECK_CLOSE(p, 1e-15, fetch(a));
    CHECK_CLOSE(u, 1e-15, values({2, 2}, {1, 0, 0, 1}));
    CHECK_CLOSE(turn, 1e-15, values({2, 2}, {1, 0, 0, 1}));

    const auto transition = given({2, 2}, {0, 0.5, -0.5, 0}), noise = given({2, 2}, {3, 0, 0, 3});
    const auto covariance = solve_discrete_lyapunov(transition, noise);
    CHECK_CLOSE(covariance, 1e-15, values({2, 2}, {4, 0, 0, 4}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace matrix_functions_test
