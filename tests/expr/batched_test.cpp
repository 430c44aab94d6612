// `batched` against the same function built on the whole batch, and assignment to several views.
#include <ream/batched.hpp>
#include <ream/scan.hpp>

#include "../support/literals.hpp"
#include "../support/vocabulary.hpp"

namespace batched_test {

using namespace test;
using ream::shape;

namespace {

using expr = lazy<double>;

auto whiten(const expr& a, const expr& b) {
    const expr l = cholesky(a);
    return std::tuple(l, expr(solve_triangular(l, b, ream::lower)));
}

ream::array<double> covariances(const shape& s) {
    return matrices<double>(s, spectrum::clustered, symmetry::positive, 5);
}

template <class Got, class Wanted>
void check_pair(const Got& got, const Wanted& wanted) {
    const auto& [first, second] = wanted;
    CHECK_CLOSE(std::get<0>(got), 1e-13, fetch(broadcast_to(first, std::get<0>(got).shape())));
    CHECK_CLOSE(std::get<1>(got), 1e-13, fetch(second));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(batched_functions)

BOOST_AUTO_TEST_CASE(any_length_of_batch_has_the_results_of_eval_from_one_trace) {
    int traces = 0;
    auto g = ream::batched([&](const expr& a, const expr& b) { return ++traces, whiten(a, b); });
    for (const std::int64_t count : {5, 1, 0, 17, 4, 300, 63, 2100, 9}) {
        const array<double> a = place(covariances({count, 2, 2})), b = place(random<double>({count, 2, 1}, 1));
        check_pair(g(a, b), whiten(a, b));
    }
    BOOST_CHECK_EQUAL(traces, 1);
    const array<double> a = place(covariances({3, 3})), b = place(random<double>({3, 2}, 1));
    check_pair(g(a, b), whiten(a, b));
    BOOST_CHECK_EQUAL(traces, 2);
}

BOOST_AUTO_TEST_CASE(the_bits_of_a_batch_do_not_depend_on_the_batches_before_it) {
    auto fresh = ream::batched(whiten), used = fresh;
    const array<double> a = place(covariances({70, 2, 2})), b = place(random<double>({70, 2, 1}, 1));
    {
        const ream::errstate quiet(ream::on_failure::nan);
        (void)used(array<double>(shape{1500, 2, 2}), array<double>(shape{2, 1}));
        (void)used(array<double>(shape{250, 2, 2}), array<double>(shape{2, 1}));
    }
    BOOST_CHECK(same_bits(fetch(std::get<1>(used(a, b))), fetch(std::get<1>(fresh(a, b)))));
}

BOOST_AUTO_TEST_CASE(batches_broadcast_and_operands_have_any_strides) {
    auto g = ream::batched(whiten);
    const array<double> a = place(covariances({7, 1, 2, 2})), numbers = place(random<double>({4000}, 2));
    for (const view<const double>& b :
         {view<const double>(numbers.data(), {2, 3}), view<const double>(numbers.data(), {70, 2, 3}, {7, 1, 2}),
          view<const double>(numbers.data() + 3999, {7, 5, 2, 3}, {-100, -6, -3, -1}),
          view<const double>(numbers.data(), {2, 1, 3, 2, 3}, {50, 0, 0, 9, 1})}) {
        const auto [l, x] = whiten(a, b);
        check_pair(g(a, b), std::tuple(l, x));
        array<double> wide_l, room(shape{2 * x.shape().size()});
        std::vector<std::int64_t> by_columns;
        for (std::int64_t stride = 2; const std::int64_t length : x.shape())
            by_columns.push_back(std::exchange(stride, stride * length));
        view<double> strided(room.data(), x.shape(), by_columns);
        g.into(std::tie(wide_l, strided), a, b);
        check_pair(std::tie(wide_l, strided), std::tuple(l, x));
    }
    CHECK_THROWS(ream::shape_error, "batched: the batches of (3, 2, 2) and (4, 2, 3) do not broadcast",
                 g(array<double>(shape{3, 2, 2}), array<double>(shape{4, 2, 3})));
    CHECK_THROWS(ream::shape_error, "each argument must be a matrix", g(a, numbers));
}

BOOST_AUTO_TEST_CASE(results_may_replace_arguments_and_a_failure_leaves_them_untouched) {
    auto g = ream::batched(whiten);
    auto host = covariances({3, 700, 2, 2});
    array<double> a = place(host), b = place(random<double>({3, 700, 2, 1}, 1));
    const auto wanted = eval(whiten(a, b));
    g.into(std::tie(a, b), a, b);
    check_pair(std::tie(a, b), wanted);

    host(2, 699, 0, 0) = host(2, 650, 1, 1) = -1;
    a = place(host);
    const auto before = fetch(b);
    CHECK_THROWS(
        ream::linalg_error,
        "cholesky: 2 of 2100 matrices failed; the first is [2, 650], which is not positive definite, at pivot 2",
        g.into(std::tie(a, b), a, b));
    BOOST_CHECK(same_bits(fetch(a), host) && same_bits(fetch(b), before));
    const ream::errstate quiet(ream::on_failure::nan);
    CHECK_CLOSE(std::get<1>(g(a, b)), 1e-13, fetch(std::get<1>(whiten(a, b))));
}

BOOST_AUTO_TEST_CASE(into_refuses_destinations_that_do_not_fit) {
    auto g = ream::batched(whiten);
    array<double> a = place(covariances({4, 2, 2})), b(shape{4, 2, 1});
    array<float> narrow;
    CHECK_THROWS(ream::shape_error, "f has 2 results, but into was given 1", g.into(a, a, b));
    CHECK_THROWS(ream::shape_error, "result 1 of f has another element type", g.into(std::tie(a, narrow), a, b));
    view<double> too_short(b.data(), {3, 2, 1}), repeating(b.data(), {4, 2, 1}, {0, 1, 1});
    CHECK_THROWS(ream::shape_error, "shape (4, 2, 1) does not fit a destination of shape (3, 2, 1)",
                 g.into(std::tie(a, too_short), a, b));
    CHECK_THROWS(ream::shape_error, "repeats elements", g.into(std::tie(a, repeating), a, b));
}

BOOST_AUTO_TEST_CASE(every_kind_of_operation_is_mapped_item_by_item) {
    const array<double> a = place(random<double>({6, 3, 3}, 1)), other = place(random<double>({3, 3}, 2));
    for (const auto& [name, f] : vocabulary(other)) {
        BOOST_TEST_INFO_SCOPE(name);
        CHECK_CLOSE(ream::batched(f)(a), 1e-11, fetch(f(a)));
    }
}

BOOST_AUTO_TEST_CASE(captured_arrays_are_read_at_each_call_and_their_batch_lies_inside_an_item) {
    array<double> weights = place(random<double>({5, 2, 2}, 1));
    const array<double> x = place(random<double>({5, 2, 1}, 2));
    auto g = ream::batched([&](const expr& column) {
        const auto loss = [&](const expr& w) -> expr { return sum(matmul(w, column)); };
        return std::tuple(expr(batch_sum(matmul(weights, column))), grad(loss, weights), expr(weights));
    });
    for (int call = 0; call < 2; ++call) {
        const auto [total, slopes, same] = g(x);
        CHECK_CLOSE(reshape(total, {5, 2, 1}), 1e-14, fetch(matmul(sum(weights, 0), x)));
        CHECK_CLOSE(slopes, 0, fetch(broadcast_to(unsqueeze(transpose(x), 1), {5, 5, 2, 2})));
        CHECK_CLOSE(same, 0, fetch(broadcast_to(weights, {5, 5, 2, 2})));
        weights = weights * weights;
    }
}

BOOST_AUTO_TEST_CASE(a_loop_and_its_gradient_run_for_each_item) {
    const array<double> series = place(random<double>({9, 6, 2}, 1)), a = place(random<double>({9, 2, 2}, 2));
    // The rows of an item are the steps.
    const auto run = [](const expr& move, const expr& steps) {
        const auto step = [&](const expr& carry, const expr& x) {
            const expr next = expr(matmul(move, carry)) + x;
            return std::pair(next, expr(sum(next)));
        };
        return ream::scan(step, ream::zeros<double>({2, 1}), steps);
    };
    const auto results = [&](const expr& move, const expr& steps) {
        const auto loss = [&](const expr& m) -> expr { return sum(run(m, steps).first); };
        return std::tuple(grad(loss, move), run(move, steps).second);
    };
    const auto [slopes, sums] =
        ream::batched([&](const expr& move, const expr& rows) { return results(move, as_vectors(rows)); })(a, series);
    const auto [wanted_slopes, wanted_sums] = results(a, as_vectors(permute(series, {1, 0, 2})));
    CHECK_CLOSE(slopes, 1e-13, fetch(wanted_slopes));
    CHECK_CLOSE(sums, 1e-13, fetch(permute(wanted_sums, {1, 0, 2, 3})));
}

BOOST_AUTO_TEST_CASE(a_loop_of_one_step_keeps_its_items_apart_and_names_the_one_that_fails) {
    auto g = ream::batched([](const expr& x) {
        const auto step = [](const expr& carry, const expr& now) {
            return std::pair(expr(carry + now), expr(cholesky(now)));
        };
        const auto [last, ys] = ream::scan(step, ream::zeros<double>({1, 1}), unsqueeze(x, 0));
        return std::tuple(last, ys);
    });
    const auto [last, ys] = g(given({3, 1, 1}, {1, 4, 9}));
    CHECK_CLOSE(last, 0, values({3, 1, 1}, {1, 4, 9}));
    CHECK_CLOSE(ys, 0, values({3, 1, 1, 1}, {1, 2, 3}));
    CHECK_THROWS(ream::linalg_error, "1 of 3 matrices failed; the first is [2], which",
                 g(given({3, 1, 1}, {1, 4, -9})));
}

BOOST_AUTO_TEST_CASE(one_that_holds_a_capturing_lambda_can_be_assigned) {
    const auto scaling = [](double factor) {
        return ream::batched([by = given({1, 1}, {factor})](const expr& x) { return x * by; });
    };
    const array<double> x = given({2, 1, 1}, {1, 2});
    auto g = scaling(3), h = scaling(5);
    CHECK_CLOSE(h(x), 0, values({2, 1, 1}, {5, 10}));
    g = h;
    CHECK_CLOSE(g(x), 0, values({2, 1, 1}, {5, 10}));
    h = scaling(7);
    CHECK_CLOSE(h(x), 0, values({2, 1, 1}, {7, 14}));
}

BOOST_AUTO_TEST_CASE(what_differs_between_items_cannot_be_evaluated_or_used_as_an_index) {
    const array<double> a = place(random<double>({4, 3, 1}, 1));
    const array<std::int64_t> picks = given<std::int64_t>({2}, {2, 0}), own(shape{4, 1, 1});
    CHECK_CLOSE(ream::batched([&](const expr& x) { return take(x, picks, 0); })(a), 0, fetch(take(a, picks, 1)));
    CHECK_THROWS(ream::shape_error, "f cannot be mapped over a batch, because of its take",
                 ream::batched([](const expr& x, const auto& i) { return take(x, i, 0); })(a, own));
    CHECK_THROWS(ream::error, "depends on an argument of batched",
                 ream::batched([](const expr& x) { return eval(x); })(a));
}

BOOST_AUTO_TEST_CASE(assign_updates_views_and_arrays_together_from_their_old_values) {
    array<double> both = given({4}, {1, 2, 3, 4}), grown;
    const view<double> front(both.data(), {2}), back(both.data() + 2, {2});
    assign(std::tie(front, back, grown), back, 7, both);
    CHECK_CLOSE(both, 0, values({4}, {3, 4, 7, 7}));
    CHECK_CLOSE(grown, 0, values({4}, {1, 2, 3, 4}));
    assign(std::tuple(front, back), std::tuple(back, front));
    CHECK_CLOSE(both, 0, values({4}, {7, 7, 3, 4}));
    CHECK_THROWS(ream::shape_error, "assign", assign(std::tie(grown, back), front, both));
    CHECK_CLOSE(grown, 0, values({4}, {1, 2, 3, 4}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace batched_test
