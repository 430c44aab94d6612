#include "../kernels/ldl.hpp"
#include "../support/test.hpp"

namespace ldl_test {

using namespace test;
using ream::shape;
using std::int64_t;

namespace {

/// Hermitian matrices; the small diagonal of every other one calls for swaps and 2 x 2 pivots.
template <class T>
ream::array<T> indefinite(int64_t batch, int64_t n, unsigned seed) {
    auto a = random<T>({batch, n, n}, seed);
    for (int64_t k = 0; k < batch; ++k) {
        for (int64_t i = 0; i < n; ++i) {
            a(k, i, i) = std::real(a(k, i, i)) / (k % 2 == 0 ? 4 : 1);
            for (int64_t j = 0; j < i; ++j) {
                a(k, j, i) = a(k, i, j);
                if constexpr (ream::detail::is_complex<T>) a(k, j, i) = std::conj(a(k, i, j));
            }
        }
    }
    return a;
}

template <class T>
ream::array<T> with_nan_where_unread(ream::array<T> a) {
    const auto poison = static_cast<ream::detail::real_t<T>>(test::nan);
    const int64_t n = a.shape()[-1];
    for (int64_t k = 0; k < a.size(); ++k) {
        if (k % n > k / n % n) a.data()[k] = poison;
        if constexpr (ream::detail::is_complex<T>) {
            if (k % n == k / n % n) a.data()[k].imag(poison);
        }
    }
    return a;
}

bool has_ldl_structure(const dense& p, const dense& l, const dense& d) {
    const dense::entry zero = 0, one = 1;
    bool good = norm1(p * adjoint(p) - identity(p.rows)) == 0 && norm1(d - adjoint(d)) == 0;
    for (int64_t i = 0; i < l.rows; ++i) {
        for (int64_t j = 0; j < l.cols; ++j) {
            good = good && (p(i, j) == zero || p(i, j) == one) && (j < i || l(i, j) == (i == j ? one : zero));
            if (i <= j || d(i, j) == zero) continue;
            good = good && i == j + 1 && l(i, j) == zero && (j == 0 || d(j, j - 1) == zero);
        }
    }
    return good;
}

template <class T>
void check_factors_and_solution(const ream::array<T>& a, bool invertible) {
    const int64_t batch = a.shape()[0], n = a.shape()[1];
    const auto factors = eval(ldl(place(with_nan_where_unread(a))));
    const auto p = fetch(factors.p), l = fetch(factors.l), d = fetch(factors.d);
    const auto b = fetch(matmul(place(a), place(random<T>({n, 2}, 3))));
    const auto x = invertible ? fetch(ldl_solve(factors, place(b))) : b;
    for (int64_t i = 0; i < batch; ++i) {
        BOOST_TEST_INFO_SCOPE("n = " << n << ", item " << i << " of " << batch);
        const dense input = matrix_at(a, i), left = matrix_at(p, i) * matrix_at(l, i), solution = matrix_at(x, i);
        BOOST_CHECK(has_ldl_structure(matrix_at(p, i), matrix_at(l, i), matrix_at(d, i)));
        BOOST_CHECK_LT(scaled_error<T>(left * matrix_at(d, i) * adjoint(left) - input, norm1(input)), 30);
        if (!invertible) continue;
        BOOST_CHECK_LT(scaled_error<T>(input * solution - matrix_at(b, i), norm1(input) * norm1(solution)), 30);
    }
}

lazy<double> total_of_d(const lazy<double>& a) { return sum(ldl(a).d); }

}  // namespace

BOOST_AUTO_TEST_SUITE(ldl_family)

BOOST_AUTO_TEST_CASE_TEMPLATE(ldl_reconstructs_its_input_and_solves_with_it, T, all_types) {
    for (const auto& [n, batch, kind] : trials()) {
        const auto a = matrices<T>({n > 20 ? std::min<int64_t>(batch, 4) : batch, n, n}, kind, symmetry::hermitian, 1);
        check_factors_and_solution(a, kind != spectrum::rank_deficient);
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(ldl_is_stable_where_it_must_pivot, T, all_types) {
    for (const int64_t n : {2, 3, 4, 5, 8, 13, 40, 70})
        check_factors_and_solution(indefinite<T>(n < 20 ? 17 : 2, n, 2), true);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_large_matrix_gets_the_same_pivots_alone_as_in_a_batch, T, double_types) {
    const auto a = place(indefinite<T>(5, 40, 4));
    const auto alone = eval(ldl(index(a, 0, 0))), together = eval(ldl(a));
    CHECK_CLOSE(alone.p, 0, fetch(index(together.p, 0, 0)));
    CHECK_CLOSE(alone.d, 1e-11, fetch(index(together.d, 0, 0)));
}

BOOST_AUTO_TEST_CASE(ldl_takes_each_kind_of_pivot) {
    using host = ream::array<double>;
    const auto [p, l, d] = ldl(place(host({3, 2, 2}, {4, 2, 2, -1, 1, 2, 2, 8, 0, 3, 3, 0})));
    CHECK_CLOSE(p, 0, host({3, 2, 2}, {1, 0, 0, 1, 0, 1, 1, 0, 1, 0, 0, 1}));
    CHECK_CLOSE(l, 0, host({3, 2, 2}, {1, 0, 0.5, 1, 1, 0, 0.25, 1, 1, 0, 0, 1}));
    CHECK_CLOSE(d, 0, host({3, 2, 2}, {4, 0, 0, -2, 8, 0, 0, 0.5, 0, 3, 3, 0}));
}

BOOST_AUTO_TEST_CASE(ldl_solves_a_saddle_point_system_through_any_strides) {
    // The point of x + y = 2 nearest the origin, with the unknowns in reverse order.
    const auto kkt = place(ream::array<double>({3, 3}, {1, 0, 1, 0, 1, 1, 1, 1, 0}));
    const auto reversed = transpose(slice(slice(kkt, 0, 2, -4, -1), 1, 2, -4, -1));
    const auto x = ldl_solve(ldl(reversed), place(ream::array<double>({3, 1}, {2, 0, 0})));
    CHECK_CLOSE(x, 1e-15, ream::array<double>({3, 1}, {-1, 1, 1}));
}

BOOST_AUTO_TEST_CASE(a_bad_matrix_fails_ldl_alone) {
    for (const int64_t n : {3, 70}) {
        const auto good = indefinite<double>(5, n, 5);
        auto a = good;
        a(1, 2, 0) = test::nan;
        a(3, n - 1, n - 1) = inf;
        CHECK_THROWS(ream::linalg_error, "ream::ldl: 2 of 5 matrices failed; the first is [1], which holds NaN",
                     eval(ldl(place(a))));
        const ream::errstate quiet(ream::on_failure::nan);
        auto want = fetch(ldl(place(good)).l);
        for (const int64_t k : {1, 3}) std::fill_n(&want(k, 0, 0), n * n, test::nan);
        CHECK_CLOSE(ldl(place(a)).l, 0, want);
        CHECK_CLOSE(status(ldl(place(a))), 0, ream::array<std::int32_t>({5, 1, 1}, {0, -1, 0, -1, 0}));
    }
    CHECK_THROWS(ream::linalg_error, "has factors that overflow, at pivot 2",
                 eval(ldl(place(ream::array<double>({2, 2}, {1e308, 0, 1e308, -1e308})))));
}

BOOST_AUTO_TEST_CASE(a_singular_matrix_has_factors_but_no_solution) {
    const auto a = place(ream::array<double>({2, 2, 2}, {0, 2, 2, 0, 1, 1, 1, 1}));
    const auto b = place(ream::array<double>({2, 1}, {2, 4}));
    CHECK_CLOSE(ldl(a).d, 0, ream::array<double>({2, 2, 2}, {0, 2, 2, 0, 1, 0, 0, 0}));
    const char* message = "ream::ldl_solve: 1 of 2 matrices failed; the first is [1], which is singular";
    CHECK_THROWS(ream::linalg_error, message, eval(ldl_solve(ldl(a), b)));
    const auto loss = [&](const lazy<double>& y) { return sum(ldl_solve(ldl(a), y)); };
    CHECK_THROWS(ream::linalg_error, message, eval(ream::grad(loss, b)));
    const ream::errstate quiet(ream::on_failure::nan);
    CHECK_CLOSE(ldl_solve(ldl(a), b), 0, ream::array<double>({2, 2, 1}, {2, 1, test::nan, test::nan}));
    CHECK_CLOSE(status(ldl_solve(ldl(a), b)), 0, ream::array<std::int32_t>({2, 1, 1}, {0, 2}));
}

BOOST_AUTO_TEST_CASE(ldl_checks_its_operands_and_takes_empty_ones) {
    CHECK_THROWS(ream::shape_error, "ream::ldl: a must be square", ldl(array<double>(shape{2, 3})));
    auto factors = eval(ldl(array<double>(shape{3, 3})));
    CHECK_THROWS(ream::shape_error, "ream::ldl_solve: b must have 3 rows",
                 ldl_solve(factors, array<double>(shape{2, 1})));
    factors.d = place(ream::array<double>({3, 3}, {2, 1, 0, 1, 2, 1, 0, 1, 2}));
    CHECK_THROWS(ream::linalg_error, "not block diagonal", eval(ldl_solve(factors, array<double>(shape{3, 1}))));
    const array<double> none(shape{0, 3, 3});
    CHECK_CLOSE(ldl_solve(ldl(none), array<double>(shape{3, 2})), 0, ream::array<double>(shape{0, 3, 2}));
    CHECK_CLOSE(ream::grad(total_of_d, array<double>(shape{5, 0, 0})), 0, ream::array<double>(shape{5, 0, 0}));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(ldl_derivatives_match_finite_differences, T, double_types) {
    const auto factorise = []<class U>(const lazy<U>& x) { return ldl(x + lazy<U>(conj_transpose(x))); };
    const auto both = [&]<class U>(const lazies<U>& x) -> lazies<U> {
        const auto [p, l, d] = factorise(x[0]);
        return {p, l, d};
    };
    const auto only_l = [&]<class U>(const lazies<U>& x) -> lazies<U> { return {factorise(x[0]).l}; };
    const auto only_d = [&]<class U>(const lazies<U>& x) -> lazies<U> { return {factorise(x[0]).d}; };
    const auto solution = [&]<class U>(const lazies<U>& x) -> lazies<U> { return {ldl_solve(factorise(x[0]), x[1])}; };
    // Once a factor has been through other work, the gradient must go through the factors.
    const auto by_factors = [&](const lazies<T>& x) -> lazies<T> {
        const auto [p, l, d] = factorise(x[0]);
        return {ldl_solve(ream::ldl_result<lazy<T>, lazy<T>, lazy<T>>{p, l, d + d}, x[1])};
    };
    for (const auto& [batch, n] : {std::pair{1, 1}, std::pair{1, 3}, std::pair{9, 4}, std::pair{2, 7}}) {
        BOOST_TEST_INFO_SCOPE("n = " << n);
        // Large entries keep the steps of the differences from crossing a change of pivot.
        auto a = indefinite<T>(batch, n, 6);
        for (int64_t i = 0; i < a.size(); ++i) a.data()[i] *= 10;
        CHECK_BOTH_PRECISIONS(T, both, {a});
        CHECK_BOTH_PRECISIONS(T, only_l, {a});
        CHECK_BOTH_PRECISIONS(T, only_d, {a});
        CHECK_BOTH_PRECISIONS(T, solution, {indefinite<T>(batch, n, 6), random<T>({n, 2}, 7)});
        CHECK_DERIVATIVES(T, by_factors, {indefinite<T>(batch, n, 6), random<T>({n, 2}, 7)});
    }
}

BOOST_AUTO_TEST_CASE(ldl_has_a_derivative_up_to_its_first_zero_pivot) {
    using host = ream::array<double>;
    // d = diag(a, c - b² / a), whose last entry may be zero.
    CHECK_CLOSE(ream::grad(total_of_d, place(host({2, 2}, {1, 1, 1, 1}))), 0, host({2, 2}, {2, -1, -1, 1}));
    const auto a = place(host({2, 2}, {0, 0, 0, 1}));
    CHECK_THROWS(ream::linalg_error, "ream::ldl: the matrix has a zero pivot", eval(ream::grad(total_of_d, a)));
    const auto first_pivot = [](const lazy<double>& x) { return block(ldl(x).d, 0, 0, 1, 1); };
    CHECK_CLOSE(ream::grad(first_pivot, a), 0, host({2, 2}, {1, 0, 0, 0}));
}

BOOST_AUTO_TEST_CASE(a_dropped_matrix_stays_out_of_the_gradient_of_ldl) {
    using host = ream::array<double>;
    const ream::errstate quiet(ream::on_failure::nan);
    const auto a = place(host({3, 2, 2}, {0, 1, 1, 0, 0, 0, 0, 0, test::nan, 0, 0, 1}));
    const auto b = place(host({2, 1}, {1, 2}));
    const auto loss = [&](const lazy<double>& x) { return sum(index(ldl_solve(ldl(x), b), 0, 0)); };
    CHECK_CLOSE(ream::grad(loss, a), 0, host({3, 2, 2}, {-2, -1.5, -1.5, -1, 0, 0, 0, 0, 0, 0, 0, 0}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ldl_test
