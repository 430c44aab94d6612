#include "../kernels/svd.hpp"
#include "../support/test.hpp"

#include <cmath>
#include <cstring>

#ifdef REAM_TEST_STAND_IN
#include "../standin/control.hpp"
#endif

namespace svd_test {

using namespace test;
using ream::shape;
using std::int64_t;

BOOST_AUTO_TEST_SUITE(svd_family)

namespace {

template <class T>
using real_t = ream::detail::real_t<T>;
using doubles = ream::array<double>;

template <class T>
struct host_svd {
    ream::array<T> u;
    ream::array<real_t<T>> s;
    ream::array<T> vh;
};

template <class T>
host_svd<T> decompose(const ream::array<T>& a, ream::factor_mode mode = ream::reduced) {
    const auto [u, s, vh] = ream::eval(svd(place(a), mode));
    return {fetch(u), fetch(s), fetch(vh)};
}

/// Whether the first entry of row i within 0.1% of the largest is real and positive.
bool is_anchored(const dense& vh, int64_t i) {
    long double peak = 0;
    for (int64_t j = 0; j < vh.cols; ++j) peak = std::max(peak, std::norm(vh(i, j)));
    int64_t j = 0;
    while (j + 1 < vh.cols && std::norm(vh(i, j)) < 0.999L * 0.999L * peak) ++j;
    return vh(i, j).real() > 0 && vh(i, j).imag() == 0;
}

/// Judges svd and svdvals as LAPACK's tests do.
template <class T>
void check_svd(const ream::array<T>& a, ream::factor_mode mode) {
    const int64_t m = a.shape()[-2], n = a.shape()[-1], k = std::min(m, n), batch = a.shape()[0];
    const auto f = decompose(a, mode);
    const auto values = fetch(svdvals(place(a)));
    BOOST_REQUIRE_EQUAL(f.u.shape(), (shape{batch, m, mode == ream::complete ? m : k}));
    BOOST_REQUIRE_EQUAL(f.s.shape(), (shape{batch, k, 1}));
    BOOST_REQUIRE_EQUAL(f.vh.shape(), (shape{batch, mode == ream::complete ? n : k, n}));
    for (int64_t item = 0; item < batch; ++item) {
        BOOST_TEST_INFO_SCOPE("item " << item << " of " << a.shape());
        const dense input = matrix_at(a, item), u = matrix_at(f.u, item), vh = matrix_at(f.vh, item);
        const dense s = matrix_at(f.s, item);
        dense us(m, vh.rows);
        bool descends = true, anchored = true;
        for (int64_t j = 0; j < k; ++j) {
            for (int64_t i = 0; i < m; ++i) us(i, j) = u(i, j) * s(j, 0).real();
            descends = descends && s(j, 0).real() >= (j + 1 < k ? s(j + 1, 0).real() : 0);
        }
        for (int64_t i = 0; i < vh.rows; ++i) anchored = anchored && is_anchored(vh, i);
        BOOST_CHECK(descends);
        BOOST_CHECK(anchored);
        BOOST_CHECK_LT(scaled_error<T>(us * vh - input, norm1(input)), 30);
        BOOST_CHECK_LT(scaled_error<T>(adjoint(u) * u - identity(u.cols), 1), 30);
        BOOST_CHECK_LT(scaled_error<T>(vh * adjoint(vh) - identity(vh.rows), 1), 30);
        BOOST_CHECK_LT(scaled_error<T>(diagonal_of(matrix_at(values, item) - s), norm1(input)), 30);
    }
}

lazy<double> gradient(const std::function<lazy<double>(const lazy<double>&)>& loss, const doubles& a) {
    return ream::grad(loss, place(a));
}

template <class T>
lazies<T> all_factors(const lazy<T>& a, ream::factor_mode mode) {
    const auto [u, s, vh] = svd(a, mode);
    return {u, s, vh};
}

}  // namespace

BOOST_AUTO_TEST_CASE_TEMPLATE(svd_reconstructs_its_input_from_orthonormal_vectors, T, all_types) {
    int64_t turn = 0;
    for (const auto& [n, batch, kind] : trials()) {
        // Small sizes take every form, and the others one each. The period of 5 meets every spectrum.
        const int64_t other = n / 2 + n % 3;
        const shape forms[] = {{batch, n, n}, {batch, n, other}, {batch, other, n}};
        for (int64_t form = 0; form < 3; ++form) {
            if (n > 12 && form != turn % 5 % 3) continue;
            check_svd(matrices<T>(forms[form], kind, symmetry::general, 1),
                      (turn / 2 + form) % 2 == 0 ? ream::reduced : ream::complete);
        }
        ++turn;
    }
    check_svd(random<T>({40, 65, 7}, 2), ream::reduced);
    check_svd(random<T>({1, 3, 400}, 2), ream::reduced);
    check_svd(random<T>({9, 5, 36}, 2), ream::complete);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(singular_vectors_stay_orthonormal_whatever_the_rank_and_grading, T, all_types) {
    using R = real_t<T>;
    for (const auto& [m, n] : {std::pair{3, 3}, std::pair{7, 4}, std::pair{4, 7}, std::pair{14, 14}}) {
        auto a = random<T>({9, m, n}, 3);
        const auto falling = [](int i, int count) { return std::pow(std::numeric_limits<R>::min(), R(i) / R(count)); };
        for (int i = 0; i < m; ++i) {
            for (int j = 0; j < n; ++j) {
                a(0, i, j) = 0;
                a(1, i, j) = 1;
                a(2, i, j) *= falling(i, m);
                a(3, i, j) *= falling(n - j - 1, n);
                a(4, i, j) *= R(i < 2 ? 1 : 0);
                a(5, i, j) *= R(j % 2);
                a(6, i, j) = R(j == i + 1 ? 1 : 0);
                a(7, i, j) *= falling(i + j, m + n);
                a(8, i, j) *= std::numeric_limits<R>::max() / 32;
            }
        }
        check_svd(a, ream::reduced);
        check_svd(a, ream::complete);
    }
}

BOOST_AUTO_TEST_CASE(signs_follow_the_convention_where_entries_are_equal) {
    const double r = std::sqrt(0.5);
    const auto [u, s, vh] = svd(place(doubles({2, 2}, {-2, -1, -1, -2})));
    CHECK_CLOSE(u, 1e-15, doubles({2, 2}, {-r, -r, -r, r}));
    CHECK_CLOSE(s, 1e-15, doubles({2, 1}, {3, 1}));
    CHECK_CLOSE(vh, 1e-15, doubles({2, 2}, {r, r, r, -r}));
}

BOOST_AUTO_TEST_CASE(an_entry_decides_the_sign_only_within_a_thousandth_of_the_largest) {
    for (const double ratio : {0.999 + 1e-7, 0.999 - 1e-7}) {
        const double factor = (ratio > 0.999 ? 1 : -1) / std::hypot(ratio, 1.0);
        CHECK_CLOSE(svd(place(doubles({1, 2}, {ratio, -1}))).vh, 1e-14, doubles({1, 2}, {ratio * factor, -factor}));
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(neighbours_never_change_a_bit_of_an_svd, T, all_types) {
    // Each method has its size, and the second matrix is one that only Jacobi's takes.
    for (const int n : {4, 9}) {
        const int size = (n + 1) * n;
        auto a = random<T>({16, n + 1, n}, 4);
        for (int i = 0; i < size; ++i) a.data()[size + i] = i % (n + 1) == 0 ? T(real_t<T>(-1 - i * i)) : -T(0);
        const auto before = decompose(a, ream::complete);
        for (int i = 2 * size; i < 16 * size; ++i) a.data()[i] = real_t<T>(i == 2 * size + 5 ? test::nan : i % 3);
        const ream::errstate quiet(ream::on_failure::nan);
        const auto after = decompose(a, ream::complete);
        const auto same = [](const auto& x, const auto& y) {
            return std::memcmp(x.data(), y.data(), static_cast<std::size_t>(x.size()) / 8 * sizeof *x.data()) == 0;
        };
        BOOST_CHECK(same(before.u, after.u) && same(before.s, after.s) && same(before.vh, after.vh));
    }
}

#ifndef REAM_TEST_DEVICE
BOOST_AUTO_TEST_CASE(a_graded_matrix_in_a_batch_keeps_the_digits_of_its_small_values) {
    // Orthonormal columns, scaled: the scales are the singular values.
    auto a = decompose(random<double>({8, 12, 12}, 5)).u;
    for (int i = 0; i < 12; ++i) {
        for (int j = 0; j < 12; ++j) a(3, i, j) *= std::pow(0.01, 11 - j);
    }
    const auto s = fetch(svdvals(place(a)));
    for (int j = 0; j < 12; ++j) BOOST_CHECK_CLOSE_FRACTION(s(3, j, 0), std::pow(0.01, j), 1e-13);
}
#endif

BOOST_AUTO_TEST_CASE(svd_reports_matrices_that_are_not_finite) {
    const auto a = place(doubles(
        {3, 3, 3}, {0, 3, 0, 2, 0, 0, 0, 0, -7, inf, 2, 3, 4, 5, 6, 7, 8, 10, 1, 0, 0, 0, test::nan, 0, 0, 0, 2}));
    CHECK_THROWS(ream::linalg_error, "svd: 2 of 3 matrices failed; the first is [1]", ream::eval(svd(a)));
    CHECK_THROWS(ream::linalg_error, "pinv: 2 of 3", fetch(pinv(a)));
    CHECK_THROWS(ream::linalg_error, "cond: 2 of 3", fetch(cond(a)));
    CHECK_THROWS(ream::linalg_error, "matrix_rank: 2 of 3", fetch(matrix_rank(a)));
    const auto total = [](const lazy<double>& x) -> lazy<double> { return sum(svdvals(x)); };
    CHECK_THROWS(ream::linalg_error, "svdvals: 2 of 3", fetch(gradient(total, fetch(a))));
    CHECK_CLOSE(status(svd(a)), 0, ream::array<std::int32_t>({3, 1, 1}, {0, -1, -1}));
    CHECK_CLOSE(norm(a, ream::two_norm), 0, doubles({3, 1, 1}, {7, inf, test::nan}));
    CHECK_CLOSE(norm(a, ream::one_norm), 0, doubles({3, 1, 1}, {7, inf, test::nan}));
    const ream::errstate quiet(ream::on_failure::nan);
    CHECK_CLOSE(svd(a).s, library_rounding,
                doubles({3, 3, 1}, {7, 3, 2, test::nan, test::nan, test::nan, test::nan, test::nan, test::nan}));
    CHECK_CLOSE(block(svd(a).u, 2, 0, 1, 1), 0, doubles({3, 1, 1}, {-1, test::nan, test::nan}));
    CHECK_CLOSE(block(pinv(a), 0, 1, 1, 1), 0, doubles({3, 1, 1}, {0.5, test::nan, test::nan}));
    CHECK_CLOSE(matrix_rank(a), 0, ream::array<int64_t>({3, 1, 1}, {3, -1, -1}));
    auto large = random<double>({2, 40, 40}, 5);
    large(1, 39, 39) = inf;
    CHECK_CLOSE(status(svd(place(large))), 0, ream::array<std::int32_t>({2, 1, 1}, {0, -1}));
    CHECK_CLOSE(entry(index(svd(place(large)).vh, 0, 1), 3, 4), 0, doubles({1, 1}, {test::nan}));
}

BOOST_AUTO_TEST_CASE(svd_of_nothing_has_the_usual_shapes) {
    check_svd(doubles(shape{0, 3, 2}), ream::reduced);
    check_svd(doubles(shape{0, 3, 2}), ream::complete);
    const auto flat = place(doubles(shape{2, 0}));
    CHECK_CLOSE(svd(flat, ream::complete).u, 0, doubles({2, 2}, {1, 0, 0, 1}));
    CHECK_CLOSE(pinv(flat), 0, doubles(shape{0, 2}));
    CHECK_CLOSE(matrix_rank(flat), 0, ream::array<int64_t>(shape{1, 1}));
    CHECK_CLOSE(norm(flat, ream::two_norm), 0, doubles(shape{1, 1}));
    CHECK_CLOSE(norm(flat, ream::infinity_norm), 0, doubles(shape{1, 1}));
    CHECK_THROWS(ream::shape_error, "cond: a must have a row and a column", cond(flat));
    CHECK_THROWS(ream::shape_error, "svd: a must be a matrix", svd(place(doubles(shape{3}))));
    CHECK_THROWS(ream::shape_error, "pinv: rcond must", pinv(flat, -1));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(svd_derivatives_match_finite_differences, T, double_types) {
    for (const shape& s : {shape{1, 1}, shape{3, 4}, shape{3, 2}, shape{4, 4}, shape{5, 3, 3}, shape{2, 2, 6, 3}}) {
        BOOST_TEST_INFO_SCOPE(s);
        const auto a = random<T>(s, 6);
        CHECK_BOTH_PRECISIONS(T, []<class U>(const lazies<U>& x) { return all_factors(x[0], ream::reduced); }, {a});
        for (const std::size_t output : {0U, 1U, 2U}) {
            CHECK_BOTH_PRECISIONS(
                T, [&]<class U>(const lazies<U>& x) { return lazies<U>{all_factors(x[0], ream::reduced)[output]}; },
                {a});
        }
        CHECK_BOTH_PRECISIONS(T, []<class U>(const lazies<U>& x) { return lazies<U>{svdvals(x[0])}; }, {a});
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(complete_svd_has_derivatives_for_one_extra_vector_or_a_span, T, double_types) {
    for (const shape& s : {shape{3, 4}, shape{5, 3, 2}}) {
        CHECK_BOTH_PRECISIONS(T, []<class U>(const lazies<U>& x) { return all_factors(x[0], ream::complete); },
                              {random<T>(s, 7)});
    }
    const auto null_projector = []<class U>(const lazies<U>& x) {
        const lazy<U> basis = block(svd(x[0], ream::complete).vh, 2, 0, 3, 5);
        return lazies<U>{matmul(conj_transpose(basis), basis)};
    };
    CHECK_BOTH_PRECISIONS(T, null_projector, {random<T>({2, 5}, 8)});
}

BOOST_AUTO_TEST_CASE(vectors_without_a_derivative_fail_only_if_the_loss_uses_them) {
    const doubles tied({3, 3}, {2, 0, 0, 0, 2, 0, 0, 0, 5}), singular({3, 2}, {2, 0, 0, 0, 0, 0});
    const auto of_u = [](int i, int j) { return [=](const auto& a) { return entry(svd(a, ream::complete).u, i, j); }; };
    const auto of_vh = [](int i, int j) { return [=](const auto& a) { return entry(svd(a).vh, i, j); }; };
    CHECK_CLOSE(gradient(of_u(0, 0), tied), 1e-15, doubles({3, 3}, {0, 0, 5.0 / 21, 0, 0, 0, 2.0 / 21, 0, 0}));
    CHECK_THROWS(ream::linalg_error, "equal singular values", fetch(gradient(of_u(0, 1), tied)));
    CHECK_THROWS(ream::linalg_error, "equal singular values", fetch(gradient(of_vh(2, 0), tied)));
    CHECK_CLOSE(gradient(of_u(2, 0), singular), 1e-15, doubles({3, 2}, {0, 0, 0, 0, 0.5, 0}));
    CHECK_CLOSE(gradient(of_vh(1, 0), singular), 1e-15, doubles({3, 2}, {0, -0.5, 0, 0, 0, 0}));
    CHECK_THROWS(ream::linalg_error, "zero singular value", fetch(gradient(of_u(0, 1), singular)));
    CHECK_THROWS(ream::linalg_error, "zero singular value", fetch(gradient(of_u(0, 2), singular)));
    CHECK_THROWS(ream::linalg_error, "zero singular value",
                 fetch(gradient(of_vh(1, 0), fetch(transpose(place(singular))))));
    CHECK_THROWS(ream::linalg_error, "only the span", fetch(gradient(of_u(0, 3), random<double>({4, 2}, 9))));
    // The null space of (I 0) turns smoothly, though the other two vectors are tied.
    const auto null_vector = [](const lazy<double>& a) { return entry(svd(a, ream::complete).vh, 2, 0); };
    CHECK_CLOSE(gradient(null_vector, doubles({2, 3}, {1, 0, 0, 0, 1, 0})), 1e-15,
                doubles({2, 3}, {0, 0, -1, 0, 0, 0}));
}

BOOST_AUTO_TEST_CASE(masking_ties_gives_the_gradient_of_the_polar_factor) {
    const auto loss = [](const lazy<double>& a) {
        const auto [u, s, vh] = svd(a, ream::on_tie::mask);
        return entry(matmul(u, vh), 0, 1);
    };
    CHECK_CLOSE(gradient(loss, doubles({2, 2}, {3, -4, 4, 3})), 1e-15, doubles({2, 2}, {0.048, 0.036, -0.036, 0.048}));
}

BOOST_AUTO_TEST_CASE(gradients_survive_entries_whose_squares_do_not) {
    const auto a = random<double>({4, 3}, 19);
    for (const double scale : {0x1p900, 0x1p-900}) {
        const auto loss = [](const lazy<double>& x, double factor) -> lazy<double> {
            const lazy<double> y = x * factor;
            const auto [u, s, vh] = svd(y);
            lazy<double> total = entry(pinv(y), 1, 2) * factor;
            for (const auto& part : lazies<double>{entry(u, 1, 1), entry(vh, 2, 0), cond(y)}) total = total + part;
            return total;
        };
        CHECK_CLOSE(gradient([&](const auto& x) { return loss(x, scale); }, a), 1e-13,
                    fetch(gradient([&](const auto& x) { return loss(x, 1); }, a)));
    }
}

BOOST_AUTO_TEST_CASE(a_dropped_matrix_has_a_zero_gradient_even_if_it_failed) {
    const doubles a({4, 2, 2}, {3, 0, 0, 1, 1, 0, 0, 1, 0, 0, 0, 0, test::nan, 1, 2, 3});
    const auto loss = [](const lazy<double>& x) {
        const auto [u, s, vh] = svd(x);
        lazy<double> total = u;
        for (const lazy<double>& part : lazies<double>{s, vh, svdvals(x), pinv(x), cond(x)}) total = total + part;
        return entry(index(total, 0, 0), 0, 0);
    };
    const ream::errstate quiet(ream::on_failure::nan);
    doubles want(a.shape());
    want(0, 0, 0) = 3 - 1.0 / 9;
    want(0, 1, 1) = -3;
    CHECK_CLOSE(gradient(loss, a), 1e-15, want);
}

BOOST_AUTO_TEST_CASE(svdvals_computes_no_vectors_without_a_gradient) {
    const lazy<double> a = place(random<double>({20, 3, 3}, 1));
    std::string schedule = ream::explain(svdvals(a));
    const auto position = schedule.find("svdvals");
    BOOST_REQUIRE(position != std::string::npos);
    BOOST_CHECK_EQUAL(schedule.erase(position, 7).find(" svd"), std::string::npos);
    BOOST_CHECK_NE(ream::explain(svd(a).s).find(" svd"), std::string::npos);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(pinv_meets_the_penrose_conditions, T, all_types) {
    for (const spectrum kind : all_spectra) {
        for (const shape& s : {shape{9, 4, 4}, shape{9, 7, 3}, shape{9, 3, 7}, shape{1, 20, 40}}) {
            const auto a = matrices<T>(s, kind, symmetry::general, 10);
            const auto y = fetch(pinv(place(a)));
            for (int64_t item = 0; item < s[0]; ++item) {
                const dense x = matrix_at(a, item), p = matrix_at(y, item), xp = x * p, px = p * x;
                const long double condition = norm1(x) * norm1(p);
                BOOST_CHECK_LT(condition, 100 / std::sqrt(epsilon<T>));
                BOOST_CHECK_LT(scaled_error<T>(xp * x - x, condition * norm1(x)), 30);
                BOOST_CHECK_LT(scaled_error<T>(px * p - p, condition * norm1(p)), 30);
                BOOST_CHECK_LT(scaled_error<T>(xp - adjoint(xp), condition), 30);
                BOOST_CHECK_LT(scaled_error<T>(px - adjoint(px), condition), 30);
            }
        }
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(pinv_derivatives_match_finite_differences_at_ties_and_low_rank, T, double_types) {
    const auto of_matrix = []<class U>(const lazies<U>& x) { return lazies<U>{pinv(x[0])}; };
    for (const shape& s : {shape{3, 4}, shape{3, 2}, shape{5, 4, 4}}) {
        CHECK_BOTH_PRECISIONS(T, of_matrix, {matrices<T>(s, spectrum::clustered, symmetry::general, 11)});
    }
    const auto of_product = []<class U>(const lazies<U>& x) {
        return lazies<U>{pinv(matmul(x[0], x[1]), std::is_same_v<U, T> ? 1e-10 : 1e-5)};
    };
    CHECK_BOTH_PRECISIONS(T, of_product, {random<T>({5, 2}, 12), random<T>({2, 4}, 13)});
}

BOOST_AUTO_TEST_CASE(rcond_is_relative_to_each_matrix) {
    const doubles host({2, 2, 2}, {4, 0, 0, 0.25, 0x1p-600, 0, 0, 0x1p-601});
    const auto a = place(host);
    CHECK_CLOSE(pinv(a, 0.1), 0, doubles({2, 2, 2}, {0.25, 0, 0, 0, 0x1p600, 0, 0, 0x1p601}));
    CHECK_CLOSE(matrix_rank(a, 0.1), 0, ream::array<int64_t>({2, 1, 1}, {1, 2}));
    const auto loss = [](const lazy<double>& x) { return entry(pinv(x, 0.1), 0, 0); };
    CHECK_CLOSE(gradient(loss, doubles(slice(host, 0, 0, 1))), 0, doubles({1, 2, 2}, {-0.0625, 0, 0, 0}));
    const auto deficient = matrices<double>({2, 9, 5}, spectrum::rank_deficient, symmetry::general, 14);
    CHECK_CLOSE(matrix_rank(place(deficient)), 0, ream::array<int64_t>({2, 1, 1}, {3, 3}));
}

BOOST_AUTO_TEST_CASE(ratios_survive_singular_values_that_overflow) {
    const double big = 0x1.8p1023;
    const auto a = place(doubles({2, 2}, {big, big, -big / 1024, big / 1024}));
    CHECK_CLOSE(cond(a), 1e-13, doubles({1, 1}, {1024}));
    CHECK_CLOSE(matrix_rank(a), 0, ream::array<int64_t>({1, 1}, {2}));
    CHECK_CLOSE(lazy<double>(pinv(a)) * big, 1e-13, doubles({2, 2}, {0.5, -512, 0.5, 512}));
}

BOOST_AUTO_TEST_CASE(norms_and_cond_match_closed_forms) {
    // The singular values of the first are √45 and √5.
    const auto a = place(doubles({2, 2, 2}, {3, 0, -4, 5, 0, 0, 0, 0}));
    CHECK_CLOSE(norm(a, ream::one_norm), 0, doubles({2, 1, 1}, {7, 0}));
    CHECK_CLOSE(norm(a, ream::infinity_norm), 0, doubles({2, 1, 1}, {9, 0}));
    CHECK_CLOSE(norm(a, ream::two_norm), 1e-15, doubles({2, 1, 1}, {std::sqrt(45), 0}));
    CHECK_CLOSE(norm(a, ream::nuclear_norm), 1e-15, doubles({2, 1, 1}, {std::sqrt(80), 0}));
    CHECK_CLOSE(norm(a, ream::frobenius_norm), 1e-15, doubles({2, 1, 1}, {std::sqrt(50), 0}));
    CHECK_CLOSE(cond(a), 1e-15, doubles({2, 1, 1}, {3, inf}));
}

BOOST_AUTO_TEST_CASE(norms_and_cond_have_derivatives_and_kinks_never_fail) {
    const auto all = []<class U>(const lazies<U>& x) {
        return lazies<U>{norm(x[0], ream::one_norm), norm(x[0], ream::two_norm), norm(x[0], ream::infinity_norm),
                         norm(x[0], ream::nuclear_norm), cond(x[0])};
    };
    CHECK_BOTH_PRECISIONS(double, all, {random<double>({3, 3, 4}, 15)});
    const doubles kinks({2, 2, 2}, {1, 0, 0, 1, 0, 0, 0, 0});
    const auto of = [&](std::size_t i) {
        return gradient([&](const auto& a) { return all(lazies<double>{a})[i]; }, kinks);
    };
    CHECK_CLOSE(of(1), 1e-15, doubles({2, 2, 2}, {0.5, 0, 0, 0.5, 0, 0, 0, 0}));
    CHECK_CLOSE(of(3), 1e-15, kinks);
    CHECK_THROWS(ream::linalg_error, "cond: 1 of 2 matrices failed; the first is [1]", fetch(of(4)));
}

#if defined(REAM_HAS_LAPACK) && !defined(REAM_TEST_DEVICE)
BOOST_AUTO_TEST_CASE_TEMPLATE(gesvd_takes_over_where_gesdd_does_not_converge, T, double_types) {
    namespace lapack = ream::detail::host::lapack;
    auto a = random<T>({20, 14}, 16);
    const auto want = decompose(a);
    host_svd<T> got{ream::array<T>(want.u.shape()), doubles(want.s.shape()), ream::array<T>(want.vh.shape())};
    const auto operand = []<class U>(ream::array<U>& x) {
        const int64_t cols = x.shape()[1], bytes = sizeof(U);
        return ream::detail::lanes::matrix<ream::detail::lanes::lane<U, 1>>{reinterpret_cast<char*>(x.data()),
                                                                            x.shape()[0], cols, cols * bytes, bytes};
    };
    const auto gives_up = [](const lapack::svd_call<T>& call) { return call.divide_and_conquer() + 1; };
    BOOST_CHECK_EQUAL(
        lapack::singular_value_decomposition<T>(operand(a), operand(got.u), operand(got.s), operand(got.vh), gives_up),
        0);
    BOOST_CHECK_EQUAL(
        mismatch(got.u, want.u, 1e-12) + mismatch(got.s, want.s, 1e-12) + mismatch(got.vh, want.vh, 1e-12), "");
}
#endif

#ifdef REAM_TEST_STAND_IN
BOOST_AUTO_TEST_CASE(a_large_batch_of_small_svds_is_never_a_host_loop) {
    for (const shape& s : {shape{16385, 3, 2}, shape{200, 65, 7}, shape{200, 7, 65}, shape{40, 34, 34}}) {
        const auto a = place(random<double>(s, 17));
        const int64_t before = standin::counters().library_calls;
        (void)ream::eval(svd(a), svdvals(a));
        BOOST_CHECK_LE(standin::counters().library_calls - before, 4);
    }
}

BOOST_AUTO_TEST_CASE(a_small_svd_that_cusolver_gives_up_is_redone_and_a_large_one_fails) {
    const auto small = random<double>({3, 4, 5}, 18);
    standin::fail_to_converge(1);
    check_svd(small, ream::complete);
    const auto want = fetch(svdvals(place(small)));
    standin::fail_to_converge(2);
    CHECK_CLOSE(svdvals(place(small)), 1e-14, want);
    standin::fail_to_converge();
    CHECK_THROWS(ream::linalg_error, "did not converge", fetch(svdvals(place(random<double>({40, 40}, 18)))));
}
#endif

BOOST_AUTO_TEST_SUITE_END()

}  // namespace svd_test
