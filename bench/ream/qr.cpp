// QR and least squares.
#include "offer.hpp"

namespace bench {
namespace {

const topic qr_rows([](job& asked) {
    offer(asked, "qr", 1, [](const lazies& x) {
        const auto [q, r] = qr(x[0]);
        return lazies{q, r};
    });
    offer(asked, "qr_pivoted", 1, [](const lazies& x) {
        const auto factors = qr_pivoted(x[0]);
        return lazies{factors.q, factors.r};
    });
    offer(asked, "qr_r", 1, [](const lazies& x) { return lazies{qr(x[0], ream::r_only)}; });
    offer(asked, "lstsq", 2, [](const lazies& x) { return lazies{lstsq(x[0], x[1])}; });
});

}  // namespace
}  // namespace bench
