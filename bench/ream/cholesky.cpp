// Products, the Cholesky factor and what uses it.
#include "offer.hpp"

namespace bench {
namespace {

void offer_gaussian(job& asked) {
    const auto x = input(asked, 2);
    const auto nll = [&](const auto& mu, const auto& sigma) {
        auto l = ream::cholesky(sigma);
        auto z = ream::solve_triangular(l, x - mu, ream::lower);
        return 0.5 * sum(z * z) + sum(log(diagonal(l)));
    };
    offer_gradients(asked, nll, input(asked, 1), input(asked, 0));
}

const topic cholesky_rows([](job& asked) {
    offer(asked, "matmul", 2, [](const lazies& x) { return lazies{matmul(x[0], x[1])}; });
    offer(asked, "cholesky", 1, [](const lazies& x) { return lazies{cholesky(x[0])}; });
    offer(asked, "solve_triangular", 2,
          [](const lazies& x) { return lazies{solve_triangular(x[0], x[1], ream::lower)}; });
    offer(asked, "cholesky_solve", 2, [](const lazies& x) { return lazies{cholesky_solve(x[0], x[1])}; });
    if (asked.row == "gaussian") offer_gaussian(asked);
});

}  // namespace
}  // namespace bench
