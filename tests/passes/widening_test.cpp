// The passes that turn a matrix which a batch shares, and its gradient, into one product or solve.
#include "../kernels/cholesky.hpp"
#include "support.hpp"

namespace widening_test {

using namespace test;
using ream::shape;
using ream::detail::fuse_summed_products;
using ream::detail::widen_shared_matrices;
using ream::detail::widen_summed_products;
using std::int64_t;

using expr = lazy<double>;
using rewritten = after_passes<double>;

namespace {

/// The worst error of c = a b over a batch that broadcasts, in units of the bound on rounding.
template <class T>
double product_error(const ream::array<T>& a, const ream::array<T>& b, const ream::array<T>& c) {
    const ream::array<T> left = broadcast_to(a, ream::detail::with_matrix(c.shape(), c.shape()[-2], a.shape()[-1]));
    const ream::array<T> right = broadcast_to(b, ream::detail::with_matrix(c.shape(), b.shape()[-2], c.shape()[-1]));
    double worst = 0;
    for (int64_t item = 0; item < ream::detail::batch_size(c.shape()); ++item) {
        const dense x = matrix_at(left, item), y = matrix_at(right, item);
        const double error = scaled_error<T>(x * y - matrix_at(c, item), norm1(x) * norm1(y));
        worst = error <= worst || std::isnan(worst) ? worst : error;
    }
    return worst;
}

/// The gradient in w of the sum of g w x, with a w for each position of the first axis. Item 7 is dropped, and is NaN.
template <class T>
struct shared_layer {
    lazy<T> gradient;
    ream::array<T> want;

