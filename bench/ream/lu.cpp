// LU and what is computed from it.
#include <algorithm>
#include <cmath>

#include "offer.hpp"

namespace bench {
namespace {

/// One matrix whose order is a square number, as a tensor of four equal axes.
lazy four_axes(const lazy& a) {
    const std::int64_t side = std::lround(std::sqrt(a.shape()[-1]));
    return reshape(a, ream::shape{side, side, side, side});
}

/// No plan: each call makes its views, builds the graph, schedules it and allocates the result.
void offer_solve_by_eval(job& asked) {
    asked.offer("", {{asked.n(), 1}}, [](const batches& in, const batches& out) {
        const std::int64_t n = in[0].cols;
        const auto x =
            ream::eval(solve(input_view(in[0].data, ream::shape{n, n}), input_view(in[1].data, ream::shape{n, 1})));
        std::copy_n(x.data(), n, out[0].data);
    });
}

const topic lu_rows([](job& asked) {
    offer(asked, "solve", 2, [](const lazies& x) { return lazies{solve(x[0], x[1])}; });
    offer(asked, "inv", 1, [](const lazies& x) { return lazies{inv(x[0])}; });
    offer(asked, "det", 1, [](const lazies& x) { return lazies{det(x[0])}; });
    offer(asked, "lu_factor", 1, [](const lazies& x) { return lazies{lu_factor(x[0]).lu}; });
    offer(asked, "lu_no_pivoting", 1, [](const lazies& x) { return lazies{lu_factor(x[0], ream::no_pivoting).lu}; });
    offer(asked, "lu_solve", 2, [](const lazies& x) { return lazies{lu_solve(lu_factor(x[0]), x[1])}; });
    offer(
        asked, "lu", 1,
        [](const lazies& x) {
            const auto [p, l, u] = lu(x[0]);
            return lazies{p, l, u};
        },
        [](const lazies& x) {
            const auto factors = lu(x[0]);
            return lazies{factors.l, factors.u};
        });
    offer(
        asked, "slogdet", 1,
        [](const lazies& x) {
            const auto [sign, logabsdet] = slogdet(x[0]);
            return lazies{sign, logabsdet};
        },
        [](const lazies& x) { return lazies{slogdet(x[0]).logabsdet}; });
    offer(asked, "tensorinv", 1,
          [](const lazies& x) { return lazies{reshape(tensorinv(four_axes(x[0])), x[0].shape())}; });
    offer(asked, "tensorsolve", 2, [](const lazies& x) {
        const lazy a = four_axes(x[0]);
        return lazies{reshape(tensorsolve(a, reshape(x[1], ream::shape{a.shape()[0], a.shape()[1]})), x[1].shape())};
    });
    if (asked.row == "solve_eval") offer_solve_by_eval(asked);
});

}  // namespace
}  // namespace bench
