#include "../kernels/eigh.hpp"

#include <cstring>
#include <numbers>

#include "../support/test.hpp"

namespace eigh_test {

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(hermitian_eigenproblems)

using ream::detail::real_t;
using std::int64_t;

namespace {

using doubles = ream::array<double>;

/// Whether the first entry of column j within 0.1% of the largest modulus is real and positive.
bool is_anchored(const dense& v, int64_t j) {
    long double peak = 0;
    for (int64_t i = 0; i < v.rows; ++i) peak = std::max(peak, std::norm(v(i, j)));
    for (int64_t i = 0; i < v.rows; ++i) {
        // Rounding may put an entry at the very edge on either side of it.
        const long double ratio = std::sqrt(std::norm(v(i, j)) / peak);
        if (ratio > 0.99899L && v(i, j).imag() == 0 && v(i, j).real() > 0) return true;
        if (ratio > 0.99901L) return false;
    }
    return false;
}

template <class T>
void check_decomposition(const ream::array<T>& a) {
    const auto placed = place(a);
    const auto result = ream::eval(eigh(placed));
    const auto values = fetch(result.values), alone = fetch(eigvalsh(placed));
    const auto vectors = fetch(result.vectors);
    const int64_t batch = a.shape()[0], n = a.shape()[1];
    BOOST_REQUIRE_EQUAL(values.shape(), (shape{batch, n, 1}));
    BOOST_REQUIRE_EQUAL(vectors.shape(), a.shape());
    for (int64_t i = 0; i < batch; ++i) {
        BOOST_TEST_INFO_SCOPE("n = " << n << ", item " << i << " of " << batch);
        const dense input = matrix_at(a, i), w = matrix_at(values, i), v = matrix_at(vectors, i);
        dense vw = v;
        bool ascending = true, anchored = true;
        for (int64_t j = 0; j < n; ++j) {
            for (int64_t k = 0; k < n; ++k) vw(k, j) *= w(j, 0).real();
            ascending = ascending && (j == 0 || w(j - 1, 0).real() <= w(j, 0).real());
            anchored = anchored && is_anchored(v, j);
        }
        BOOST_CHECK_LT(scaled_error<T>(input * v - vw, norm1(input)), 30);
        BOOST_CHECK_LT(scaled_error<T>(adjoint(v) * v - identity(n), 1), 30);
        BOOST_CHECK_LT(scaled_error<T>(diagonal_of(matrix_at(alone, i) - w), norm1(input)), 30);
        BOOST_CHECK(ascending);
        BOOST_CHECK(anchored);
    }
}

template <class T>
bool same_bits(const ream::array<T>& x, const ream::array<T>& y, int64_t item) {
    const int64_t count = x.size() / x.shape()[0];
    return std::memcmp(x.data() + item * count, y.data() + item * count, static_cast<std::size_t>(count) * sizeof(T)) ==
           0;
}

/// Σ weights ∘ V², whose cotangent is zero in each column where the weights are.
auto weighted_squares(const doubles& weights, ream::on_tie tie = ream::on_tie::fail) {
    return [=](const lazy<double>& a) -> lazy<double> {
        const lazy<double> v = eigh(a, tie).vectors;
        return sum(lazy<double>(place(weights)) * v * v);
    };
}

using loss = std::function<lazy<double>(const lazy<double>&)>;

lazy<double> gradient(const loss& f, const lazy<double>& a) { return ream::grad(f, a); }

}  // namespace

BOOST_AUTO_TEST_CASE_TEMPLATE(eigh_has_small_residuals_and_orthonormal_vectors, T, all_types) {
    for (const auto& [n, batch, kind] : trials()) {
        check_decomposition(matrices<T>({batch, n, n}, kind, symmetry::hermitian, 1));
    }
    check_decomposition(ream::array<T>(shape{0, 3, 3}));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(eigh_converges_on_sparse_and_steeply_graded_matrices, T, all_types) {
    for (const int64_t n : {2, 3, 5, 12, 21}) {
        // Zero, Wilkinson's W, a zero diagonal, a sparse one, and gradings up and down that run into underflow.
        ream::array<T> a(shape{16, n, n});
        for (int64_t item = 1; item < 16; ++item) {
            for (int64_t i = 0; i < n; ++i) {
                for (int64_t j = 0; j <= i; ++j) {
                    const auto depth = static_cast<int>(item % 2 == 0 ? i + j : 2 * n - 2 - i - j);
                    double x = std::ldexp(1.0 + static_cast<double>(i * j % 3), -(depth << (item / 2 % 6)));
                    if (item == 1) x = i == j ? static_cast<double>(std::abs(i - n / 2)) : i == j + 1;
                    if (item == 2) x = i == j + 1;
                    if (item == 3) x = (i + j) % 3 == 0;
                    a(item, i, j) = a(item, j, i) = static_cast<real_t<T>>(x);
                }
            }
        }
        check_decomposition(a);
    }
}

BOOST_AUTO_TEST_CASE(eigh_matches_the_sines_of_the_second_difference_matrix) {
    // Mirrored entries of each vector have equal moduli, so this also tests that rounding does not pick the sign.
    for (const int64_t n : {2, 4, 6, 52}) {
        doubles a(shape{n, n}), values(shape{n, 1}), vectors(shape{n, n});
        const auto order = static_cast<double>(n + 1);
        for (int64_t j = 0; j < n; ++j) {
            a(j, j) = 2;
            if (j > 0) a(j, j - 1) = -1;
            const double angle = std::numbers::pi * static_cast<double>(j + 1) / order;
            values(j, 0) = 2 - 2 * std::cos(angle);
            double anchor = 0;
            for (int64_t i = 0; i < n; ++i) {
                vectors(i, j) = std::sqrt(2 / order) * std::sin(angle * static_cast<double>(i + 1));
                if (std::abs(vectors(i, j)) > std::abs(anchor) + 1e-9) anchor = vectors(i, j);
            }
            for (int64_t i = 0; i < n; ++i) vectors(i, j) *= std::copysign(1.0, anchor);
        }
        CHECK_CLOSE(eigh(place(a)).values, 1e-14, values);
        CHECK_CLOSE(eigh(place(a)).vectors, 1e-12, vectors);
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(eigh_reads_only_the_lower_triangle_and_the_real_diagonal, T, all_types) {
    for (const shape& s : {shape{17, 3, 3}, shape{1, 5, 5}, shape{1, 60, 60}}) {
        const auto a = matrices<T>(s, spectrum::random, symmetry::hermitian, 2);
        auto littered = a;
        for (int64_t k = 0; k < a.size(); ++k) {
            const int64_t i = k / s[1] % s[1], j = k % s[1];
            if (j > i) littered.data()[k] = static_cast<real_t<T>>(test::nan);
            if constexpr (ream::detail::is_complex<T>) {
                if (j == i) littered.data()[k].imag(static_cast<real_t<T>>(test::nan));
            }
        }
        CHECK_CLOSE(eigh(place(littered)).vectors, 0, fetch(eigh(place(a)).vectors));
        CHECK_CLOSE(eigvalsh(place(littered)), 0, fetch(eigvalsh(place(a))));
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_bad_matrix_fails_and_changes_no_bit_of_the_others, T, all_types) {
    for (const int64_t n : {1, 4, 66}) {
        const int64_t batch = n < 10 ? 19 : 4;
        auto good = matrices<T>({batch, n, n}, spectrum::graded, symmetry::hermitian, 3);
        // A diagonal matrix idles among busy lanes.
        for (int64_t k = 0; k < n * n; ++k)
            good.data()[k] = static_cast<real_t<T>>(k % (n + 1) == 0 && k > 0 ? -1.0 : -0.0);
        auto bad = good;
        bad(1, n - 1, 0) = static_cast<real_t<T>>(test::nan);
        bad(2, 0, 0) = static_cast<real_t<T>>(-inf);
        CHECK_THROWS(ream::linalg_error, "ream::eigh: 2 of", fetch(eigh(place(bad)).vectors));
        CHECK_THROWS(ream::linalg_error, "the first is [1], which holds NaN", fetch(eigvalsh(place(bad))));

        const ream::errstate quiet(ream::on_failure::nan);
        const auto before = eigh(place(good)), after = eigh(place(bad));
        const auto v = fetch(after.vectors), good_v = fetch(before.vectors);
        const auto w = fetch(after.values), good_w = fetch(before.values), alone = fetch(eigvalsh(place(bad)));
        const auto statuses = fetch(status(after));
        for (int64_t i = 0; i < batch; ++i) {
            const bool fails = i == 1 || i == 2;
            BOOST_CHECK_EQUAL(statuses(i, 0, 0), fails ? -1 : 0);
            BOOST_CHECK(fails ? std::isnan(w(i, 0, 0)) && std::isnan(alone(i, 0, 0)) : same_bits(w, good_w, i));
            BOOST_CHECK(fails ? std::isnan(std::real(v(i, n - 1, 0))) : same_bits(v, good_v, i));
        }
    }
}

BOOST_AUTO_TEST_CASE(eigh_refuses_a_matrix_that_is_not_square) {
    const auto a = place(doubles(shape{2, 3}));
    CHECK_THROWS(ream::shape_error, "ream::eigh: a must be square", eigh(a));
    CHECK_THROWS(ream::shape_error, "ream::eigvalsh: a must be square", eigvalsh(a));
}

BOOST_AUTO_TEST_CASE(eigvalsh_forms_no_vectors_unless_differentiated) {
    const lazy<double> a = place(doubles(shape{9, 3, 3}));
    BOOST_CHECK_EQUAL(explain(eigvalsh(a)).find("eigh"), std::string::npos);
    BOOST_CHECK_NE(explain(eigh(a).values).find("eigh"), std::string::npos);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(eigh_derivatives_match_finite_differences, T, double_types) {
    for (const shape& s : {shape{1, 1}, shape{3, 3}, shape{9, 4, 4}, shape{2, 3, 6, 6}}) {
        for (int outputs = 0; outputs < 5; ++outputs) {
            BOOST_TEST_INFO_SCOPE("shape " << s << ", outputs " << outputs);
            const auto f = [&]<class U>(const lazies<U>& x) -> lazies<U> {
                const lazy<U> a = x[0] + conj_transpose(x[0]);
                const auto [w, v] = eigh(a, outputs == 0 ? ream::on_tie::mask : ream::on_tie::fail);
                if (outputs < 2) return {w, v};
                if (outputs == 2) return {v};
                return {outputs == 3 ? lazy<U>(w) : lazy<U>(eigvalsh(a))};
            };
            CHECK_BOTH_PRECISIONS(T, f, {random<T>(s, 4)});
        }
    }
}

BOOST_AUTO_TEST_CASE(a_tied_pair_that_the_loss_does_not_use_contributes_zero) {
    const auto a = place(doubles(shape{3, 3}, {2, 0, 0, 0, 2, 0, 0, 0, 5}));
    const loss f = [](const lazy<double>& x) -> lazy<double> {
        const lazy<double> along = matmul(place(doubles(shape{1, 3}, {1, 2, 3})), block(eigh(x).vectors, 0, 2, 3, 1));
        return along * along;
    };
    CHECK_CLOSE(f(a), 1e-15, doubles(shape{1, 1}, {9}));
    CHECK_CLOSE(gradient(f, a), 1e-15, doubles(shape{3, 3}, {0, 0, 1, 0, 0, 2, 1, 2, 0}));
}

BOOST_AUTO_TEST_CASE(nearly_equal_eigenvalues_of_a_3x3_are_accurate) {
    const doubles a(shape{3, 3}, {17 + 0x1p-30, 2, 2, 2, 20, 4, 2, 4, 20});
    const double want[] = {16, 16.000000000827843, 25.00000000010348};
    for (const int64_t batch : {1, 17}) {
        const auto got = fetch(eigvalsh(broadcast_to(place(a), shape{batch, 3, 3})));
        for (int64_t k = 0; k < got.size(); ++k) BOOST_CHECK_SMALL(got.data()[k] - want[k % 3], 1e-13);
    }
}

BOOST_AUTO_TEST_CASE(a_tied_vector_that_the_loss_uses_fails_its_matrix_alone) {
    // The second matrix has eigenvalues 16, 16 and 25.
    const auto a = place(doubles(shape{2, 3, 3}, {1, 0, 0, 0, 2, 0, 0, 0, 5, 17, 2, 2, 2, 20, 4, 2, 4, 20}));
    const auto g = gradient(weighted_squares(doubles(shape{3, 3}, {1, 0, 0, 2, 0, 0, 3, 0, 0})), a);
    CHECK_THROWS(ream::linalg_error, "1 of 2 matrices failed; the first is [1], which has equal eigenvalues", fetch(g));
    const ream::errstate quiet(ream::on_failure::nan);
    doubles want(shape{2, 3, 3});
    for (int64_t k = 9; k < 18; ++k) want.data()[k] = test::nan;
    CHECK_CLOSE(g, 1e-15, want);
}

BOOST_AUTO_TEST_CASE(the_mask_is_exact_for_a_loss_on_a_tied_subspace) {
    // The projectors on the tied pair and on the third vector add up to the identity, so their gradients are opposite.
    const auto a = place(doubles(shape{3, 3}, {17, 2, 2, 2, 20, 4, 2, 4, 20}));
    const loss pair = weighted_squares(doubles(shape{3, 3}, {1, 1, 0, 2, 2, 0, 7, 7, 0}), ream::on_tie::mask);
    const loss third = weighted_squares(doubles(shape{3, 3}, {0, 0, -1, 0, 0, -2, 0, 0, -7}));
    CHECK_CLOSE(gradient(pair, a), 1e-14, fetch(gradient(third, a)));
    const loss slope = [&](const lazy<double>& x) -> lazy<double> { return block(gradient(pair, x), 0, 0, 1, 1); };
    CHECK_THROWS(ream::linalg_error, "has equal eigenvalues", fetch(gradient(slope, a)));
}

BOOST_AUTO_TEST_CASE(eigenvalues_have_a_gradient_at_ties) {
    const doubles a(shape{3, 3}, {17, 2, 2, 2, 20, 4, 2, 4, 20});
    const loss half_squared_norm = [](const lazy<double>& x) -> lazy<double> {
        const lazy<double> w = eigvalsh(x);
        return 0.5 * sum(w * w);
    };
    CHECK_CLOSE(gradient(half_squared_norm, place(a)), 1e-14, a);
}

BOOST_AUTO_TEST_CASE(a_failed_matrix_is_reported_by_a_gradient_unless_quiet_and_dropped) {
    const auto a = place(doubles(shape{2, 2, 2}, {test::nan, 0, 0, 1, 1, 0, 0, 3}));
    const loss values = [](const lazy<double>& x) -> lazy<double> { return sum(index(eigvalsh(x), 0, 1)); };
    const loss vectors = [](const lazy<double>& x) -> lazy<double> {
        return block(index(eigh(x).vectors, 0, 1), 0, 1, 1, 1);
    };
    CHECK_THROWS(ream::linalg_error, "ream::eigvalsh: 1 of 2", fetch(gradient(values, a)));
    const ream::errstate quiet(ream::on_failure::nan);
    CHECK_CLOSE(gradient(values, a), 0, doubles(shape{2, 2, 2}, {0, 0, 0, 0, 1, 0, 0, 1}));
    CHECK_CLOSE(gradient(vectors, a), 0, doubles(shape{2, 2, 2}, {0, 0, 0, 0, 0, 0.25, 0.25, 0}));
}

BOOST_AUTO_TEST_CASE(a_gap_that_overflows_still_gives_the_gradient) {
    const auto a = place(doubles(shape{2, 2}, {-0x1p1023, 0, 0, 0x1p1023}));
    const loss f = [](const lazy<double>& x) -> lazy<double> { return 0x1p1000 * block(eigh(x).vectors, 0, 1, 1, 1); };
    CHECK_CLOSE(gradient(f, a), 1e-15, doubles(shape{2, 2}, {0, 0x1p-25, 0x1p-25, 0}));
}

BOOST_AUTO_TEST_CASE(an_empty_matrix_has_an_empty_gradient) {
    const loss f = [](const lazy<double>& x) -> lazy<double> { return sum(eigh(x).vectors) + sum(eigvalsh(x)); };
    for (const shape& s : {shape{2, 0, 0}, shape{0, 3, 3}}) CHECK_CLOSE(gradient(f, place(doubles(s))), 0, doubles(s));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace eigh_test
