// reverse_scan, beside the plain loop that it stands for.
#include <ream/scan.hpp>

#include "../kernels/cholesky.hpp"
#include "../support/test.hpp"

namespace reverse_scan_test {

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(reversed_loops)

using real = lazy<double>;
using host = ream::array<double>;

lazies<double> recur(const lazies<double>& x, bool scanned, bool sums_batch = false) {
    const auto step = [&](const real& h, const real& input) {
        const real next = sin(matmul(x[1], sums_batch ? real(batch_sum(h)) : h) + input);
        return std::pair{next, real(sum(next * h))};
    };
    if (scanned) {
        const auto [last, ys] = ream::reverse_scan(step, x[0], x[2]);
        return {last, ys};
    }
    real h = x[0];
    lazies<double> ys;
    for (std::int64_t t = x[2].shape()[0] - 1; t >= 0; --t) {
        const auto [next, y] = step(h, index(x[2], 0, t));
        h = next;
        ys.insert(ys.begin(), y);
    }
    return {h, stack(ys, 0)};
}

BOOST_AUTO_TEST_CASE(reverse_scan_has_the_values_and_derivatives_of_the_plain_loop) {
    // The last is long and wide enough to be cut into segments, with some steps left over.
    for (const shape& xs : {shape{1, 2, 1}, shape{5, 9, 2, 1}, shape{19, 3500, 2, 1}}) {
        const std::vector<host> x{random<double>({2, 1}, 1), 0.3 * random<double>({2, 2}, 2), random<double>(xs, 3)};
        const lazies<double> placed{place(x[0]), place(x[1]), place(x[2])};
        const auto slope = [&](bool scanned) {
            const auto loss = [&](const real& w) -> real {
                return batch_sum(recur({placed[0], w, placed[2]}, scanned)[1]);
            };
            return ream::grad(loss, placed[1]);
        };
        for (std::size_t k = 0; k < 2; ++k) CHECK_CLOSE(recur(placed, true)[k], 1e-14, fetch(recur(placed, false)[k]));
        CHECK_CLOSE(slope(true), 1e-11, fetch(slope(false)));
        if (xs.size() > 1000) continue;
        // A shared start that the body sums over the batch takes its first step before the loop.
        for (std::size_t k = 0; k < 2; ++k)
            CHECK_CLOSE(recur(placed, true, true)[k], 1e-13, fetch(recur(placed, false, true)[k]));
        CHECK_DERIVATIVES(
            double, [](const auto& v) { return recur(v, true); }, x);
    }
}

BOOST_AUTO_TEST_CASE(reverse_scan_names_itself_and_the_failure_that_it_meets_first) {
    const auto step = [](const real& total, const real& a) -> real { return total + cholesky(a); };
    host a = ream::full({4, 6, 1, 1}, 1.0);
    a(0, 1, 0, 0) = a(2, 4, 0, 0) = -1;
    const real start = place(host(ream::zeros<double>({6, 1, 1})));
    CHECK_THROWS(ream::linalg_error, "1 of 6 matrices failed; the first is [4]",
                 fetch(ream::reverse_scan(step, start, real(place(a)))));
    CHECK_THROWS(ream::shape_error, "ream::reverse_scan: xs has rank 0",
                 ream::reverse_scan(step, start, real(place(host(ream::full(shape{}, 1.0))))));
    CHECK_CLOSE(ream::reverse_scan(step, start, real(slice(place(a), 0, 0, 0))), 0, fetch(start));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace reverse_scan_test
