// What only the CUDA back end can get wrong: library layouts, cuts, reduction trees and sorted indices.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "models.hpp"

namespace values_test {

using namespace test;
using ream::shape;
using ream::to_device;
using ream::to_host;

namespace {

/// Batches of (2, 3, n, n) over one block of memory, in each layout that a lowering tells apart.
template <class T>
lazies<T> layouts(const array<T>& memory, std::int64_t n) {
    const T* const data = memory.data();
    const shape s{2, 3, n, n};
    const std::int64_t area = n * n;
    using borrowed = ream::cuda::view<const T>;
    // std::complex may start at any multiple of its part's size, where cuBLAS may not.
    const auto* odd = reinterpret_cast<const T*>(reinterpret_cast<const ream::detail::real_t<T>*>(data) + 1);
    return {borrowed(data, s),
            borrowed(data, s, {3 * area, area, 1, n}),
            borrowed(data, s, {area, 2 * area, n, 1}),
            borrowed(data, s, {0, area, n, 1}),
            borrowed(data, s, {6 * area, 2 * area, 2 * n, 1}),
            borrowed(data, s, {6 * area, 2 * area, 2 * n, 2}),
            borrowed(data + 6 * area, s, {-3 * area, -area, -n, 1}),
            borrowed(odd, s)};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(device_values)

BOOST_AUTO_TEST_CASE(a_gaussian_has_the_hosts_value_and_gradients) {
    for (const std::int64_t own : {1, 70}) {
        const auto x = random<double>({70, 3, 1}, 1), mu = random<double>({own, 3, 1}, 2);
        const auto sigma = covariances({own, 3, 3});
        const auto [value, d_mu, d_sigma] = eval(gaussian(x, mu, sigma));
        const auto got = eval(gaussian(to_device(x), to_device(mu), to_device(sigma)));
        CHECK_CLOSE(std::get<0>(got), 1e-13, ream::array<double>(value));
        CHECK_CLOSE(std::get<1>(got), 1e-12, d_mu);
        CHECK_CLOSE(std::get<2>(got), 1e-12, d_sigma);
    }
}

BOOST_AUTO_TEST_CASE(a_mixture_has_the_hosts_value_and_gradients) {
    const auto x = random<double>({150, 1, 5, 1}, 1), logits = random<double>({4, 1, 1}, 2);
    const auto mu = random<double>({4, 5, 1}, 3), sigma = covariances({4, 5, 5});
    const auto [value, d_logits, d_mu, d_sigma] = eval(mixture(x, logits, mu, sigma));
    const auto got = eval(mixture(to_device(x), to_device(logits), to_device(mu), to_device(sigma)));
    CHECK_CLOSE(std::get<0>(got), 1e-13, ream::array<double>(value));
    CHECK_CLOSE(std::get<1>(got), 1e-12, d_logits);
    CHECK_CLOSE(std::get<2>(got), 1e-12, d_mu);
    CHECK_CLOSE(std::get<3>(got), 1e-12, d_sigma);
}

BOOST_AUTO_TEST_CASE(a_formula_may_need_more_than_4_kb_of_kernel_arguments) {
    const auto f = [](const auto& x) {
        const auto a = x * x + x * x + x * x + x * x + x * x + x * x;
        return sum(where(a > x, a, a * x));
    };
    CHECK_CLOSE(grad(f, array<double>(shape{1, 2}, {1, 0.125})), 0, ream::array<double>(shape{1, 2}, {12, 0.28125}));
}

BOOST_AUTO_TEST_CASE(transfers_take_arrays_views_and_expressions) {
    const ream::array<double> a(shape{2, 3}, {1, 2, 3, 4, 5, 6}), turned(shape{3, 2}, {1, 4, 2, 5, 3, 6});
    BOOST_CHECK_EQUAL(mismatch(to_host(to_device(a)), a, 0), "");
    BOOST_CHECK_EQUAL(mismatch(to_host(transpose(to_device(a))), turned, 0), "");
    CHECK_CLOSE(to_device(ream::view<const double>(a.data(), {3, 2}, {1, 3})), 0, turned);
    BOOST_CHECK_EQUAL(to_host(to_device(ream::array<double>())).shape(), shape{0});
}

using layout_types = std::tuple<double, cfloat>;

BOOST_AUTO_TEST_CASE_TEMPLATE(products_and_solves_read_every_layout, T, layout_types) {
    constexpr std::int64_t n = 3;
    const auto left = to_device(random<T>({13, n, n}, 1)), right = to_device(random<T>({13, n, n}, 2));
    for (const lazy<T>& a : layouts<T>(left, n)) {
        const auto a_host = fetch(a), lower = fetch(tril(a)), upper = fetch(triu(a));
        for (const lazy<T>& b : layouts<T>(right, n)) {
            const auto b_host = fetch(b), product = fetch(matmul(a, b));
            const auto x = fetch(solve_triangular(a, b, ream::lower));
            const auto y = fetch(solve_triangular(a, block(b, 0, 1, n, 1), ream::upper));
            const auto column = fetch(block(b, 0, 1, n, 1));
            for (std::int64_t i = 0; i < 6; ++i) {
                const dense ai = matrix_at(a_host, i), bi = matrix_at(b_host, i);
                const dense xi = matrix_at(x, i), yi = matrix_at(y, i);
                BOOST_CHECK_LT(scaled_error<T>(ai * bi - matrix_at(product, i), norm1(ai) * norm1(bi)), 30);
                BOOST_CHECK_LT(scaled_error<T>(matrix_at(lower, i) * xi - bi, norm1(ai) * norm1(xi)), 30);
                BOOST_CHECK_LT(scaled_error<T>(matrix_at(upper, i) * yi - matrix_at(column, i), norm1(ai) * norm1(yi)),
                               30);
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(a_library_result_may_go_to_a_misaligned_destination) {
    const auto a = to_device(random<cfloat>({2, 3, 3}, 1));
    ream::cuda::array<float> parts(shape{37});
    const ream::cuda::view<cfloat> odd(reinterpret_cast<cfloat*>(parts.data() + 1), {2, 3, 3});
    const ream::errstate direct(ream::on_failure::nan);
    assign(odd, matmul(a, a));
    CHECK_CLOSE(odd, 0, fetch(matmul(a, a)));
    assign(odd, solve_triangular(a, a, ream::lower));
    CHECK_CLOSE(odd, 0, fetch(solve_triangular(a, a, ream::lower)));
}

BOOST_AUTO_TEST_CASE(failures_have_the_hosts_statuses_and_nan) {
    const ream::array<double> a(shape{6, 2, 2}, {4, test::nan, 2,         5, 0,   0, 1, 1, 1,      0, 2, 0,
                                                 1, 0,         test::nan, 1, inf, 0, 0, 1, 1e-310, 0, 0, 1});
    const ream::array<double> b(shape{2, 2}, {1e-310, 0, 1, test::nan});
    const auto results = [](const auto& m, const auto& rhs) {
        const auto l = cholesky(m), x = solve_triangular(m, rhs, ream::lower);
        return eval(l, x, ream::cast<double>(status(l)), ream::cast<double>(status(x)));
    };
    const ream::errstate quiet(ream::on_failure::nan);
    const auto [l, x, l_status, x_status] = results(a, b);
    const auto got = results(to_device(a), to_device(b));
    CHECK_CLOSE(std::get<0>(got), 1e-15, l);
    CHECK_CLOSE(std::get<1>(got), 1e-15, x);
    CHECK_CLOSE(std::get<2>(got), 0, ream::array<double>(l_status));
    CHECK_CLOSE(std::get<3>(got), 0, ream::array<double>(x_status));
}

BOOST_AUTO_TEST_CASE(a_batch_beyond_one_call_is_cut) {
    constexpr std::int64_t count = 4 * 16384 + 5;  // more than a grid's second and third extents allow
    ream::array<double> roots(shape{count, 1, 1}), squares(shape{count, 1, 1});
    for (std::int64_t i = 0; i < count; ++i) {
        roots.data()[i] = static_cast<double>(i + 1);
        squares.data()[i] = roots.data()[i] * roots.data()[i];
    }
    const auto r = to_device(roots), s = to_device(squares);
    CHECK_CLOSE(cholesky(s), 1e-15, roots);
    CHECK_CLOSE(solve_triangular(r, s, ream::lower), 1e-15, roots);
    CHECK_CLOSE(matmul(r, r), 0, squares);
    CHECK_CLOSE(matmul(r, array<double>(shape{1, 1}, {1})), 0, roots);
    squares(20000, 0, 0) = -1;
    squares(count - 1, 0, 0) = test::nan;
    CHECK_THROWS(ream::linalg_error, "2 of 65541 matrices failed; the first is [20000], which is not positive definite",
                 eval(cholesky(to_device(squares))));
}

BOOST_AUTO_TEST_CASE(a_reduction_tree_takes_every_element_once) {
    for (const std::int64_t length : {0, 2, 32, 33, 1024, 1025, 33000}) {
        ream::array<double> x(shape{2, length, 3}), totals(shape{2, 1, 3}), whole(shape{2, 1, 1});
        for (std::int64_t i = 0; i < x.size(); ++i) {
            x.data()[i] = static_cast<double>(i + 1);
            totals(i / (3 * length), 0, i % 3) += x.data()[i];
            whole(i / (3 * length), 0, 0) += x.data()[i];
        }
        const auto placed = to_device(x);
        CHECK_CLOSE(sum(placed, 1), 0, totals);
        CHECK_CLOSE(transpose(sum(array<double>(transpose(placed)), 2)), 0, totals);
        CHECK_CLOSE(sum(transpose(placed)), 0, whole);
    }
}

BOOST_AUTO_TEST_CASE(the_adjoint_of_take_adds_in_the_order_of_the_indices) {
    for (const std::int64_t count : {1, 2, 7, 64, 301}) {
        const auto weights = random<double>({2, count, 3}, 1);
        std::vector<std::int64_t> picks;
        ream::array<double> want(shape{2, 9, 3});
        for (std::int64_t k = 0; k < count; ++k) {
            picks.push_back(k * k * 5 % 17 - 9);
            for (int i = 0; i < 6; ++i) want(i / 3, (picks.back() + 9) % 9, i % 3) += weights(i / 3, k, i % 3);
        }
        const array<std::int64_t> indices(shape{count}, picks);
        const auto [taken, pullback] =
            vjp([&](const auto& x) { return take(x, indices, 1); }, array<double>(want.shape()));
        CHECK_CLOSE(pullback(to_device(weights)), 0, want);
    }
}

BOOST_AUTO_TEST_CASE(take_reports_its_first_bad_index_under_any_policy) {
    const array<double> x(shape{4, 2});
    const ream::errstate quiet(ream::on_failure::nan);
    CHECK_THROWS(ream::shape_error, "index -5 is out of range for an axis of extent 4",
                 eval(take(x, array<std::int64_t>(shape{4}, {3, -5, 1'000'000'000'000, -4}), 0)));
    CHECK_THROWS(ream::shape_error, "index 4 is out of range", eval(take(x, ream::full<std::int64_t>({2}, 4), 0)));
}

BOOST_AUTO_TEST_CASE(guards_treat_small_and_large_matrices_alike) {
    for (const std::int64_t n : {2, 17}) {
        ream::array<double> x = random<double>({2, n, n}, 1), cotangent(shape{2, n, 1}), zeroed = x, failed = x;
        cotangent(1, n - 1, 0) = 1;
        std::fill_n(zeroed.data(), n * n, 0);
        std::fill_n(failed.data(), n * n, test::nan);
        const array<double> none(shape{2, 1, 1});
        CHECK_CLOSE(ream::detail::zero_guard(to_device(failed), none, to_device(cotangent)), 0, zeroed);
        const auto guarded =
            ream::detail::fail_where(array<bool>(shape{2, 1, 1}, {true, false}), {"f", "is bad"}, to_device(x));
        CHECK_THROWS(ream::linalg_error, "1 of 2 matrices failed; the first is [0], which is bad", eval(guarded));
        const ream::errstate quiet(ream::on_failure::nan);
        CHECK_CLOSE(guarded, 0, failed);
    }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace values_test
