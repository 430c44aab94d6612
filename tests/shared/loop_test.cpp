// scan, beside the plain loop that it stands for.
#include <ream/scan.hpp>
#include <ream/tensor_map.hpp>

#include "../kernels/cholesky.hpp"
#include "../support/test.hpp"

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
    CHECK_THROWS(ream::error, "an argument of scan",
                 ream::scan([](const real& c, const real&) { return real(ream::eval(c)); }, 0.0, xs));
}

BOOST_AUTO_TEST_SUITE_END()
