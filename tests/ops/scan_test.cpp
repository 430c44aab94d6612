// scan, beside the plain loop that it stands for.
#include <ream/scan.hpp>
#include <ream/tensor.hpp>
#include <ream/tensor_map.hpp>

#include "../kernels/lstsq.hpp"
#include "../kernels/matrix_functions.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"

namespace scan_test {

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(loops)

using real = lazy<double>;
using host = ream::array<double>;
template <class Key = std::string>
using map = ream::tensor_map<double, Key, space>;

/// A recurrence with a matrix carry, a captured weight and an output, by `scan` or by a plain loop.
lazies<double> recur(const lazies<double>& x, bool scanned) {
    const auto step = [&](const real& h, const real& input) {
        const real next = sin(matmul(x[1], h) + input);
        return std::pair{next, real(sum(next * h))};
    };
    if (scanned) {
        const auto [last, ys] = ream::scan(step, x[0], x[2]);
        return {last, ys};
    }
    real h = x[0];
    lazies<double> ys;
    for (std::int64_t t = 0; t < x[2].shape()[0]; ++t) {
        const auto [next, y] = step(h, index(x[2], 0, t));
        h = next;
        ys.push_back(y);
    }
    return {h, stack(ys, 0)};
}

BOOST_AUTO_TEST_CASE(scan_has_the_values_and_derivatives_of_the_plain_loop) {
    // The last is long and wide enough to be cut into segments, with some steps left over.
    for (const shape& xs : {shape{1, 2, 1}, shape{5, 9, 2, 1}, shape{19, 3500, 2, 1}}) {
        const std::vector<host> x{random<double>({2, 1}, 1), 0.3 * random<double>({2, 2}, 2), random<double>(xs, 3)};
        const lazies<double> placed{place(x[0]), place(x[1]), place(x[2])};
        for (std::size_t k = 0; k < 2; ++k) CHECK_CLOSE(recur(placed, true)[k], 1e-14, fetch(recur(placed, false)[k]));
        if (xs.size() < 1000)
            CHECK_DERIVATIVES(
                double, [](const auto& v) { return recur(v, true); }, x);

        const auto derivatives = [&](bool scanned) {
            const auto loss = [&](const real& h, const real& w, const real& inputs) -> real {
                const auto y = recur({h, w, inputs}, scanned);
                return batch_sum(sum(y[0] * y[0])) + batch_sum(y[1]);
            };
            const auto [h, w, inputs] = ream::grad(loss, placed[0], placed[1], placed[2]);
            const auto slope = [&](const real& v) {
                return sum(std::get<1>(ream::grad(loss, placed[0], v, placed[2])));
            };
            return std::vector<host>{fetch(h), fetch(w), fetch(inputs), fetch(ream::grad(slope, placed[1]))};
        };
        const auto got = derivatives(true), want = derivatives(false);
        for (std::size_t k = 0; k < 4; ++k) BOOST_TEST(mismatch(got[k], want[k], 1e-11) == "");
    }
}

BOOST_AUTO_TEST_CASE(scan_builds_its_body_once_and_takes_tuples_and_no_steps) {
    int calls = 0;
    const auto body = [&](const auto& carry, const auto& x) {
        ++calls;
        return std::tuple{std::get<1>(carry), std::get<0>(carry) + std::get<1>(carry) * x};
    };
    const auto ones = place(host(ream::full({40}, 1.0)));
    BOOST_TEST(fetch(std::get<0>(ream::scan(body, std::tuple{0.0, 1.0}, ones))).item() == 102334155);
    BOOST_TEST(calls == 1);
    BOOST_TEST(fetch(std::get<1>(ream::scan(body, std::tuple{0.0, 1.0}, slice(ones, 0, 0, 0)))).item() == 1);
}

BOOST_AUTO_TEST_CASE(scan_lets_items_read_each_other) {
    const auto step = [](const real& c, const real& x) -> real { return matmul(slice(c, 0, -1, -301, -1), x) + 1; };
    const auto xs = place(random<double>({3, 300, 2, 2}, 4));
    real expected = index(xs, 0, 0);
    for (int t = 0; t < 3; ++t) expected = step(expected, index(xs, 0, t));
    CHECK_CLOSE(ream::scan(step, index(xs, 0, 0), xs), 1e-14, fetch(expected));
}

BOOST_AUTO_TEST_CASE(scan_reports_bad_shapes_and_failed_matrices) {
    const auto xs = place(host({3, 1, 1}, {4, -1, 9}));
    const auto total = [](const real& c, const real& x) -> real { return c + cholesky(x); };
    CHECK_THROWS(ream::linalg_error, "cholesky: the matrix is not positive definite",
                 fetch(ream::scan(total, 0.0, xs)));
    // In a batch it is the first failure in time, although the first tile fails too.
    host batch(ream::full({3, 300, 1, 1}, 4.0));
    batch(2, 0, 0, 0) = batch(1, 299, 0, 0) = -1;
    CHECK_THROWS(ream::linalg_error, "1 of 300 matrices failed; the first is [299]",
                 fetch(ream::scan(total, 0.0, place(batch))));
    const ream::errstate quiet(ream::on_failure::nan);
    CHECK_CLOSE(slice(ream::scan(total, 0.0, place(batch)), 0, 0, 2), 0, host({2, 1, 1}, {test::nan, 6}));
    BOOST_TEST(std::isnan(fetch(ream::scan(total, 0.0, xs)).item()));
    CHECK_THROWS(ream::shape_error, "rank 0", ream::scan(total, 0.0, real(1.0)));
}

using state = std::tuple<real, real>;
using body = std::function<state(const state&, const real&)>;

state looped(const body& step, const state& start, const real& xs, bool scanned) {
    if (scanned) return ream::scan(step, start, xs);
    state carry = start;
    for (std::int64_t t = 0; t < xs.shape()[0]; ++t) carry = step(carry, index(xs, 0, t));
    return carry;
}

/// Compares both carries, and their gradient in the start, with those of the plain loop.
void check_beside_plain_loop(const body& step, const host& first, const host& second, const host& xs) {
    const auto results = [&](bool scanned) {
        const auto run = [&](const real& a, const real& b) -> state {
            const auto [c, d] = looped(step, {a, b}, place(xs), scanned);
            // However few its steps, a scan gives each item the carries that would take on the batch.
            const real batch = 0 * sum(place(xs), 0);
            return {c + batch, d + batch};
        };
        const auto [last, pull] = ream::vjp(run, real(place(first)), real(place(second)));
        const auto [a, b] = pull(std::get<0>(last), std::get<1>(last));
        return std::vector<host>{fetch(std::get<0>(last)), fetch(std::get<1>(last)), fetch(a), fetch(b)};
    };
    const auto got = results(true), want = results(false);
    for (std::size_t k = 0; k < got.size(); ++k) BOOST_TEST(mismatch(got[k], want[k], 1e-12) == "");
}

BOOST_AUTO_TEST_CASE(a_scan_differentiates_what_it_solves_with_a_captured_matrix) {
    using solver = std::function<real(const real&, const real&)>;
    const std::vector<solver> solvers{
        [](const real& a, const real& b) -> real { return solve(a, b); },
        [](const real& a, const real& b) -> real { return lstsq(a, b); },
        [](const real& a, const real& b) -> real { return matmul(sqrtmh(a), b); },
    };
    const auto xs = place(random<double>({3, 5, 2, 1}, 5));
    for (const solver& apply : solvers) {
        const auto end = [&](const lazies<double>& v) -> lazies<double> {
            const real a = v[0] + transpose(v[0]);
            const body step = [&](const state& c, const real& x) -> state {
                return {apply(a, std::get<0>(c) + x), std::get<0>(c)};
            };
            return {std::get<0>(looped(step, {v[1], v[1]}, xs, true))};
        };
        CHECK_DERIVATIVES(double, end, {values({2, 2}, {1, 0.25, 0, 2}), random<double>({5, 2, 1}, 6)});
    }
}

BOOST_AUTO_TEST_CASE(a_carry_that_changes_shape_gives_what_the_plain_loop_gives) {
    const std::vector<body> steps{
        [](const state& c, const real& x) -> state {
            return {sum(std::get<0>(c)) + x, std::get<1>(c)};
        },
        [](const state& c, const real& x) -> state {
            return {sum(std::get<1>(c), -2), std::get<0>(c) * x};
        },
        [](const state& c, const real& x) -> state {
            return {batch_sum(std::get<0>(c)) + x, std::get<0>(c)};
        },
        // The first carry grows to a column, whose sum counts each entry.
        [](const state& c, const real& x) -> state {
            return {std::get<0>(c) + std::get<1>(c) * x, std::get<1>(c) + sum(std::get<0>(c))};
        },
    };
    for (const body& step : steps) {
        for (const shape& xs : {shape{0, 1, 1}, shape{1, 4, 1, 1}, shape{2, 1, 1}, shape{5, 4, 1, 1}}) {
            check_beside_plain_loop(step, random<double>({3, 1}, 7), random<double>({3, 1}, 8), random<double>(xs, 9));
            check_beside_plain_loop(step, random<double>({1, 1}, 7), random<double>({3, 1}, 8), random<double>(xs, 9));
        }
    }
}

BOOST_AUTO_TEST_CASE(a_body_that_does_other_work_once_it_has_a_batch_gives_what_the_plain_loop_gives) {
    const std::vector<std::function<real(const real&)>> by_rank{
        [](const real& c) -> real { return slice(c, 1, 0, 1); },
        [](const real& c) -> real { return cumsum(c, 1); },
        [](const real& c) -> real {
            return take(c, {1, 0}, 1);
        },
        [](const real& c) -> real { return c + sum(c, 1); },
        [](const real& c) -> real { return c * static_cast<double>(c.shape().size()); },
        [](const real& c) -> real {
            return c + ream::full({2, 2}, static_cast<double>(c.shape().rank()));
        },
        [](const real& c) -> real { return c + batch_sum(real(ream::full(c.shape(), 1.0))); },
    };
    for (const auto& f : by_rank) {
        const body step = [&](const state& c, const real& x) -> state { return {f(std::get<0>(c)) + x, x}; };
        check_beside_plain_loop(step, random<double>({2, 2}, 7), host(shape{3, 2, 2}), random<double>({2, 3, 2, 2}, 9));
    }
}

BOOST_AUTO_TEST_CASE(a_shared_start_that_meets_a_batch_runs_as_one_loop) {
    const body step = [](const state& c, const real& x) -> state {
        const auto& [m, p] = c;
        const real both = concat(lazies<double>{transpose(m), 0.5 * m}, -2);
        return {cholesky(m + x), matmul(ream::eye<double>(1) + p, sum(both))};
    };
    const state start{given({1, 1}, {2}), given({1, 1}, {3})};
    const std::string schedule = ream::explain(looped(step, start, place(host(ream::full({6, 9, 1, 1}, 1.0))), true));
    BOOST_TEST(schedule.find("cholesky") == schedule.rfind("cholesky"));
}

BOOST_AUTO_TEST_CASE(a_carry_whose_shape_never_settles_or_whose_keys_change_is_refused) {
    const real xs = array<double>({4, 1, 1}), column = array<double>({3, 1});
    const body turns = [](const state& c, const real&) -> state { return {transpose(std::get<0>(c)), std::get<1>(c)}; };
    CHECK_THROWS(ream::shape_error, "the shapes never settle", looped(turns, {column, column}, xs, true));
    const body grows = [](const state& c, const real& x) -> state {
        return {concat(lazies<double>{std::get<0>(c), x}, -2), std::get<1>(c)};
    };
    CHECK_THROWS(ream::shape_error, "or write a for loop", looped(grows, {column, column}, xs, true));

    const auto renames = [](const map<>& m, const real&) { return m.erase("a").insert("c", m.lookup("a")); };
    CHECK_THROWS(ream::shape_error, "f was given [a], [b] to carry, but returned [b], [c]; a carry must keep its keys",
                 ream::scan(renames, map<>{{"a", column}, {"b", column}}, xs));
}

BOOST_AUTO_TEST_CASE(a_float_gradient_does_not_drift_over_a_long_loop) {
    using single = lazy<float>;
    constexpr std::int64_t steps = 5000;
    // Added one by one in float, so many tenths are off by 4e-5.
    const single tenths = place(ream::array<float>(ream::full({steps, 1, 1}, 0.1F))), tenth = index(tenths, 0, 0);
    using loss = std::function<single(const single&)>;
    using float_body = std::function<std::pair<single, single>(const single&, const single&)>;
    const auto total = [&](const float_body& step, const single& start) -> single {
        return batch_sum(ream::scan(step, start, tenths).second);
    };
    const loss captured = [&](const single& p) {
        return total([&](const single& c, const single& x) { return std::pair<single, single>{c, p * x}; }, tenth);
    };
    const loss carried = [&](const single& p) {
        return total([](const single& c, const single& x) { return std::pair<single, single>{c, c * x}; }, p);
    };
    const auto unrolled = [&](bool sliced) -> loss {
        return [&, sliced](const single& p) {
            single sum = tenth;
            for (std::int64_t t = 0; t < steps; ++t) sum += (sliced ? single(slice(p, -1, 0, 1)) : p) * tenth;
            return sum;
        };
    };
    const auto slope = [](const loss& f, const shape& s) { return sum(ream::grad(f, single(array<float>(s)))); };
    const auto want = values<float>({1, 1}, {500});
    for (const loss& f : {captured, carried, unrolled(false)}) CHECK_CLOSE(slope(f, {1, 1}), 2e-6, want);
    CHECK_CLOSE(slope(unrolled(true), {1, 2}), 2e-6, want);

    // The correction of an infinite sum would be NaN.
    const loss steep = [&](const single& p) { return captured(p) * std::numeric_limits<float>::infinity(); };
    BOOST_TEST(fetch(slope(steep, {1, 1})).item() == std::numeric_limits<float>::infinity());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace scan_test
