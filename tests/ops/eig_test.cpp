#include "../kernels/eig.hpp"
#include "../support/test.hpp"

#include <numbers>

#ifdef REAM_TEST_STAND_IN
#include "../standin/control.hpp"
#endif

namespace eig_test {

using namespace test;
using ream::shape;
using std::int64_t;

namespace {

using real_array = ream::array<double>;
using complex_array = ream::array<cdouble>;
constexpr cdouble unit(0, 1);

/// Whether the values ascend, and each vector has unit norm and the documented phase.
bool follows_conventions(const dense& values, const dense& v, double eps) {
    bool good = true;
    for (int64_t j = 0; j < v.cols; ++j) {
        const auto key = [&](int64_t k) { return std::pair(values(k, 0).real(), values(k, 0).imag()); };
        long double squares = 0, peak = 0;
        for (int64_t i = 0; i < v.rows; ++i) {
            squares += std::norm(v(i, j));
            peak = std::max(peak, std::abs(v(i, j)));
        }
        bool anchored = false;
        for (int64_t i = 0; i < v.rows && !anchored; ++i) {
            anchored = v(i, j).imag() == 0 && v(i, j).real() >= (0.999 - 4 * eps) * peak;
            if (std::abs(v(i, j)) > (0.999 + 4 * eps) * peak) break;
        }
        good = good && anchored && std::abs(squares - 1) < 4 * eps * static_cast<double>(v.rows);
        good = good && (j == 0 || key(j - 1) <= key(j));
    }
    return good;
}

template <class T>
void check_eigenpairs(const ream::array<T>& a) {
    const auto pairs = eval(eig(place(a)));
    const auto all_values = fetch(pairs.values), all_vectors = fetch(pairs.vectors);
    for (int64_t i = 0; i < a.shape()[0]; ++i) {
        BOOST_TEST_INFO_SCOPE("item " << i << " of " << a.shape());
        const dense input = matrix_at(a, i), values = matrix_at(all_values, i), v = matrix_at(all_vectors, i);
        dense stretched = v, trace_error(input.rows + 1, 1);
        for (int64_t j = 0; j < v.cols; ++j) {
            for (int64_t k = 0; k < v.rows; ++k) stretched(k, j) *= values(j, 0);
            trace_error(0, 0) += values(j, 0) - input(j, j);
        }
        BOOST_CHECK_LT(scaled_error<T>(input * v - stretched, norm1(input) * norm1(v)), 30);
        // A residual alone would not notice one pair returned twice.
        BOOST_CHECK_LT(scaled_error<T>(trace_error, norm1(input)), 30);
        BOOST_CHECK(follows_conventions(values, v, epsilon<T>));
    }
}

/// The loss Σ Re(wⱼ λⱼ²).
auto weighted_squares(const std::vector<cdouble>& weights) {
    return [w = place(complex_array(shape{weights.size(), 1}, weights))](const lazy<double>& a) -> lazy<double> {
        const lazy<cdouble> values = eig(a).values;
        return sum(real(lazy<cdouble>(values * values) * w));
    };
}

constexpr const char* no_derivative = "ream::eig: the matrix has repeated or defective eigenvalues";

}  // namespace

BOOST_AUTO_TEST_SUITE(eig_family)

BOOST_AUTO_TEST_CASE_TEMPLATE(eig_leaves_small_residuals, T, all_types) {
    for (const auto& [n, batch, kind] : trials()) {
        check_eigenpairs(matrices<T>({n > 20 ? std::min<int64_t>(batch, 4) : batch, n, n}, kind, symmetry::general, 1));
    }
    for (const int64_t n : {2, 3, 4, 7, 16}) {
        check_eigenpairs(random<T>({33, n, n}, 2));
        for (const spectrum kind : all_spectra) check_eigenpairs(matrices<T>({5, n, n}, kind, symmetry::hermitian, 3));
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(eig_converges_on_sparse_matrices_of_signs, T, all_types) {
    // Among them are permutations, nilpotent matrices and Jordan blocks, on which plain shifts stall.
    for (const int64_t n : {2, 3, 4, 5, 6}) {
        const auto noise = random<double>({500, n, n}, 4);
        ream::array<T> a(noise.shape());
        for (int64_t i = 0; i < a.size(); ++i)
            a.data()[i] = noise.data()[i] > 0.8 ? T(1) : noise.data()[i] < -1.2 ? T(-1) : T(0);
        check_eigenpairs(a);
    }
}

BOOST_AUTO_TEST_CASE(balancing_does_not_spoil_the_vectors_of_a_hessenberg_matrix) {
    // Frank's matrix.
    constexpr int64_t n = 100;
    real_array a(shape{1, n, n});
    for (int64_t i = 0; i < n; ++i) {
        for (int64_t j = std::max<int64_t>(i - 1, 0); j < n; ++j) a(0, i, j) = static_cast<double>(n - std::max(i, j));
    }
    check_eigenpairs(a);
}

BOOST_AUTO_TEST_CASE(a_cycle_has_the_roots_of_unity_and_fourier_vectors) {
    for (const int64_t n : {2, 3, 4, 9, 70}) {
        real_array cycle(shape{n, n});
        complex_array values(shape{n, 1}), vectors(shape{n, n});
        for (int64_t j = 0; j < n; ++j) {
            cycle(j, (j + 1) % n) = 1;
            const int64_t turns = (n - j) / 2 * ((n - j) % 2 == 0 ? 1 : -1);
            const double angle = 2 * std::numbers::pi * static_cast<double>(turns) / static_cast<double>(n);
            values(j, 0) = std::polar(1.0, angle);
            for (int64_t i = 0; i < n; ++i)
                vectors(i, j) = std::polar(1 / std::sqrt(n), angle * static_cast<double>(i));
        }
        const auto pairs = eval(eig(place(cycle)));
        CHECK_CLOSE(pairs.values, 1e-13, values);
        CHECK_CLOSE(pairs.vectors, 1e-13, vectors);
    }
}

BOOST_AUTO_TEST_CASE(a_real_matrix_has_exactly_real_or_conjugate_eigenpairs) {
    for (const int64_t n : {7, 70, 192}) {
        const auto pairs = eval(eig(place(random<double>({n, n}, 5))));
        const auto values = fetch(pairs.values), v = fetch(pairs.vectors);
        for (int64_t j = 0; j < n; ++j) {
            const int64_t twin = j + (values(j, 0).imag() < 0 ? 1 : 0) - (values(j, 0).imag() > 0 ? 1 : 0);
            BOOST_REQUIRE_EQUAL(values(twin, 0), std::conj(values(j, 0)));
            for (int64_t i = 0; i < n; ++i) BOOST_CHECK_EQUAL(v(i, twin), std::conj(v(i, j)));
        }
    }
}

BOOST_AUTO_TEST_CASE(eig_is_not_misled_by_scaling_or_by_a_hidden_triangle) {
    const auto scaled = place(real_array({3, 3}, {2, 1e100, 0, 1e-100, 2, 1e100, 0, 1e-100, 2}));
    const double root = std::numbers::sqrt2;
    CHECK_CLOSE(eig(scaled).values, 1e-14, complex_array({3, 1}, {2 - root, 2, 2 + root}));
    const auto jordan = place(real_array({3, 3}, {5, 1, 2, 0, 5, 1, 0, 0, 5}));
    CHECK_CLOSE(eig(transpose(jordan)).values, 0, complex_array({3, 1}, {5, 5, 5}));
    const auto flipped = slice(place(real_array({2, 2}, {4, 3, 3, -4})), 0, 1, -3, -1);
    CHECK_CLOSE(eig(flipped).values, 1e-15, complex_array({2, 1}, {3.0 - 4.0 * unit, 3.0 + 4.0 * unit}));
}

BOOST_AUTO_TEST_CASE(a_bad_matrix_fails_eig_alone) {
    for (const int64_t n : {3, 70}) {
        const auto good = random<double>({5, n, n}, 6);
        auto a = good;
        a(1, 0, 2) = test::nan;
        a(3, 1, 1) = inf;
        CHECK_THROWS(ream::linalg_error, "ream::eig: 2 of 5 matrices failed; the first is [1], which holds NaN",
                     eval(eig(place(a))));
        const ream::errstate quiet(ream::on_failure::nan);
        auto want = fetch(eig(place(good)).vectors);
        for (const int64_t k : {1, 3}) std::fill_n(&want(k, 0, 0), n * n, test::nan);
        CHECK_CLOSE(eig(place(a)).vectors, 0, want);
        CHECK_CLOSE(status(eig(place(a))), 0, ream::array<std::int32_t>({5, 1, 1}, {0, -1, 0, -1, 0}));
    }
    CHECK_THROWS(ream::linalg_error, "has a result that overflows",
                 eval(eig(place(real_array({2, 2}, {1e308, 1e308, 1e308, 1e308})))));
}

BOOST_AUTO_TEST_CASE(eig_checks_its_operand_and_takes_empty_ones) {
    CHECK_THROWS(ream::shape_error, "ream::eig: a must be square", eig(array<double>(shape{2, 3})));
    CHECK_CLOSE(eig(array<double>(shape{0, 3, 3})).values, 0, complex_array(shape{0, 3, 1}));
    CHECK_CLOSE(ream::grad(weighted_squares({}), array<double>(shape{5, 0, 0})), 0, real_array(shape{5, 0, 0}));
}

BOOST_AUTO_TEST_CASE(eig_derivatives_match_finite_differences) {
    const auto both = []<class U>(const lazies<U>& x) -> lazies<U> {
        const auto [values, vectors] = eig(x[0]);
        return {values, vectors};
    };
    const auto of_real_input = []<class U>(const lazies<U>& x) -> lazies<U> {
        const auto [values, vectors] = eig(real(x[0]));
        return {values, vectors};
    };
    const auto only_values = []<class U>(const lazies<U>& x) -> lazies<U> { return {eig(x[0]).values}; };
    const auto only_vectors = []<class U>(const lazies<U>& x) -> lazies<U> { return {eig(x[0]).vectors}; };
    for (const shape& s : {shape{1, 1}, shape{3, 3}, shape{9, 4, 4}, shape{2, 1, 7, 7}}) {
        BOOST_TEST_INFO_SCOPE("shape " << s);
        // Large entries keep the step of the differences small beside the gaps.
        auto a = random<cdouble>(s, 7);
        for (int64_t i = 0; i < a.size(); ++i) a.data()[i] *= 10;
        CHECK_BOTH_PRECISIONS(cdouble, both, {a});
        CHECK_BOTH_PRECISIONS(cdouble, of_real_input, {a});
        CHECK_BOTH_PRECISIONS(cdouble, only_values, {a});
        CHECK_BOTH_PRECISIONS(cdouble, only_vectors, {a});
    }
}

BOOST_AUTO_TEST_CASE(a_tie_that_the_loss_does_not_use_leaves_a_gradient) {
    const auto a = place(real_array({3, 3}, {2, 0, 0, 0, 2, 0, 0, 0, 5}));
    const auto weights = place(real_array({3, 1}, {1, 2, 3}));
    const auto along = [&](int64_t j) {
        return [&, j](const lazy<double>& x) {
            return sum(lazy<double>(real(block(eig(x).vectors, 0, j, 3, 1))) * weights);
        };
    };
    CHECK_CLOSE(ream::grad(along(2), a), 1e-15, real_array({3, 3}, {0, 0, 1.0 / 3, 0, 0, 2.0 / 3, 0, 0, 0}));
    CHECK_THROWS(ream::linalg_error, no_derivative, eval(ream::grad(along(0), a)));
}

BOOST_AUTO_TEST_CASE(tied_values_have_a_gradient_only_if_weighted_alike) {
    // The eigenvalues are 1, 1 and 13, and the gradient of Σ λ² = tr A² is 2 Aᵀ.
    const auto a = place(real_array({3, 3}, {2, 1, 3, 2, 3, 6, 3, 3, 10}));
    CHECK_CLOSE(ream::grad(weighted_squares({1, 1, 1}), a), 1e-13, real_array({3, 3}, {4, 4, 6, 2, 6, 6, 6, 12, 20}));
    CHECK_THROWS(ream::linalg_error, no_derivative, eval(ream::grad(weighted_squares({1, 2, 1}), a)));
}

BOOST_AUTO_TEST_CASE(a_defective_matrix_has_no_gradient_even_if_rounding_splits_its_values) {
    // A Jordan block, and the companion matrices of (x - 1)² (x - 3) and (x - 1)³.
    for (const auto& entries :
         {std::vector<double>{1, 1, 0, 0, 1, 0, 0, 0, 3}, std::vector<double>{5, -7, 3, 1, 0, 0, 0, 1, 0},
          std::vector<double>{3, -3, 1, 1, 0, 0, 0, 1, 0}}) {
        const auto a = place(real_array({3, 3}, entries));
        CHECK_THROWS(ream::linalg_error, no_derivative, eval(ream::grad(weighted_squares({1, 1, 1}), a)));
        CHECK_THROWS(ream::linalg_error, no_derivative, eval(ream::grad(weighted_squares({1, 0, 0}), a)));
        CHECK_CLOSE(ream::grad(weighted_squares({0, 0, 0}), a), 0, real_array(shape{3, 3}));
    }
}

BOOST_AUTO_TEST_CASE(bad_scaling_is_not_taken_for_a_defect) {
    const auto a = place(real_array({2, 2}, {1, 1e12, 1e-12, 2}));
    CHECK_CLOSE(ream::grad(weighted_squares({1, 1}), a), 1e-13, real_array({2, 2}, {2, 2e-12, 2e12, 4}));
}

BOOST_AUTO_TEST_CASE(a_failed_matrix_stays_out_of_the_gradients_of_its_neighbours) {
    const double x = test::nan;
    const auto a = place(real_array({4, 2, 2}, {1, 2, 3, 4, 1, 1, 0, 1, x, 0, 0, 1, 0, -1, 1, 0}));
    CHECK_THROWS(ream::linalg_error, "which holds NaN", eval(ream::grad(weighted_squares({1, 1}), a)));
    const ream::errstate quiet(ream::on_failure::nan);
    CHECK_CLOSE(ream::grad(weighted_squares({1, 1}), a), 1e-14,
                real_array({4, 2, 2}, {2, 6, 4, 8, x, x, x, x, x, x, x, x, 0, 2, -2, 0}));
    const auto first = [](const lazy<double>& y) { return index(weighted_squares({1, 1})(y), 0, 0); };
    CHECK_CLOSE(ream::grad(first, a), 1e-14, real_array({4, 2, 2}, {2, 6, 4, 8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}));
}

#ifdef REAM_TEST_STAND_IN
BOOST_AUTO_TEST_CASE(only_large_matrices_go_to_geev_which_may_not_converge) {
    standin::reset();
    (void)fetch(eig(place(random<double>({300, 3, 3}, 8))).values);
    BOOST_CHECK_EQUAL(standin::counters().library_calls, 0);
    standin::fail_to_converge();
    CHECK_THROWS(ream::linalg_error, "1 of 2 matrices failed; the first is [0], which did not converge",
                 eval(eig(place(random<double>({2, 40, 40}, 8)))));
    BOOST_CHECK_EQUAL(standin::counters().calls_to("Xgeev"), 2);
}
#endif

BOOST_AUTO_TEST_SUITE_END()

}  // namespace eig_test
