// Batches of fits, whose problems move between slots: each must end as it would alone.
#include "../support/fits.hpp"

namespace fit_batches_test {

using namespace test;
using namespace test::fits;
using ream::fit_status;
using ream::shape;

namespace {

auto fit_each(const function& f, const expr& start, ream::least_squares_options o = {}) {
    o.batch_axes = std::max(o.batch_axes, 1);
    return ream::least_squares(f, start, o);
}

expr common_start(const shape& s) { return broadcast_to(column({1, 2, 0}), s); }

/// A loop over the times, with a carry that the batch shares, one that it does not, and data in its sequences.
expr decay_errors_by_steps(const expr& p, const expr& y) {
    const auto step = [&](const std::tuple<expr, expr>& carry, const std::tuple<expr, expr>& x) {
        const auto& [before, level] = carry;
        const auto& [time, seen] = x;
        const expr next = level * expr(exp(expr(at(p, 1) * expr(before - time))));
        return std::pair{std::tuple{time, next}, expr(next + at(p, 2) - seen)};
    };
    const std::tuple<expr, expr> xs{unsqueeze(decay_times(), -1), unsqueeze(permute(y, {2, 0, 1, 3}), -1)};
    return permute(ream::scan(step, std::tuple{column({0}), at(p, 0)}, xs).second, {1, 2, 0, 3, 4});
}

/// Each item halves x as often as its `guide` needs to fall below a tenth.
expr halved_until_small(const expr& x, const expr& guide) {
    using both = std::tuple<expr, expr>;
    const auto goes_on = [](const both& c) { return std::get<1>(c) > 0.1; };
    const auto halve = [](const both& c) { return both{0.5 * std::get<0>(c), 0.5 * std::get<1>(c)}; };
    return std::get<0>(ream::while_loop(goes_on, halve, both{x, at(guide, 0)}));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(generated_fits)

BOOST_AUTO_TEST_CASE(each_problem_of_a_batch_finds_its_own_parameters) {
    for (const std::int64_t count : {0, 3, 150}) {
        const expr truth = decay_parameters({count, 3, 1}), y = array<double>(decay(truth));
        const function residual = [&](const expr& p) -> expr { return decay(p) - y; };
        const auto found = fit_each(residual, common_start(truth.shape()));
        BOOST_TEST(found.converged());
        BOOST_TEST(std::ssize(found.outcomes) == count);
        CHECK_CLOSE(found.parameters, 1e-13, fetch(truth));
        if (count == 3) CHECK_CLOSE(ream::find_least_squares(residual, column({1, 2, 0})), 1e-13, fetch(truth));
    }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(fit_batches)

BOOST_AUTO_TEST_CASE(the_data_of_a_problem_follows_it_in_any_layout) {
    // As many problems as times, twice over, so that a mix-up of axes would have the right shape.
    const expr truth = decay_parameters({12, 12, 3, 1}), y = array<double>(decay(truth));
    const expr across = array<double>(permute(y, {2, 3, 1, 0})), backwards = array<double>(flip(y, 1));
    const expr per_row = place(random<double>({12, 1, 1, 1}, 3)), shifted = array<double>(y + per_row);
    const expr mixing = place(random<double>({12, 12, 12, 12}, 4));
    const lazy<bool> masked = array<bool>(mixing > 1);
    const std::vector<function> residuals{
        [&](const expr& p) -> expr {
            return decay(p) - permute(across, {3, 2, 0, 1});
        },
        [&](const expr& p) -> expr { return decay(p) - flip(backwards, 1); },
        [&](const expr& p) -> expr { return expr(decay(p) + per_row) - shifted; },
        [&](const expr& p) -> expr { return expr(decay(p) - y) / expr(batch_sum(y)); },
        [&](const expr& p) -> expr { return matmul(mixing, expr(decay(p) - y)); },
        [&](const expr& p) -> expr { return solve(expr(mixing + 9 * ream::eye<double>(12)), expr(decay(p) - y)); },
        [&](const expr& p) -> expr { return where(masked, 0, expr(decay(p) - y)); },
        [&](const expr& p) -> expr {
            return reshape(expr(reshape(decay(p), {144, 12}) - reshape(y, {144, 12})), y.shape());
        },
        [&](const expr& p) -> expr { return index(sum(stack(decay(p), expr(-y), 0), 0), 0, 0); },
        [&](const expr& p) -> expr {
            return take(expr(decay(p) - y), given<int>({5}, {0, 3, 5, 8, 11}), 2);
        },
        [&](const expr& p) -> expr {
            const auto add = [&](const expr& total, const expr& share) -> expr { return total + share * decay(p); };
            return ream::scan(add, expr(-y), given({2, 1, 1}, {0.25, 0.75}));
        },
        [&](const expr& p) { return decay_errors_by_steps(p, y); },
        [&](const expr& p) -> expr { return halved_until_small(decay(p), y) - halved_until_small(y, y); },
    };
    for (std::size_t k = 0; k < residuals.size(); ++k) {
        BOOST_TEST_INFO_SCOPE("form " << k);
        const auto found = fit_each(residuals[k], common_start(truth.shape()), {.batch_axes = 2});
        BOOST_TEST(found.converged());
        CHECK_CLOSE(found.parameters, 1e-12, fetch(truth));
    }
}

BOOST_AUTO_TEST_CASE(ill_conditioned_problems_of_a_long_batch_are_put_aside_and_still_count) {
    // In every seventh, the times are so close together that the exponential is nearly a parabola.
    host spans = fetch(ream::zeros<double>({2100, 1, 1}) + column({1}));
    for (std::int64_t k = 0; k < 2100; k += 7) spans(k, 0, 0) = 0.01;
    const expr span = place(spans), truth = decay_parameters({2100, 3, 1});
    const auto model = [&](const expr& p) {
        return decay(ream::concat({at(p, 0), expr(at(p, 1) * span), at(p, 2)}, -2));
    };
    const expr y = array<double>(model(truth)), start = array<double>(1.001 * truth);
    const function residual = [&](const expr& p) -> expr { return model(p) - y; };
    for (const std::int64_t last_step : {2, 1000}) {
        ream::fit_progress last{};
        const auto found =
            fit_each(residual, start,
                     {.progress = [&](const ream::fit_progress& now) { return (last = now).step < last_step; }});
        BOOST_TEST(found.converged() == (last_step == 1000));
        if (last_step == 1000) CHECK_CLOSE(found.parameters, 1e-10, fetch(truth));
        if (last_step == 2)
            BOOST_CHECK_CLOSE_FRACTION(last.value,
                                       fetch(batch_sum(squared_norm(residual(found.parameters)))).item() / 2, 1e-6);
    }
}

BOOST_AUTO_TEST_CASE(no_search_goes_round_in_the_rounding_errors_of_its_residual) {
    const expr truth = decay_parameters({256, 3, 1});
    for (const double offset : {0.0, 100.0}) {
        for (const double noise : {0.0, 1e-4, 0.05}) {
            BOOST_TEST_INFO_SCOPE("offset " << offset << ", noise " << noise);
            const expr y = array<double>(noisy_decay(truth, noise) + offset);
            const function residual = [&](const expr& p) -> expr { return expr(decay(p) + offset) - y; };
            BOOST_TEST(fit_each(residual, common_start(truth.shape()), {.steps = 100, .tolerance = 0}).converged());
        }
    }
}

BOOST_AUTO_TEST_CASE(a_bad_or_slow_problem_says_so_and_changes_no_bit_of_the_others) {
    const expr truth = decay_parameters({700, 3, 1});
    host y = fetch(noisy_decay(truth, 0.05)), start = fetch(common_start(truth.shape()));
    const auto run = [&] {
        const expr data = place(y);
        return fit_each([&](const expr& p) -> expr { return decay(p) - data; }, place(start),
                        {.steps = 40, .covariance = ream::fit_covariance::scaled});
    };
    const auto clean = run();
    y(5, 3, 0) = test::nan;
    start(6, 1, 0) = -1000;
    start(300, 1, 0) = -2;
    const auto spoiled = run();
    const host before = fetch(clean.parameters), after = fetch(spoiled.parameters);
    BOOST_TEST(clean.converged());
    BOOST_TEST((spoiled.outcomes[5].status == fit_status::not_finite));
    BOOST_TEST((spoiled.outcomes[6].status == fit_status::not_finite));
    BOOST_TEST((spoiled.outcomes[300].status == fit_status::out_of_steps));
    BOOST_TEST(spoiled.outcomes[300].steps == 40);
    BOOST_TEST(after(6, 1, 0) == -1000);
    BOOST_TEST(std::isnan(fetch(spoiled.covariance())(5, 0, 0)));
    for (std::int64_t k = 0; k < 700; ++k) {
        if (k != 5 && k != 6 && k != 300)
            BOOST_TEST(std::equal(&before(k, 0, 0), &before(k, 0, 0) + 3, &after(k, 0, 0)));
    }
}

BOOST_AUTO_TEST_CASE(problems_share_slots_through_loops_but_not_if_they_are_mixed) {
    const expr y = place(random<double>({2, 2500, 12, 1}, 1));
    const auto shares_slots = [](const function& f) {
        using namespace ream::detail;
        const value state = make_placeholder(result<double>({2, 2500, 3, 1}), "a state");
        const expr next = transpose(sum(ream::jacobian(f, expr(state)), -2));
        return slots<space>(state, value_as<double, space>(next), 1).moves_items();
    };
    BOOST_TEST(shares_slots([&](const expr& p) -> expr { return expr(decay(p) - y) / y; }));
    BOOST_TEST(shares_slots([&](const expr& p) -> expr { return reshape(decay_errors_by_steps(p, y), y.shape()); }));
    BOOST_TEST(shares_slots([&](const expr& p) { return halved_until_small(decay(p), y); }));
    BOOST_TEST(!shares_slots([](const expr& p) -> expr { return p * expr(batch_sum(p)); }));
}

BOOST_AUTO_TEST_CASE(progress_covers_every_problem_and_may_stop_the_fit) {
    const expr truth = decay_parameters({200, 3, 1}), y = noisy_decay(truth, 0.05), start = common_start(truth.shape());
    const function residual = [&](const expr& p) -> expr { return decay(p) - y; };
    const auto loss_at = [&](const expr& p) { return fetch(batch_sum(squared_norm(residual(p)))).item() / 2; };
    for (const std::size_t allowed : {1U, 3U, 1000U}) {
        std::vector<ream::fit_progress> reports;
        const auto note = [&](const ream::fit_progress& now) {
            return reports.push_back(now), reports.size() < allowed;
        };
        const auto found = fit_each(residual, start, {.progress = note});
        BOOST_CHECK_CLOSE_FRACTION(reports[0].value, loss_at(start), 1e-13);
        BOOST_CHECK_CLOSE_FRACTION(reports.back().value, loss_at(found.parameters), 1e-13);
        BOOST_CHECK_CLOSE_FRACTION(reports.back().value, found.value(), 1e-13);
        const auto stopped = std::count_if(found.outcomes.begin(), found.outcomes.end(),
                                           [](const ream::fit_outcome& o) { return o.status == fit_status::stopped; });
        BOOST_TEST(stopped == reports.back().unfinished);
        BOOST_TEST(stopped == (allowed < 1000 ? 200 : 0));
        for (std::size_t k = 1; k < reports.size(); ++k)
            BOOST_TEST(reports[k].value <= reports[k - 1].value * (1 + 1e-13));
    }
}

BOOST_AUTO_TEST_CASE(problems_that_read_each_other_are_refused) {
    const expr start = decay_parameters({70, 3, 1});
    CHECK_THROWS(ream::error, "depend on the parameters of others",
                 fit_each([](const expr& p) -> expr { return p - expr(batch_mean(p)); }, start));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fit_batches_test
