// The upper triangle, solves from the right or with the adjoint, and complex symmetric factors.
#include "../kernels/eigh.hpp"
#include "../kernels/ldl.hpp"
#include "../kernels/lu.hpp"
#include "../support/test.hpp"

#include <utility>

namespace sides_test {

using namespace test;
using ream::from_right;
using ream::shape;
using ream::upper;
using ream::with_adjoint;
using std::int64_t;

namespace {

// Complex numbers, since they tell a transpose from an adjoint.
using expr = lazy<cdouble>;
using numbers = ream::array<cdouble>;
using codes = ream::array<std::int32_t>;

/// NaN in the strict lower or upper triangle.
expr with_nan(ream::triangle_kind unread, numbers a) {
    const int64_t n = a.shape()[-1];
    for (int64_t k = 0; k < a.size(); ++k) {
        const int64_t i = k / n % n, j = k % n;
        if (unread.part == upper.part ? j > i : j < i) a.data()[k] = {test::nan, test::nan};
    }
    return place(a);
}

dense transposed(dense a) {
    for (auto& entry : a.entries) entry = std::conj(entry);
    return adjoint(a);
}

void check_product(const numbers& left, const numbers& right, const numbers& product) {
    for (int64_t i = 0; i < product.shape()[0]; ++i) {
        const dense l = matrix_at(left, i), r = matrix_at(right, i);
        BOOST_CHECK_LT(scaled_error<cdouble>(l * r - matrix_at(product, i), norm1(l) * norm1(r)), 30);
    }
}

expr plus(const expr& a, const expr& b) { return a + b; }

}  // namespace

BOOST_AUTO_TEST_SUITE(sides)

BOOST_AUTO_TEST_CASE(upper_forms_read_only_the_upper_triangle) {
    for (const auto& [batch, n] : {std::pair<int64_t, int64_t>{3, 0}, {0, 2}, {1, 1}, {9, 3}, {17, 5}, {1, 70}}) {
        BOOST_TEST_INFO_SCOPE("n = " << n);
        const auto whole = matrices<cdouble>({batch, n, n}, spectrum::random, symmetry::positive, 1);
        const auto other = matrices<cdouble>({batch, n, n}, spectrum::random, symmetry::hermitian, 2);
        const expr a = with_nan(ream::lower, whole), c = with_nan(ream::lower, other);
        const expr b = place(random<cdouble>({batch, n, 2}, 3)), row = transpose(b);

        const expr u = cholesky(a, upper);
        check_product(fetch(conj_transpose(u)), fetch(u), whole);
        CHECK_CLOSE(triu(u), 0, fetch(u));
        const expr unread_u = with_nan(ream::lower, fetch(u)), unread_l = conj_transpose(unread_u);
        check_product(whole, fetch(cholesky_solve(unread_u, b, upper)), fetch(b));
        check_product(fetch(cholesky_solve(unread_u, row, upper, from_right)), whole, fetch(row));
        check_product(fetch(cholesky_solve(unread_l, row, from_right)), whole, fetch(row));

        const expr full_a = place(whole), full_c = place(other);
        CHECK_CLOSE(cholesky(full_a, ream::lower), 0, fetch(cholesky(full_a)));
        CHECK_CLOSE(eigh(c, upper).vectors, 1e-9, fetch(eigh(full_c).vectors));
        CHECK_CLOSE(eigvalsh(c, upper), 1e-12, fetch(eigvalsh(full_c)));
        CHECK_CLOSE(eigh(c, a, upper).vectors, 1e-9, fetch(eigh(full_c, full_a).vectors));
        CHECK_CLOSE(eigvalsh(c, a, upper), 1e-11, fetch(eigvalsh(full_c, full_a)));
    }
}

BOOST_AUTO_TEST_CASE(solves_from_the_right_and_with_the_adjoint_leave_small_residuals) {
    for (const auto& [batch, n] : {std::pair<int64_t, int64_t>{3, 0}, {0, 2}, {1, 1}, {9, 3}, {17, 5}, {1, 70}}) {
        BOOST_TEST_INFO_SCOPE("n = " << n);
        const numbers whole = random<cdouble>({batch, n, n}, 1), wanted = random<cdouble>({batch, 2, n}, 2);
        const expr a = place(whole), b = place(wanted), column = transpose(b);
        const numbers adjoints = fetch(conj_transpose(a));
        const auto factors = lu_factor(a);
        check_product(fetch(solve(a, b, from_right)), whole, wanted);
        check_product(fetch(lu_solve(factors, b, from_right)), whole, wanted);
        check_product(fetch(lu_solve(factors, b, with_adjoint, from_right)), adjoints, wanted);
        check_product(adjoints, fetch(lu_solve(factors, column, with_adjoint)), fetch(column));
        check_product(fetch(solve_triangular(with_nan(ream::lower, whole), b, upper, from_right)), fetch(triu(a)),
                      wanted);
        check_product(fetch(solve_triangular(with_nan(upper, whole), b, ream::unit_lower, from_right)),
                      fetch(plus(tril(a, -1), ream::eye<cdouble>(n))), wanted);
    }
}

BOOST_AUTO_TEST_CASE(symmetric_ldl_reconstructs_its_input_and_solves_with_it) {
    for (const auto& [batch, n] : {std::pair<int64_t, int64_t>{3, 0}, {1, 1}, {17, 2}, {9, 7}, {1, 40}, {5, 40}}) {
        BOOST_TEST_INFO_SCOPE("n = " << n);
        const expr half = place(random<cdouble>({batch, n, n}, 4)), b = place(random<cdouble>({batch, n, 2}, 5));
        // A diagonal that is small beside the rest calls for swaps and 2 x 2 pivots.
        const numbers whole = fetch(plus(tril(half), transpose(tril(half, -1))));
        const expr a = with_nan(upper, whole);
        const auto factors = ream::ldl(a, ream::as_symmetric);
        const auto x = ream::ldl_solve(factors, b);
        check_product(whole, fetch(x), fetch(b));
        const numbers p = fetch(factors.p), l = fetch(factors.l), d = fetch(factors.d);
        for (int64_t i = 0; i < batch; ++i) {
            const dense input = matrix_at(whole, i), left = matrix_at(p, i) * matrix_at(l, i);
            BOOST_CHECK_LT(scaled_error<cdouble>(left * matrix_at(d, i) * transposed(left) - input, norm1(input)), 30);
        }
        if (n == 40) BOOST_CHECK_GT(norm1(matrix_at(fetch(tril(expr(factors.d), -1)), 0)), 0);
    }
}

BOOST_AUTO_TEST_CASE(each_form_has_the_status_of_its_own_matrix) {
    // Regular; singular; and infinite in the upper triangle alone.
    const expr a = place(numbers({3, 2, 2}, {2, 1, 1, 2, 1, 1, 1, 1, 2, inf, 1, 2}));
    const expr b = place(numbers({1, 2}, {1, 2})), column = transpose(b);
    const codes fails({3, 1, 1}, {0, 2, -1}), only_infinite({3, 1, 1}, {0, 0, -1});
    CHECK_CLOSE(status(cholesky(a, upper)), 0, fails);
    CHECK_CLOSE(status(eigh(a, upper)), 0, only_infinite);
    CHECK_CLOSE(status(solve(a, b, from_right)), 0, fails);
    CHECK_CLOSE(status(solve_triangular(a, b, upper, from_right)), 0, only_infinite);
    CHECK_CLOSE(status(cholesky_solve(a, b, upper, from_right)), 0, only_infinite);
    CHECK_CLOSE(status(lu_solve(lu_factor(a), column, with_adjoint)), 0, fails);
    CHECK_CLOSE(status(lu_solve(lu_factor(a), b, from_right)), 0, fails);
    CHECK_CLOSE(status(ldl_solve(ldl(expr(transpose(a)), ream::as_symmetric), column)), 0, fails);
    CHECK_THROWS(ream::linalg_error, "cholesky: 2 of 3 matrices failed; the first is [1]", fetch(cholesky(a, upper)));
    const expr imaginary_nan = place(numbers({1, 1}, {cdouble(1, test::nan)}));
    CHECK_THROWS(ream::linalg_error, "ldl: the matrix holds NaN", fetch(ldl(imaginary_nan, ream::as_symmetric).d));
}

BOOST_AUTO_TEST_CASE(bad_arguments_are_named_as_they_were_given) {
    const expr a = ream::eye<cdouble>(3), b = ream::zeros<cdouble>({3, 2});
    CHECK_THROWS(ream::shape_error, "solve: from the right, b must have 3 columns", solve(a, b, from_right));
    CHECK_THROWS(ream::shape_error, "lu_solve: from the right", lu_solve(lu_factor(a), b, from_right));
    CHECK_THROWS(ream::shape_error, "a must be square, but has shape (3, 2)", cholesky(b, upper));
    CHECK_THROWS(ream::shape_error, "cholesky: the triangle must be lower or upper", cholesky(a, ream::unit_upper));
    CHECK_THROWS(ream::shape_error, "eigvalsh: the triangle must be lower or upper", eigvalsh(a, ream::unit_lower));

    using square = ream::lazy<cdouble, 3, 3, space>;
    using wide = ream::lazy<cdouble, 2, 3, space>;
    constexpr auto solves = []<class B>(const B* given) {
        return requires(square m) { solve(m, *given, from_right); };
    };
    static_assert(solves(static_cast<wide*>(nullptr)) &&
                  !solves(static_cast<ream::lazy<cdouble, 3, 2, space>*>(nullptr)));
}

BOOST_AUTO_TEST_CASE(derivatives_of_each_form_match_finite_differences) {
    const auto hermitian = [](const lazies<cdouble>& x) {
        const expr a = plus(x[0], conj_transpose(x[0])), u = cholesky(a, upper);
        return lazies<cdouble>{u, cholesky_solve(u, x[1], upper, from_right), eigh(a, upper).vectors};
    };
    const numbers rows = random<cdouble>({2, 3}, 2), square = random<cdouble>({2, 4, 4}, 4);
    // The diagonal makes the matrices definite, and keeps their eigenvalues apart.
    numbers definite = random<cdouble>({2, 3, 3}, 1);
    for (int64_t k = 0; k < 6; ++k) definite(k / 3, k % 3, k % 3) += static_cast<double>(5 * (1 + k % 3));
    CHECK_DERIVATIVES(cdouble, hermitian, {definite, rows});
    const auto general = [](const lazies<cdouble>& x) {
        const auto factors = lu_factor(x[0]);
        return lazies<cdouble>{solve(x[0], x[1], from_right), lu_solve(factors, expr(transpose(x[1])), with_adjoint),
                               lu_solve(factors, x[1], with_adjoint, from_right)};
    };
    CHECK_DERIVATIVES(cdouble, general, {random<cdouble>({2, 3, 3}, 3), rows});
    const auto symmetric = [](const lazies<cdouble>& x) {
        const auto factors = ldl(plus(x[0], transpose(x[0])), ream::as_symmetric);
        return lazies<cdouble>{factors.l, factors.d, ldl_solve(factors, x[1])};
    };
    numbers with_pair = square;
    for (int64_t i = 0; i < 4; ++i) with_pair(0, i, i) /= 16;
    CHECK_DERIVATIVES(cdouble, symmetric, {with_pair, random<cdouble>({4, 2}, 5)});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sides_test
