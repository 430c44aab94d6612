// A long elementwise expression, built and assigned on every call.
#include "../chain.hpp"
#include "offer.hpp"

namespace bench {
namespace {

const topic chain_rows([](job& asked) {
    if (asked.row != "chain") return;
    const ream::shape extents{asked.count(), asked.n(), asked.n()};
    asked.offer("", {{asked.n(), asked.n()}}, [extents](const batches& in, const batches& out) {
        const input_view a(in[0].data, extents), b(in[1].data, extents), c(in[2].data, extents);
        assign(ream::view<real>(out[0].data, extents), chain(a, b, c));
    });
});

}  // namespace
}  // namespace bench
