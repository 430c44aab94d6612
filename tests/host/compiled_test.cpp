// Compiled stages against tiles: results, failures, neighbours, and the choice between the two.
#include <bit>
#include <ream/inspect.hpp>
#include <ream/scan.hpp>

#include "../kernels/cholesky.hpp"
#include "../kernels/eigh.hpp"
#include "../kernels/lu.hpp"
#include "../kernels/svd.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"
#include "heap.hpp"
#include "thread_count.hpp"

namespace compiled_test {

#ifdef REAM_WITH_COMPILER

using namespace test;
using ream::host_engine;
using ream::shape;
using std::int64_t;

namespace {

using expr = lazy<double>;
using results = std::tuple<expr, expr, expr>;
using model = results (*)(const expr& a, const expr& x);

array<double> positive(int64_t count, int64_t n = 3) {
    return matrices<double>({count, n, n}, spectrum::random, symmetry::positive, 1);
}

expr nll(const expr& sigma, const expr& x) {
    const expr l = cholesky(sigma), z = solve_triangular(l, x, ream::lower);
    return 0.5 * sum(z * z) + sum(log(diagonal(l)));
}

results gaussian(const expr& a, const expr& x) { return ream::value_and_grad(nll, a, x); }

/// The items that are not finite are dropped, and the gradient in a shared vector is summed.
results shared_mean(const expr& a, const expr& x) {
    const auto total = [&](const expr& sigma, const expr& mu) -> expr {
        return batch_sum(where(sum(x) < 1e3, nll(sigma, x - mu), 0));
    };
    return ream::value_and_grad(total, a, expr(random<double>({3, 1}, 5)));
}

results curvature(const expr& a, const expr& x) {
    const auto energy = [&](const expr& f) -> expr { return square(det(f) - 2) + log(sum(square(matmul(f, x))) + 1); };
    return {energy(a), ream::grad(energy, a), ream::hessian(energy, a)};
}

results spectra(const expr& a, const expr& x) {
    const auto f = [](const expr& m, const expr& v) -> expr { return sum(eigvalsh(m) * v) + sum(svdvals(m + v) * v); };
    return ream::value_and_grad(f, a, x);
}

expr filter(const expr& a, const expr& noise, const expr& steps) {
    const auto step = [&](const auto& state, const expr& seen) {
        const auto& [p, total] = state;
        return std::tuple{expr(0.5 * p + a + noise * seen), expr(total + nll(p, diagonal(p)))};
    };
    return std::get<1>(ream::scan(step, std::tuple{a, expr(sum(a))}, steps));
}

/// The noise is shared, so its gradient is summed over the batch and the steps.
results looped(const expr& a, const expr& x) {
    const expr steps = stack(std::vector<expr>(5, sum(x * x)), 0);
    return ream::value_and_grad([&](const expr& m, const expr& noise) { return filter(m, noise, steps); }, a,
                                expr(index(positive(1), 0, 0)));
}

template <class Function>
auto on(host_engine engine, Function f) {
    const ream::use_engine chosen(engine);
    return f();
}

template <class... Xs>
auto compiled(const Xs&... xs) {
    return on(host_engine::compiled, [&] { return ream::eval(xs...); });
}

template <class... Xs>
std::string failure_on(host_engine engine, const Xs&... xs) {
    return message_of<ream::linalg_error>([&] { on(engine, [&] { return ream::eval(xs...); }); });
}

void check_against_tiles(const results& wanted) {
    const auto [a, b, c] = compiled(wanted);
    const auto want = on(host_engine::tiles, [&] { return ream::eval(wanted); });
    CHECK_CLOSE(a, 1e-11, std::get<0>(want));
    CHECK_CLOSE(b, 1e-11, std::get<1>(want));
    CHECK_CLOSE(c, 1e-11, std::get<2>(want));
}

bool holds(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

struct fussy {
    static double value(double x) { return x > 100 ? throw std::range_error("too large") : 2 * x; }
    static double derivative(double /*x*/) { return 2; }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(compiled_stages)

BOOST_AUTO_TEST_CASE(models_agree_with_tiles_either_side_of_a_pack) {
    for (const model f : {gaussian, shared_mean, curvature, spectra, looped}) {
        for (const int64_t count : {1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 33, 1100}) {
            const results wanted = f(positive(count), random<double>({count, 3, 1}, 2));
            const std::string text = on(host_engine::automatic, [&] { return ream::explain(wanted); });
            BOOST_TEST_INFO_SCOPE(text);
            BOOST_TEST((holds(text, ", compiled: ") && !holds(text, "not compiled")));
            check_against_tiles(wanted);
        }
    }
}

BOOST_AUTO_TEST_CASE(decompositions_that_count_or_join_statuses_are_compiled) {
    const expr a = positive(37), x = random<double>({37, 3, 3}, 2);
    const auto by_vectors = [](const expr& m, const expr& w) -> expr { return sum(w * square(svd(m).u)); };
    const auto by_factors = [](const expr& m, const expr& w) -> expr { return sum(square(lu_solve(lu_factor(m), w))); };
    const auto by_pencil = [](const expr& m, const expr& w) -> expr { return sum(square(eigh(w, m).vectors)); };
    for (const results& wanted :
         {results(ream::value_and_grad(by_vectors, a, x)), results(ream::value_and_grad(by_factors, a, x)),
          results(ream::value_and_grad(by_pencil, a, x))}) {
        const std::string text = on(host_engine::automatic, [&] { return ream::explain(wanted); });
        BOOST_TEST((holds(text, ", compiled: ") && !holds(text, "not compiled")), text);
        check_against_tiles(wanted);
    }
}

BOOST_AUTO_TEST_CASE(a_failure_reads_as_in_tiles_and_changes_no_bit_of_a_neighbour) {
    for (const model f : {gaussian, looped}) {
        // The last pack overlaps the one before, where a failure must count once.
        for (const int64_t count : {3, 7, 21, 1100}) {
            array<double> a = positive(count);
            const array<double> x = random<double>({count, 3, 1}, 2);
            const auto sound = compiled(f(a, x));
            a(count - 1, 1, 1) = -1;
            a(count / 2, 2, 0) = test::nan;
            BOOST_TEST(holds(failure_on(host_engine::compiled, f(a, x)), "2 of "));
            BOOST_TEST(failure_on(host_engine::compiled, f(a, x)) == failure_on(host_engine::tiles, f(a, x)));
            const ream::errstate quiet(ream::on_failure::nan);
            const array<double> gradient = std::get<1>(compiled(f(a, x)));
            int64_t changed = 0;
            for (int64_t i = 0; i < gradient.size(); ++i)
                changed += gradient.data()[i] == std::get<1>(sound).data()[i] ? 0 : 1;
            BOOST_TEST(changed == 2 * 9);
        }
    }
}

BOOST_AUTO_TEST_CASE(the_first_failure_in_time_is_reported) {
    array<double> steps(shape{4, 20, 1, 1});
    steps(2, 3, 0, 0) = steps(1, 17, 0, 0) = steps(1, 19, 0, 0) = -100;
    const expr after = cholesky(filter(positive(20), ream::eye<double>(3), steps));
    BOOST_TEST(holds(failure_on(host_engine::compiled, after), "2 of 20 matrices failed; the first is [17]"));
    BOOST_TEST(failure_on(host_engine::compiled, after) == failure_on(host_engine::tiles, after));
}

BOOST_AUTO_TEST_CASE(a_failed_component_changes_no_bit_of_the_others) {
    array<double> a(reshape(positive(60), {3, 20, 3, 3}));
    const array<double> x = random<double>({20, 3, 1}, 2);
    const array<double> sound = std::get<1>(compiled(gaussian(a, x)));
    for (int64_t i = 0; i < 20; ++i) a(2, i, 0, 0) = -1;
    const ream::errstate quiet(ream::on_failure::nan);
    const array<double> gradient = std::get<1>(compiled(gaussian(a, x)));
    BOOST_TEST(same_bits<double>(fetch(slice(gradient, 0, 0, 2)), fetch(slice(sound, 0, 0, 2))));
}

BOOST_AUTO_TEST_CASE(what_is_dropped_changes_no_bit_of_a_sum_on_any_number_of_threads) {
    const array<double> a = positive(9001);
    array<double> x = random<double>({9001, 3, 1}, 2);
    const auto gradient_with = [&](double dropped, int threads) {
        const thread_count scope(threads);
        for (const int64_t i : {0, 5, 4000, 8990, 9000}) x(i, 1, 0) = dropped;
        return std::get<2>(compiled(shared_mean(a, x)));
    };
    const array<double> want = gradient_with(1e4, 1);
    for (const int threads : {1, 2, 3}) BOOST_TEST(same_bits(gradient_with(test::nan, threads), want));
    check_against_tiles(shared_mean(a, x));
}

BOOST_AUTO_TEST_CASE(a_run_allocates_nothing_even_when_it_first_meets_a_failure) {
    array<double> a = positive(100);
    ream::plan p(looped(a, random<double>({100, 3, 1}, 2)));
    p.run();
    a(7, 0, 0) = test::nan;
    const ream::errstate quiet(ream::on_failure::nan);
    BOOST_TEST(bytes_allocated_by([&] { p.run(); }) == 0U);
    BOOST_TEST(std::isnan(std::get<0>(p.run())(7, 0, 0)));
}

BOOST_AUTO_TEST_CASE(in_a_value_zero_times_nan_is_nan_even_beside_a_derivative) {
    array<double> a = positive(20);
    a(3, 0, 1) = test::nan;
    const expr identity = ream::eye<double>(3);
    // Its pullback is the very product that follows.
    const auto [y, pull] = ream::vjp([&](const expr& m) -> expr { return matmul(m, transpose(a)); }, positive(20));
    const expr derivative = pull(broadcast_to(identity, a.shape()));
    const auto [unused, product, scaled] =
        compiled(derivative, matmul(broadcast_to(identity, a.shape()), a), matmul(a, identity) * identity);
    BOOST_TEST(std::isnan(product(3, 2, 1)));
    BOOST_TEST(std::isnan(scaled(3, 0, 2)));
}

BOOST_AUTO_TEST_CASE(elementwise_operations_give_the_bits_of_tiles) {
    const expr a = random<double>({50, 3, 3}, 1), x = random<double>({50, 3, 1}, 2);
    const expr y = (a * x + a) * -0.0 + sum(a * a) / x + exp(a) * sin(x) - pow(abs(a), x) * tanh(a / 3);
    BOOST_TEST(holds(ream::explain(y), ", compiled: "));
    BOOST_TEST(same_bits(compiled(y), on(host_engine::tiles, [&] { return ream::eval(y); })));
}

BOOST_AUTO_TEST_CASE(an_exception_from_a_users_function_passes_through) {
    array<double> a = positive(40);
    const expr y = sum(ream::elementwise<fussy>(a));
    CHECK_CLOSE(compiled(y), 1e-14, fetch(2 * sum(a)));
    a(39, 0, 0) = 101;
    CHECK_THROWS(std::range_error, "too large", compiled(y));
}

BOOST_AUTO_TEST_CASE(a_loop_gathers_by_index) {
    for (const int64_t count : {1, 4, 9, 16, 37}) {
        const expr points = random<double>({11, 3, 1}, 1), own = random<double>({count, 11, 1}, 2);
        const auto indices = [](const shape& s) {
            array<int64_t> made(s);
            for (int64_t i = 0; i < made.size(); ++i) made.data()[i] = i * 7 % 22 - 11;
            return made;
        };
        array<int64_t> visited = indices({3, count});
        const array<int64_t> rows = indices({4, 3});
        const expr start = random<double>({count, 3, 1}, 3);
        const auto walk = [&](const expr& from, int axis, const array<int64_t>& steps) -> expr {
            const auto step = [&](const expr& carry, const lazy<int64_t>& at) -> expr {
                return carry * take(from, at, axis);
            };
            return ream::scan(step, start, steps);
        };
        const expr by_item = walk(points, 0, visited), by_row = walk(own, -2, rows);
        for (const expr& y : {by_item, by_row}) {
            const std::string text = on(host_engine::compiled, [&] { return ream::explain(y); });
            BOOST_TEST((text.starts_with("host: 1 stage\n") && holds(text, ", compiled: ")), text);
        }
        const auto total = [&](const expr& x) { return batch_sum(sum(walk(x, 0, visited))); };
        check_against_tiles({by_item, by_row, ream::grad(total, points)});
        visited.data()[count] = 11;
        visited.data()[2 * count] = -12;
        CHECK_THROWS(ream::shape_error, "index 11 is out of range for an axis of extent 11", compiled(by_item));
    }
}

BOOST_AUTO_TEST_CASE(an_update_in_place_happens_once) {
    array<double> a = random<double>({21, 3, 3}, 1);
    const array<double> x = random<double>({21, 3, 1}, 2), want = fetch(a + x);
    const ream::use_engine chosen(host_engine::compiled);
    a = a + x;
    BOOST_TEST(same_bits(a, want));
}

BOOST_AUTO_TEST_CASE(a_result_too_large_for_the_cache_is_whole) {
    constexpr int64_t period = 1001, copies = 470;
    array<double> few = positive(period);
    few(1000, 1, 1) = few(17, 0, 0) = -1;
    const array<double> many(reshape(broadcast_to(few, {copies, period, 3, 3}), {copies * period, 3, 3}));
    const ream::errstate quiet(ream::on_failure::nan);
    const array<double> want = compiled(cholesky(few)), got = compiled(cholesky(many));
    int64_t wrong = 0;
    for (int64_t k = 0; k < got.size(); ++k)
        wrong += std::bit_cast<int64_t>(got.data()[k]) == std::bit_cast<int64_t>(want.data()[k % want.size()]) ? 0 : 1;
    BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_CASE(explain_says_why_a_stage_is_not_compiled) {
    const expr a = positive(8), large = positive(8, 40), steps = random<double>({4, 8, 1, 1}, 1);
    const ream::use_engine chosen(host_engine::automatic);
    BOOST_TEST(holds(on(host_engine::tiles, [&] { return ream::explain(cholesky(a)); }), "the engine is set to tiles"));
    BOOST_TEST(holds(ream::explain(cholesky(large)), "(not compiled: its matrices are too large)"));
    BOOST_TEST(holds(ream::explain(sum(ream::cast<float>(a))), "mixes single and double"));
    const auto coupled = [](const expr& carry, const expr& x) { return expr(carry + batch_sum(carry * x)); };
    BOOST_TEST(holds(ream::explain(ream::scan(coupled, a, steps)), "a loop reduces over the batch"));
    const expr square = positive(64, 16);
    BOOST_TEST(holds(ream::explain(matmul(square, square)), "large products alone"));
    const auto recurrence = [](int64_t length) {
        const auto step = [](const expr& carry, const expr& x) { return expr(tanh(carry + x)); };
        return ream::explain(ream::scan(step, random<double>({length, 1}, 1), random<double>({100, length, 1}, 2)));
    };
    BOOST_TEST(holds(recurrence(64), "most lanes idle"), recurrence(64));
    BOOST_TEST(holds(recurrence(2), "1 item, compiled: "), recurrence(2));
}

BOOST_AUTO_TEST_CASE(a_compiled_plan_can_be_listed_and_profiled) {
    const expr l = cholesky(positive(5000, 2));
    ream::plan p(matmul(l, transpose(l)));
    const std::string listing = ream::explain_compiled(p);
    BOOST_TEST((listing.starts_with("stage 1:\n") && holds(listing, "loop over items\n") && holds(listing, "= sqrt %")),
               listing);
    const ream::plan_profile times = ream::profile(p);
    BOOST_TEST_REQUIRE(times.nodes.size() == 2U);
    for (const auto& n : times.nodes) BOOST_TEST((n.stage == 1 && n.calls == 1 && n.seconds > 0));
}

BOOST_AUTO_TEST_CASE(eval_compiles_only_a_long_batch_whatever_ran_before) {
    const ream::use_engine chosen(host_engine::automatic);
    for (const auto& [count, engine] : {std::pair{1000, host_engine::tiles}, {70000, host_engine::compiled}}) {
        const expr a = reshape(broadcast_to(positive(1000), {count / 1000, 1000, 3, 3}), {count, 3, 3});
        const expr y = std::get<1>(gaussian(ream::eval(a), random<double>({count, 3, 1}, 2)));
        const array<double> by_code = compiled(y), by_tiles = on(host_engine::tiles, [&] { return ream::eval(y); });
        BOOST_TEST(!same_bits(by_code, by_tiles));
        BOOST_TEST(same_bits(ream::eval(y), engine == host_engine::tiles ? by_tiles : by_code));
    }
}

BOOST_AUTO_TEST_SUITE_END()

#endif

}  // namespace compiled_test
