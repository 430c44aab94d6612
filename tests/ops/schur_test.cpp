// Schur forms, and eigenvalues without their vectors.
#include <cmath>
#include <vector>

#include "../kernels/eig.hpp"
#include "../kernels/schur.hpp"
#include "../support/literals.hpp"
#include "../support/matrix_functions.hpp"
#include "../support/test.hpp"

namespace schur_test {

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(schur_forms)

using namespace test::functions;

namespace {

/// Triangular, but for blocks [p b; c p] with b c < 0 if they are allowed.
bool is_standard_form(const dense& t, bool has_blocks) {
    for (int64_t i = 0; i < t.rows; ++i) {
        for (int64_t j = 0; j < i; ++j) {
            if (t(i, j) == 0.0L) continue;
            const bool alone = j + 1 == i && (j == 0 || t(j, j - 1) == 0.0L);
            if (!has_blocks || !alone || t(i, i) != t(j, j) || !((t(i, j) * t(j, i)).real() < 0)) return false;
        }
    }
    return true;
}

template <class T>
void check_schur(const ream::array<T>& given_matrices) {
    const lazy<T> a = place(given_matrices);
    const auto [t, z] = ream::schur(a);
    const auto all_t = fetch(t), all_z = fetch(z);
    for (int64_t i = 0; i < a.shape()[0]; ++i) {
        BOOST_TEST_INFO_SCOPE("item " << i << " of " << a.shape());
        const dense input = matrix_at(given_matrices, i), form = matrix_at(all_t, i), q = matrix_at(all_z, i);
        BOOST_CHECK_LT(scaled_error<T>(q * form * adjoint(q) - input, norm1(input)), 10);
        BOOST_CHECK_LT(scaled_error<T>(q * adjoint(q) - identity(q.rows), 1), 10);
        BOOST_CHECK(is_standard_form(form, !ream::detail::is_complex<T>));
    }
}

template <class T>
lazy<cdouble> values_alone(const lazy<T>& a) {
    return ream::eigvals(a);
}

}  // namespace

BOOST_AUTO_TEST_CASE_TEMPLATE(schur_gives_a_standard_form_and_a_unitary_basis, T, types) {
    for (const auto& [n, count] : {std::pair{0, 2}, {2, 0}, {1, 3}, {2, 17}, {3, 9}, {6, 5}}) {
        for (const spectrum kind : all_spectra) check_schur(matrices<T>({count, n, n}, kind, symmetry::general, 1));
    }
    for (const int64_t n : {48, 192}) check_schur(random<T>({1, n, n}, 2));
    dense cycle(5, 5), shift(5, 5), sparse = matrix_at(random<T>({5, 5}, 3), 0);
    for (int64_t i = 0; i < 5; ++i) {
        cycle(i, (i + 1) % 5) = 1;
        if (i > 0) shift(i, i - 1) = 1;
        if (i != 1) sparse(1, i) = 0;
        if (i != 3) sparse(i, 3) = 0;
    }
    const dense q = unitary<T>(5, 4);
    check_schur(batch_of<T>(
        {dense(5, 5), identity(5), cycle, shift, sparse, q, q * shift * adjoint(q), plus(identity(5), 1e-7L, sparse)}));
}

BOOST_AUTO_TEST_CASE(schur_leaves_a_triangle_as_it_is) {
    const auto a = values({3, 3}, {3, 1e300, -2, 0, 1e-300, 5, 0, 0, 2});
    const auto factors = schur(lazy<double>(place(a)));
    BOOST_CHECK(same_bits(fetch(factors.t), a));
    BOOST_CHECK(same_bits(fetch(factors.z), values({3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1})));
}

BOOST_AUTO_TEST_CASE(schur_refuses_a_derivative) {
    const lazy<double> a = given({2, 2}, {1, 2, 3, 4});
    const function<double> form = [](const lazy<double>& x) { return schur(x).t; };
    CHECK_THROWS(ream::error, "ream::schur: its factors are not unique", pull_back(form, a, a));
    const function<double> held = [](const lazy<double>& x) {
        return matmul(lazy<double>(stop_gradient(schur(x).z)), x);
    };
    CHECK_CLOSE(pull_back<double>(held, a, schur(a).z), 1e-15, values({2, 2}, {1, 0, 0, 1}));
}

BOOST_AUTO_TEST_CASE(bad_input_is_named) {
    const lazy<double> a = given({2, 2, 2}, {1, 2, 3, 4, 1, inf, 0, 1}), wide_matrix = given({1, 2}, {1, 2});
    CHECK_THROWS(ream::linalg_error, "ream::schur: 1 of 2 matrices failed; the first is [1]", fetch(schur(a).z));
    CHECK_THROWS(ream::linalg_error, "ream::eigvals: 1 of 2 matrices failed; the first is [1]", fetch(eigvals(a)));
    CHECK_THROWS(ream::shape_error, "ream::schur", schur(wide_matrix));
    CHECK_THROWS(ream::shape_error, "ream::eigvals", eigvals(wide_matrix));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(eigvals_gives_the_values_of_eig_in_the_same_order, T, double_types) {
    for (const auto& [n, count] : {std::pair{0, 2}, {2, 0}, {1, 3}, {2, 17}, {5, 9}, {12, 3}, {48, 1}}) {
        const lazy<T> a = place(random<T>({count, n, n}, 5));
        CHECK_CLOSE(values_alone(a), n < 48 ? 0 : 1e-12, fetch(eig(a).values));
    }
    // Only rounding orders the values of a skew matrix. The second is in uneven units.
    const dense entries = matrix_at(random<T>({6, 6}, 6), 0), skew = entries - adjoint(entries);
    dense uneven = skew;
    for (int64_t k = 0; k < 36; ++k) uneven(k / 6, k % 6) *= std::pow(1e9L, static_cast<int>(k / 6 - k % 6));
    const lazy<T> a = place(batch_of<T>({skew, uneven}));
    BOOST_CHECK(same_bits(fetch(values_alone(a)), fetch(eig(a).values)));
}

BOOST_AUTO_TEST_CASE(eigvals_has_a_value_at_a_defect_but_no_derivative) {
    const lazy<double> a = given({3, 3}, {2, 1, 0, 0, 2, 0, 0, 0, -1});
    const auto spectrum = ream::eigvals(a);
    CHECK_CLOSE(spectrum, 0, values<cdouble>({3, 1}, {-1, 2, 2}));
    const auto pullback = ream::vjp(values_alone<double>, a).second;
    const auto gradient = [&](const lazy<cdouble>& cotangent) { return lazy<double>(pullback(cotangent)); };
    CHECK_CLOSE(gradient(given<cdouble>({3, 1}, {1, 0, 0})), 1e-15, values({3, 3}, {0, 0, 0, 0, 0, 0, 0, 0, 1}));
    CHECK_THROWS(ream::linalg_error, "ream::eigvals", fetch(gradient(given<cdouble>({3, 1}, {0, 1, 0}))));
}

BOOST_AUTO_TEST_CASE(eigvals_has_first_and_second_derivatives) {
    check_first_and_second<cdouble>(values_alone<cdouble>, random<cdouble>({3, 4, 4}, 7));
    check_first_and_second<cdouble>([](const lazy<cdouble>& a) { return values_alone<double>(real(a)); },
                                    random<cdouble>({3, 4, 4}, 8));
}

BOOST_AUTO_TEST_CASE(a_cotangent_of_eigvals_follows_its_value_into_another_order) {
    using C = ream::detail::lanes::complex<double>;
    C from[] = {{1e-17, 1}, {2e-17, -1}, {3, 0}, {3, 0}}, to[] = {{-1e-17, -1}, {0, 1}, {3, 0}, {3, 0}}, p[16];
    const auto in = [](C* data, int64_t cols) {
        return ream::detail::lanes::matrix<C>{reinterpret_cast<char*>(data), 4, cols, cols * 16, 16};
    };
    match_values(in(from, 1), in(to, 1), in(p, 4));
    for (int k = 0; k < 16; ++k) BOOST_CHECK(p[k] == C(k == 1 || k == 4 || k == 10 || k == 15 ? 1 : 0));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace schur_test
