// The SVD and what is computed from it.
#include "offer.hpp"

namespace bench {
namespace {

const topic svd_rows([](job& asked) {
    offer(
        asked, "svd", 1,
        [](const lazies& x) {
            const auto [u, s, vh] = svd(x[0]);
            return lazies{u, s, vh};
        },
        [](const lazies& x) {
            const auto [u, s, vh] = svd(x[0]);
            return lazies{square(u), s, square(vh)};
        });
    offer(asked, "svdvals", 1, [](const lazies& x) { return lazies{svdvals(x[0])}; });
    offer(asked, "pinv", 1, [](const lazies& x) { return lazies{pinv(x[0])}; });
    offer(asked, "cond", 1, [](const lazies& x) { return lazies{cond(x[0])}; });
    offer(asked, "two_norm", 1, [](const lazies& x) { return lazies{norm(x[0], ream::two_norm)}; });
    offer(asked, "nuclear_norm", 1, [](const lazies& x) { return lazies{norm(x[0], ream::nuclear_norm)}; });
    if (asked.row == "matrix_rank") offer_plan(asked, ream::cast<real>(matrix_rank(input(asked, 0))));
});

}  // namespace
}  // namespace bench
