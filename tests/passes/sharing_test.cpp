// The passes that choose kernels and share work.
#include <set>

#include "../kernels/eigh.hpp"
#include "../kernels/lu.hpp"
#include "../kernels/qr.hpp"
#include "../kernels/svd.hpp"
#include "support.hpp"

namespace sharing_test {

using namespace test;
using ream::detail::share_equal_nodes;
using ream::detail::share_factorisations;
using std::int64_t;

using expr = lazy<double>;
using rewritten = after_passes<double>;

BOOST_AUTO_TEST_SUITE(choosing_kernels)

BOOST_AUTO_TEST_CASE(a_shortcut_stays_only_where_the_back_end_takes_it) {
    const array<double> a = place(dominant<double>({9, 3, 3}, 1)), b = place(random<double>({9, 3, 1}, 2));
    const rewritten graph({}, {solve(a, b), inv(a), det(a)});
    constexpr bool on_host = std::is_same_v<space, ream::host_space>;
    BOOST_CHECK_EQUAL(graph.count("lu_factor"), on_host ? 0 : 3);
    BOOST_CHECK_EQUAL(graph.count("invert_factors"), 0);
    CHECK_CLOSE(matmul(a, graph.result(0)), 1e-14, fetch(b));
    CHECK_CLOSE(matmul(graph.result(1), b), 1e-14, fetch(graph.result(0)));
    CHECK_CLOSE(log(graph.result(2)), 1e-14, fetch(slogdet(a).logabsdet));
}

BOOST_AUTO_TEST_CASE(a_long_sum_reads_the_factors_of_its_products) {
    constexpr int n = 23, count = 19;
    const ream::array<double> x = random<double>({count, n, n}, 1), w = random<double>({n, n}, 2);
    ream::array<double> weighted(ream::shape{count, 1, 1}), squares = weighted;
    for (int i = 0; i < x.size(); ++i) {
        weighted.data()[i / (n * n)] += x.data()[i] * w.data()[i % (n * n)];
        squares.data()[i / (n * n)] += x.data()[i] * x.data()[i];
    }
    const array<double> a = place(x), b = place(w), turned = transpose(b);
    const view<const double> by_columns(turned.data(), {n, n}, {1, n});
    // A product of matrices in the same stage takes the sum into lanes.
    const expr in_lanes = matmul(a, ream::eye<double>(n));
    const rewritten graph({}, {sum(a * b), sum(square(a)), sum(a * by_columns), sum(in_lanes * b), sum(a * b, -1)});
    constexpr bool on_host = std::is_same_v<space, ream::host_space>;
    BOOST_CHECK_EQUAL(graph.count("sum_of_products"), on_host ? 4 : 0);
    for (const int k : {0, 2, 3}) CHECK_CLOSE(graph.result(k), 1e-14, weighted);
    CHECK_CLOSE(graph.result(1), 1e-14, squares);
}

BOOST_AUTO_TEST_CASE(a_long_sum_of_products_keeps_nan_in_values_and_out_of_dropped_gradients) {
    ream::array<double> x = random<double>({2, 600, 1}, 1), w = ream::zeros<double>({2, 600, 1});
    x(1, 599, 0) = test::nan;
    const array<double> a = place(x), zeros = place(w);
    CHECK_CLOSE(sum(a * zeros), 0, values<double>({2, 1, 1}, {0, test::nan}));
    CHECK_CLOSE(ream::grad([&](const expr& at) -> expr { return sum(softmax(at) * zeros); }, a), 0, w);
}

BOOST_AUTO_TEST_CASE(a_large_inverse_is_found_by_substitution) {
    const array<double> a = place(dominant<double>({200, 200}, 1));
    const rewritten graph({}, {inv(a)});
    BOOST_CHECK_EQUAL(graph.count("invert_factors"), 0);
    BOOST_CHECK_EQUAL(graph.count("solve_triangular"), 2);
    CHECK_CLOSE(matmul(a, graph.result()), 1e-13, ream::array<double>(ream::eye<double>(200)));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(sharing_equal_nodes)

BOOST_AUTO_TEST_CASE(work_that_is_built_twice_runs_once) {
    const array<double> a = place(dominant<double>({9, 3, 3}, 1));
    const auto build = [&] { return expr(sum(cholesky(matmul(a, transpose(a)) + 2 * ream::eye<double>(3)))); };
    const rewritten graph({share_equal_nodes}, {build(), build() * build()});
    for (const char* name : {"matmul", "cholesky", "sum"}) BOOST_CHECK_EQUAL(graph.count(name), 1);
    CHECK_CLOSE(graph.result(1), 0, fetch_unoptimised(build() * build()));
}

BOOST_AUTO_TEST_CASE(views_are_compared_by_the_elements_that_they_give) {
    array<double> a = place(random<double>({4, 4, 4}, 1));
    const view<double> same(a.data(), a.shape());
    const rewritten graph({share_equal_nodes}, {sum(a, -1), sum(transpose(transpose(a)), -1), sum(same, -1)});
    BOOST_CHECK_EQUAL(graph.count("sum"), 1);
}

BOOST_AUTO_TEST_CASE(nodes_that_differ_in_anything_stay_apart) {
    const array<double> a = place(dominant<double>({4, 4, 4}, 1)), b = place(fetch(a));
    const rewritten graph({share_equal_nodes}, {a * 2,
                                                a * 3,
                                                b * 2,
                                                a * 0.0,
                                                a * -0.0,
                                                transpose(a) * 2,
                                                slice(a, 0, 0, 2) * 2,
                                                slice(a, 0, 2, 4) * 2,
                                                slice(a, 0, 0, 4, 2) * 2,
                                                tril(a),
                                                triu(a),
                                                tril(a, 1),
                                                sum(a, 0),
                                                sum(a, 1),
                                                max(a, 0),
                                                solve_triangular(a, b, ream::lower),
                                                solve_triangular(a, b, ream::unit_lower),
                                                solve_triangular(b, a, ream::lower),
                                                concat(a, b, 0),
                                                concat(b, a, 0),
                                                a + ream::full(a.shape(), 1.0),
                                                a + ream::full(a.shape(), 2.0),
                                                a + ream::eye<double>(4),
                                                reshape(a, {8, 8}),
                                                reshape(a, {2, 32}),
                                                cumsum(a, 1)});
    BOOST_CHECK_MESSAGE(!graph.changed, graph.nodes);
}

BOOST_AUTO_TEST_CASE(nodes_that_differ_only_in_a_window_or_an_option_are_not_compared) {
    using namespace ream::detail;
    const array<double> a({300, 300});
    pooled_vector<value> windows, triangles;
    for (int64_t i = 2; i < 100; ++i) {
        windows.push_back(value_as<double, space>(slice(a, 0, 0, i)));
        windows.push_back(value_as<double, space>(slice(a, 0, 0, 2 * i, i)));
        triangles.push_back(value_as<double, space>(tril(a, i)));
    }
    const dataflow flow(windows);
    const equal_values equal(flow);
    std::set<std::uint64_t> hashes, digests;
    for (int64_t i = 0; i < flow.root_count(); ++i) hashes.insert(equal.hash(flow.root(i)));
    for (const value& x : triangles) digests.insert(x.producer().op().digest_options(x.producer()));
    BOOST_CHECK_EQUAL(hashes.size(), windows.size());
    BOOST_CHECK_EQUAL(digests.size(), triangles.size());
}

BOOST_AUTO_TEST_CASE(a_shared_node_fails_only_if_one_of_its_users_would) {
    const array<double> a = given({2, 1, 1}, {1, -1});
    const auto code = [&] { return ream::cast<double>(status(cholesky(a))); };
    BOOST_CHECK_EQUAL(fetch(rewritten({share_equal_nodes}, {code(), code()}).result())(1, 0, 0), 1);
    CHECK_THROWS(ream::linalg_error, "cholesky: 1 of 2",
                 rewritten({share_equal_nodes}, {code(), cholesky(a)}).result());
}

BOOST_AUTO_TEST_CASE(a_shared_node_fails_under_the_name_of_its_first_user) {
    const array<double> a({5, 9, 9}), b({5, 9, 1});
    const expr first = inv(a), second = solve(a, b), third = inv(a);
    BOOST_CHECK_EQUAL(rewritten({share_equal_nodes}, {second, first}).count("lu_factor"), 1);
    CHECK_THROWS(ream::linalg_error, "ream::inv: 5 of 5", ream::eval(second, first));
    CHECK_THROWS(ream::linalg_error, "ream::solve: 5 of 5", ream::eval(third, second));
}

BOOST_AUTO_TEST_CASE(a_plan_still_watches_an_array_whose_readers_were_merged_away) {
    array<double> a({2, 2});
    const expr through_view = view<double>(a.data(), a.shape()) + 1;
    ream::plan p(through_view, a + 1);
    a = array<double>({3, 3});
    CHECK_THROWS(ream::shape_error, "took another shape", p.run());
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(sharing_factorisations)

BOOST_AUTO_TEST_CASE(a_part_of_a_decomposition_comes_from_the_whole) {
    const array<double> a = place(random<double>({9, 4, 4}, 1));
    const expr w = eigvalsh(a), s = svdvals(a), r = qr(a, ream::r_only);
    const rewritten graph({share_factorisations}, {w, s, r, eigh(a).vectors, svd(a).u, qr(a).q});
    BOOST_CHECK_MESSAGE(occurrences(graph.nodes, "\n") == 3, graph.nodes);
    CHECK_CLOSE(graph.result(0), 1e-13, fetch(w));
    CHECK_CLOSE(graph.result(1), 1e-13, fetch(s));
    CHECK_CLOSE(graph.result(2), 1e-13, fetch(r));
}

BOOST_AUTO_TEST_CASE(another_matrix_or_convention_does_not_serve) {
    const array<double> a = place(random<double>({9, 4, 4}, 1));
    BOOST_CHECK(!rewritten({share_factorisations}, {eigvalsh(a), eigh(transpose(a)).vectors, qr(a, ream::r_only),
                                                    qr(a, ream::positive_diagonal).q, qr_pivoted(a).q})
                     .changed);
}

BOOST_AUTO_TEST_CASE(a_gradient_and_its_value_factor_once) {
    const array<double> a = place(dominant<double>({9, 4, 4}, 1)), b = place(random<double>({9, 4, 1}, 2));
    const auto steps = [&](expr (*f)(const expr&, const expr&)) {
        return ream::explain(ream::value_and_grad([&](const expr& x) { return sum(f(x, b)); }, a));
    };
    const std::string solving = steps([](const expr& x, const expr& y) -> expr { return solve(x, y) * det(x); });
    BOOST_CHECK_EQUAL(occurrences(solving, "lu_factor"), 1);
    BOOST_CHECK_EQUAL(occurrences(solving, "  solve ->") + occurrences(solving, "  det ->"), 0);
    BOOST_CHECK_EQUAL(occurrences(steps([](const expr& x, const expr&) -> expr { return eigvalsh(x); }), "  eig"), 1);
    BOOST_CHECK_EQUAL(occurrences(steps([](const expr& x, const expr&) -> expr { return svdvals(x); }), "  svd"), 1);
}

#ifndef REAM_TEST_DEVICE
BOOST_AUTO_TEST_CASE(a_tiny_eval_that_rewrites_nothing_has_the_bits_of_a_plan) {
    const ream::use_engine tiles(ream::host_engine::tiles);
    for (int64_t n = 1; n <= 8; ++n) {
        const array<double> a = dominant<double>({n, n}, 1), b = random<double>({n, 1}, 2);
        const auto loss = [&](const expr& x) -> expr {
            const expr spectra = sum(eigvalsh(x)) * sum(svdvals(x)) * sum(svdvals(concat(x, b, -1)));
            return sum(square(solve(x, b))) * det(x) * spectra * sum(qr(x, ream::r_only)) * slogdet(x).logabsdet;
        };
        const auto results = ream::value_and_grad(loss, a);
        ream::plan p(results);
        const auto [value, gradient] = ream::eval(results);
        BOOST_CHECK(same_bits(value, std::get<0>(p.run())) && same_bits(gradient, std::get<1>(p.run())));
    }
}
#endif

BOOST_AUTO_TEST_CASE(one_lu_serves_a_solve_an_inverse_and_a_determinant_of_a_singular_matrix) {
    for (const int64_t n : {3, 12, 70}) {
        ream::array<double> entries = dominant<double>({5, n, n}, 1);
        for (int64_t i = 0; i < n; ++i) entries(3, i, 1) = 0;
        const array<double> a = place(entries), b = place(random<double>({5, n, 1}, 2));
        const expr logarithm = slogdet(a).logabsdet, x = solve(a, b), inverse = inv(a);
        BOOST_CHECK_EQUAL(occurrences(ream::explain(logarithm, x, inverse), "lu_factor"), 1);
        CHECK_THROWS(ream::linalg_error,
                     "solve: 1 of 5 matrices failed; the first is [3], which is singular, at pivot 2",
                     ream::eval(logarithm, x, inverse));

        const ream::errstate quiet(ream::on_failure::nan);
        const auto [logarithms, xs, inverses, codes] = ream::eval(logarithm, x, inverse, status(x));
        BOOST_CHECK_EQUAL(fetch(logarithms)(3, 0, 0), -test::inf);
        BOOST_CHECK_EQUAL(fetch(codes)(3, 0, 0), 2);
        CHECK_CLOSE(xs, 1e-14, fetch_unoptimised(x));
        CHECK_CLOSE(inverses, 1e-14, fetch_unoptimised(inverse));
    }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sharing_test