    shared_layer(int64_t count, int64_t m, int64_t n, int64_t columns) : want({2, 1, m, n}) {
        ream::array<T> x = random<T>({count, n, columns}, 2), g = random<T>({2, count, m, columns}, 3);
        x(7, n - 1, 0) = static_cast<T>(test::nan);
        for (int64_t i = 0; i < 2 * m * columns; ++i) g(i % 2, 7, i / 2 % m, i / 2 / m) = 0;
        for (int64_t e = 0; e < want.size(); ++e) {
            double total = 0;
            for (int64_t t = 0; t < count * columns; ++t) {
                const int64_t item = t / columns, j = t % columns;
                if (item != 7) total += double{g(e / n / m, item, e / n % m, j)} * x(item, e % n, j);
            }
            want.data()[e] = static_cast<T>(total);
        }
        const array<T> inputs = place(x);
        const auto layer = [&](const lazy<T>& w) { return matmul(w, inputs); };
        gradient = ream::vjp(layer, place(random<T>(want.shape(), 1))).second(place(g));
    }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(widening_shared_matrices)

BOOST_AUTO_TEST_CASE_TEMPLATE(a_shared_factor_makes_one_product, T, double_types) {
    const shape cases[][3] = {
        {{5, 4}, {7, 4, 1}, {1, 7, 5}},          {{5, 4}, {7, 4, 3}, {1, 21, 5}},
        {{7, 3, 5}, {5, 4}, {1, 21, 4}},         {{2, 1, 5, 4}, {2, 7, 4, 2}, {2, 1, 14, 5}},
        {{2, 5, 4}, {7, 1, 4, 1}, {1, 2, 7, 5}}, {{3, 1, 2, 4}, {3, 2, 3, 4, 4, 1}, {1, 1, 3, 1, 24, 2}}};
    for (const auto& shapes : cases) {
        const ream::array<T> a = random<T>(shapes[0], 1), b = random<T>(shapes[1], 2);
        const after_passes<T> graph({widen_shared_matrices}, {matmul(place(a), place(b))});
        BOOST_CHECK_MESSAGE(graph.count(ream::detail::text_of("matmul -> ", shapes[2])) == 1, graph.nodes);
        BOOST_CHECK_LT(product_error(a, b, fetch(graph.result())), 4);
    }
}

BOOST_AUTO_TEST_CASE(a_broadcast_matrix_is_shared_and_a_batch_of_them_is_not) {
    const array<double> a = place(random<double>({7, 4, 4}, 1)), b = place(random<double>({7, 4, 1}, 2));
    BOOST_CHECK(!rewritten({widen_shared_matrices}, {matmul(a, b), solve_triangular(a, b, ream::lower)}).changed);
    const expr y = matmul(broadcast_to(ream::index(a, 0, 3), a.shape()), b);
    const rewritten graph({widen_shared_matrices}, {y});
    BOOST_CHECK(graph.changed);
    CHECK_CLOSE(graph.result(), 1e-14, fetch_unoptimised(y));
}

BOOST_AUTO_TEST_CASE(a_shared_triangle_makes_one_solve_and_fails_for_all_that_share_it) {
    ream::array<double> t = tril(dominant<double>({3, 1, 4, 4}, 1));
    const ream::array<double> b = random<double>({3, 6, 4, 2}, 2);
    const rewritten graph({widen_shared_matrices}, {solve_triangular(place(t), place(b), ream::lower)});
    BOOST_CHECK_EQUAL(graph.count("solve_triangular -> (3, 1, 4, 12)"), 1);
    BOOST_CHECK_LT(product_error(t, fetch(graph.result()), b), 4);

    t(1, 0, 2, 2) = t(2, 0, 0, 0) = 0;
    const expr x = solve_triangular(place(t), place(b), ream::lower);
    CHECK_THROWS(ream::linalg_error, "12 of 18 matrices failed; the first is [1, 0], which is singular, at pivot 3",
                 rewritten({widen_shared_matrices}, {x}).result());
    const ream::errstate quiet(ream::on_failure::nan);
    const rewritten failing({widen_shared_matrices}, {x, ream::cast<double>(status(x))});
    CHECK_CLOSE(failing.result(0), 1e-14, fetch_unoptimised(x));
    CHECK_CLOSE(failing.result(1), 0, fetch_unoptimised(ream::cast<double>(status(x))));
}

template <class T>
void check_wide_kernels() {
    for (const int64_t n : {33, 70, 131, 290}) {
        for (const int64_t count : {5, 19, 67, 261}) {
            const ream::array<T> t = triu(dominant<T>({n, n}, 1)), b = random<T>({count, n, 1}, 2);
            const array<T> a = place(t), x = place(b);
            BOOST_CHECK_LT(product_error(t, b, fetch(matmul(a, x))), 1);
            BOOST_CHECK_LT(product_error(t, fetch(solve_triangular(a, x, ream::upper)), b), 1);
            const ream::array<T> l = transpose(t);
            BOOST_CHECK_LT(product_error(l, fetch(solve_triangular(transpose(a), x, ream::lower)), b), 1);
        }
    }
}

BOOST_AUTO_TEST_CASE(wide_products_and_solves_are_right_either_side_of_their_blocks) {
    check_wide_kernels<float>();
    check_wide_kernels<double>();
}

#ifndef REAM_TEST_DEVICE
BOOST_AUTO_TEST_CASE(the_host_widens_only_what_repays_its_copies) {
    const auto is_widened = [](const shape& matrix, int64_t columns) {
        const array<double> a(matrix), b({100, matrix[1], columns});
        return occurrences(ream::explain(matmul(a, b)), "matmul -> (1, ") == 1;
    };
    BOOST_CHECK(is_widened({32, 32}, 1) && is_widened({200, 200}, 4));
    BOOST_CHECK(!is_widened({8, 8}, 1) && !is_widened({600, 8}, 4) && !is_widened({66, 66}, 16));
}
#endif

BOOST_AUTO_TEST_CASE(nan_in_one_column_changes_no_bit_of_the_others) {
    const array<double> a = place(dominant<double>({70, 70}, 1));
    const ream::array<double> clean = random<double>({150, 70, 1}, 2);
    ream::array<double> spoiled = clean;
    spoiled(0, 3, 0) = test::nan;
    const auto others = [&](const array<double>& b) {
        return fetch(slice(solve_triangular(a, matmul(a, b), ream::lower), 0, 1, 150));
    };
    BOOST_CHECK(same_bits(others(place(clean)), others(place(spoiled))));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(widening_summed_products)

BOOST_AUTO_TEST_CASE(the_gradient_is_one_product_without_the_dropped_items) {
    for (const int64_t columns : {1, 3}) {
        const shared_layer<double> layer(11, 3, 5, columns);
        const rewritten graph({widen_summed_products}, {layer.gradient});
        BOOST_CHECK_MESSAGE(graph.count("matmul -> (2, 1, 3, 5)") == 1 && graph.count("sum") == 0, graph.nodes);
        CHECK_CLOSE(graph.result(), 1e-14, layer.want);
    }
}

BOOST_AUTO_TEST_CASE(the_sum_passes_through_additions_and_triangles) {
    const array<double> x = place(random<double>({9, 4, 1}, 1)), extra = place(random<double>({9, 4, 4}, 2));
    const auto loss = [&](const expr& w) {
        const expr twice = matmul(w, tanh(matmul(w, x)));
        return sum(square(solve_triangular(w, twice, ream::unit_lower))) + sum(w * extra);
    };
    const expr gradient = ream::grad(loss, place(dominant<double>({4, 4}, 3)));
    const rewritten graph({widen_summed_products}, {gradient});
    BOOST_CHECK_MESSAGE(graph.count("matmul -> (1, 4, 4)") == 3 && graph.count("matmul -> (9, 4, 4)") == 0,
                        graph.nodes);
    CHECK_CLOSE(graph.result(), 1e-13, fetch_unoptimised(gradient));
}

BOOST_AUTO_TEST_CASE(products_that_are_wanted_themselves_stay) {
    const array<double> x = place(random<double>({9, 4, 1}, 1));
    const expr outer = matmul(x, transpose(x));
    BOOST_CHECK(!rewritten({widen_summed_products}, {batch_sum(outer), outer}).changed);
    BOOST_CHECK(!rewritten({widen_summed_products}, {sum(outer, -1)}).changed);
}

BOOST_AUTO_TEST_CASE(a_long_sum_in_single_precision_does_not_drift) {
    const array<float> x = place(ream::array<float>(ream::full({100000, 32, 1}, 0.1F)));
    const auto want = static_cast<float>(1e5 * double{0.1F} * double{0.1F});
    CHECK_CLOSE(batch_sum(matmul(x, transpose(x))), 2e-5, ream::array<float>(ream::full({32, 32}, want)));
}

BOOST_AUTO_TEST_CASE(the_gradient_of_a_large_layer_stores_no_product_of_an_item) {
    const array<double> x({512, 512, 1});
    const auto loss = [&](const expr& w) { return batch_sum(sum(square(matmul(w, x)))); };
    const std::string steps = ream::explain(ream::value_and_grad(loss, array<double>({512, 512})));
    BOOST_CHECK_EQUAL(occurrences(steps, "matmul -> (1, 512, 512)"), 2);
    const std::size_t scratch = std::stoull(steps.substr(steps.rfind("scratch: ") + 9));
    BOOST_CHECK_LE(scratch, 6 * sizeof(double[512][512]));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(fusing_summed_products)

BOOST_AUTO_TEST_CASE(the_gradient_of_a_small_matrix_is_one_node_where_lanes_can_sum_it) {
    for (const int64_t columns : {1, 3}) {
        const shared_layer<double> layer(37, 3, 5, columns);
        const rewritten graph({fuse_summed_products}, {layer.gradient});
        constexpr bool on_host = std::is_same_v<space, ream::host_space>;
        BOOST_CHECK_MESSAGE(!on_host || graph.nodes == "\nsummed matmul -> (2, 1, 3, 5)", graph.nodes);
        BOOST_CHECK_EQUAL(graph.changed, on_host);
        CHECK_CLOSE(graph.result(), 1e-14, layer.want);
    }
}

BOOST_AUTO_TEST_CASE(it_sums_axes_that_are_not_lanes_and_items_that_run_one_by_one) {
    const array<double> a = place(random<double>({19, 1, 3, 2}, 1)), b = place(random<double>({19, 40, 2, 4}, 2));
    const expr across_two = batch_sum(matmul(a, b));
    CHECK_CLOSE(rewritten({fuse_summed_products}, {across_two}).result(), 1e-13, fetch_unoptimised(across_two));

    const array<double> large = place(random<double>({6, 170, 170}, 3));
    const expr columns = block(tril(large), 0, 0, 3, 2), beside_large = batch_sum(matmul(columns, transpose(columns)));
    CHECK_CLOSE(rewritten({fuse_summed_products}, {beside_large}).result(), 1e-14, fetch_unoptimised(beside_large));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace widening_test
