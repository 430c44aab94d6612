// The passes that fold constants, free reshapes and copy views.
#include "../kernels/cholesky.hpp"
#include "support.hpp"

namespace constants_test {

using namespace test;
using ream::detail::copy_viewed_results;
using ream::detail::drop_unit_cotangents;
using ream::detail::fold_constants;
using ream::detail::free_reshapes;
using ream::detail::narrow_constants;
using ream::detail::reshape_first;
using std::int64_t;

using expr = lazy<double>;
using rewritten = after_passes<double>;

BOOST_AUTO_TEST_SUITE(folding_constants)

BOOST_AUTO_TEST_CASE(a_constant_is_computed_for_one_item) {
    const array<double> x = place(random<double>({5, 7, 2, 2}, 1));
    const expr twice = expr(broadcast_to(ream::eye<double>(2), x.shape())) * 2, square = matmul(twice, twice);
    const rewritten graph({narrow_constants}, {square * x, square});
    BOOST_CHECK_MESSAGE(graph.count("matmul -> (1, 1, 2, 2)") == 1, graph.nodes);
    CHECK_CLOSE(graph.result(0), 0, fetch(x * 4 * ream::eye<double>(2)));
    CHECK_CLOSE(graph.result(1), 0, ream::array<double>(broadcast_to(4 * ream::eye<double>(2), x.shape())));
}

BOOST_AUTO_TEST_CASE(a_constant_that_varies_along_the_batch_keeps_that_axis) {
    const expr rows = broadcast_to(unsqueeze(expr(ream::eye<double>(3)), 1), {4, 3, 1, 3});
    const rewritten graph({narrow_constants}, {rows + 1});
    BOOST_CHECK_EQUAL(occurrences(graph.nodes, "(1, 3, 1, 3)"), 1);
    CHECK_CLOSE(graph.result(), 0, fetch_unoptimised(rows + 1));
}

BOOST_AUTO_TEST_CASE(a_constant_that_fails_does_so_for_every_item_and_in_every_run) {
    const expr l = cholesky(expr(ream::full({2, 3, 2, 2}, -1.0)));
    ream::plan p(l);
    CHECK_THROWS(ream::linalg_error, "cholesky: 6 of 6 matrices failed; the first is [0, 0]", p.run());
    const ream::errstate quiet(ream::on_failure::nan);
    BOOST_CHECK(std::isnan(fetch(p.run())(1, 2, 1, 1)));
}

BOOST_AUTO_TEST_CASE(a_plan_computes_a_constant_once_and_an_array_in_every_run) {
    array<double> x = given({2, 2}, {1, 2, 3, 4});
    const expr half = expr(ream::eye<double>(2)) * 0.5, y = matmul(x, matmul(half, half) + 1);
    const rewritten graph({fold_constants}, {y, half});
    BOOST_CHECK_MESSAGE(graph.nodes == "\nmatmul -> (2, 2)", graph.nodes);
    CHECK_CLOSE(graph.result(1), 0, values({2, 2}, {0.5, 0, 0, 0.5}));
    ream::plan p(y);
    CHECK_CLOSE(p.run(), 0, values({2, 2}, {3.25, 3.5, 7.75, 8}));
    x = x * 2;
    CHECK_CLOSE(p.run(), 0, values({2, 2}, {6.5, 7, 15.5, 16}));
}

BOOST_AUTO_TEST_CASE(a_constant_that_only_an_unused_output_reads_keeps_its_memory) {
    for (const int64_t n : {3, 100}) {
        const array<double> x = place(random<double>({n, n}, 1));
        const auto both = ream::custom_vjp(
            [&](const expr& a) {
                return std::tuple{expr(a * 3), expr(matmul(a, ream::eye<double>(n) + 7))};
            },
            [](const auto& g, const auto& /*y*/, const auto& /*a*/) { return std::get<0>(g) * 3; });
        const rewritten graph({fold_constants}, {std::get<0>(both(x))});
        // This would take over the constant's memory if that had been freed.
        array<double> bystander(x.shape());
        bystander = x;
        CHECK_CLOSE(graph.result(), 0, fetch(x * 3));
        CHECK_CLOSE(bystander, 0, fetch(x));
    }
}

BOOST_AUTO_TEST_CASE(a_large_constant_is_not_kept) {
    BOOST_CHECK(!rewritten({fold_constants}, {expr(ream::eye<double>(200)) * 2}).changed);
}

BOOST_AUTO_TEST_CASE(a_plan_inside_grad_may_fold_what_a_constant_argument_gives) {
    const auto f = [](const expr& x) {
        ream::plan p(stop_gradient(x * 3));
        return x * p.run();
    };
    CHECK_CLOSE(ream::grad(f, expr(ream::full({1, 1}, 2.0))), 0, values({1, 1}, {6}));
}

BOOST_AUTO_TEST_CASE(a_cotangent_of_ones_multiplies_nothing) {
    const ream::array<double> weights = random<double>({3, 3}, 1);
    const array<double> w = place(weights), x = place(random<double>({9, 3, 3}, 2));
    const auto slopes = [&](double seed) {
        return expr(ream::vjp([&](const expr& at) -> expr { return w * at; }, x)
                        .second(expr(broadcast_to(expr(seed), x.shape()))));
    };
    const rewritten graph({drop_unit_cotangents}, {slopes(1) + x, slopes(2) + x});
    BOOST_CHECK(graph.changed);
    BOOST_CHECK_EQUAL(graph.count("fused"), 3);
    CHECK_CLOSE(graph.result(0), 0, ream::array<double>(weights + fetch(x)));
    CHECK_CLOSE(graph.result(1), 0, ream::array<double>(2 * weights + fetch(x)));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(freeing_reshapes)

BOOST_AUTO_TEST_CASE(a_table_and_a_batch_share_their_memory) {
    const ream::array<double> entries = random<double>({2000, 6}, 1);
    const array<double> table = place(entries);
    const expr batch = reshape(slice(table, 0, 10, 1990), {1980, 2, 3}), grams = matmul(batch, transpose(batch));
    const expr flat = reshape(grams, {1980, 4});
    const rewritten graph({free_reshapes}, {flat, sum(flat, 0), slice(reshape(flat, {990, 8}), -1, 4, 5)});
    BOOST_CHECK_EQUAL(graph.count("reshape"), 0);
    ream::array<double> want({1980, 4});
    for (int64_t i = 0; i < 1980 * 12; ++i) {
        const int64_t item = i / 12, row = i / 6 % 2, column = i / 3 % 2, k = i % 3;
        want(item, 2 * row + column) += entries(item + 10, 3 * row + k) * entries(item + 10, 3 * column + k);
    }
    CHECK_CLOSE(graph.result(0), 1e-14, want);
    CHECK_CLOSE(graph.result(1), 1e-12, ream::array<double>(sum(want, 0)));
    CHECK_CLOSE(graph.result(2), 1e-14, ream::array<double>(block(slice(want, 0, 1, 1980, 2), 0, 0, 990, 1)));
}

BOOST_AUTO_TEST_CASE(elements_out_of_order_are_still_copied) {
    const array<double> x = given({2, 3}, {1, 2, 3, 4, 5, 6});
    const rewritten graph({free_reshapes}, {reshape(transpose(x), {2, 3}), reshape(block(x, 0, 0, 2, 2), {4})});
    BOOST_CHECK(!graph.changed);
    CHECK_CLOSE(graph.result(), 0, values({2, 3}, {1, 4, 2, 5, 3, 6}));
}

BOOST_AUTO_TEST_CASE(an_array_may_be_assigned_a_reshape_of_itself) {
    array<double> x = given({2, 3}, {1, 2, 3, 4, 5, 6});
    x = transpose(reshape(x, {3, 2})) + 0;
    CHECK_CLOSE(x, 0, values({2, 3}, {1, 3, 5, 2, 4, 6}));
    x = transpose(reshape(x * 2, {3, 2}));
    CHECK_CLOSE(x, 0, values({2, 3}, {2, 10, 8, 6, 4, 12}));
}

BOOST_AUTO_TEST_CASE(elementwise_work_moves_from_the_table_to_the_batch) {
    const array<double> a = place(random<double>({50, 4}, 1)), row = place(random<double>({1, 4}, 2));
    const expr batch = reshape(expr(a * 2) + expr(a * given({1}, {3})), {50, 2, 2});
    const rewritten graph({reshape_first, free_reshapes}, {batch});
    BOOST_CHECK_MESSAGE(occurrences(graph.nodes, "-> (50, 2, 2)") == 3 && graph.count("reshape") == 0, graph.nodes);
    CHECK_CLOSE(graph.result(), 0, fetch_unoptimised(batch));

    const expr wanted_as_table = a * 2;
    BOOST_CHECK(!rewritten({reshape_first}, {reshape(a + row, {50, 2, 2})}).changed);
    BOOST_CHECK(!rewritten({reshape_first}, {reshape(wanted_as_table, {50, 2, 2}), wanted_as_table}).changed);
}

#ifndef REAM_TEST_DEVICE
BOOST_AUTO_TEST_CASE(a_long_table_keeps_its_stage_in_simd_lanes) {
    const ream::use_engine tiles(ream::host_engine::tiles);
    const array<double> table({30000, 8});
    for (const expr& part : {expr(table), expr(2 * table), expr(slice(table, -1, 0, 8, 2))}) {
        const expr batch = reshape(part, {30000, 2, part.shape()[1] / 2});
        const std::string steps = ream::explain(matmul(batch, transpose(batch)));
        BOOST_CHECK_MESSAGE(steps.starts_with("host: 1 stage\nstage 1: 30000 items in tiles of 128"), steps);
    }
}
#endif

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(copying_viewed_results)

BOOST_AUTO_TEST_CASE(a_view_within_each_matrix_is_copied_and_one_across_the_batch_is_not) {
    const array<double> x = place(random<double>({40, 2, 3}, 1));
    const expr y = x * x;
    const std::vector<expr> within{transpose(y), block(y, 1, 1, 1, 2), broadcast_to(sum(y), {40, 2, 2}), y};
    const rewritten graph({copy_viewed_results, free_reshapes}, within);
    BOOST_CHECK_EQUAL(graph.count("reshape"), 3);
    for (std::size_t i = 0; i < within.size(); ++i) CHECK_CLOSE(graph.result(i), 0, fetch_unoptimised(within[i]));
    const std::vector<expr> others{slice(y, 0, 39, -41, -1), permute(y, {1, 0, 2}), transpose(x),
                                   transpose(sum(y, -1))};
    BOOST_CHECK(!rewritten({copy_viewed_results}, others).changed);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace constants_test
