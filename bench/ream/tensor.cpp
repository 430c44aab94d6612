// Tensor products, reductions and structure.
#include "offer.hpp"

namespace bench {
namespace {

const topic tensor_rows([](job& asked) {
    offer(asked, "kron", 2, [](const lazies& x) { return lazies{kron(x[0], x[1])}; });
    offer(asked, "outer", 2, [](const lazies& x) { return lazies{outer(x[0], x[1])}; });
    offer(asked, "cross", 2, [](const lazies& x) { return lazies{cross(x[0], x[1])}; });
    offer(asked, "tensordot", 2, [](const lazies& x) { return lazies{as_vectors(tensordot(x[0], x[1]))}; });
    offer(asked, "cumsum", 1, [](const lazies& x) { return lazies{cumsum(x[0], -2)}; });
    offer(asked, "softmax", 1, [](const lazies& x) { return lazies{softmax(x[0], -1)}; });
    offer(asked, "log_softmax", 1, [](const lazies& x) { return lazies{log_softmax(x[0], -1)}; });
    offer(asked, "sum", 1, [](const lazies& x) { return lazies{sum(x[0])}; });
    offer(asked, "prod", 1, [](const lazies& x) { return lazies{prod(x[0])}; });
    offer(asked, "max", 1, [](const lazies& x) { return lazies{max(x[0])}; });
    offer(asked, "logsumexp", 1, [](const lazies& x) { return lazies{logsumexp(x[0])}; });
    offer(asked, "norm", 1, [](const lazies& x) { return lazies{norm(x[0])}; });
    offer(asked, "trace", 1, [](const lazies& x) { return lazies{trace(x[0])}; });
    offer(asked, "transpose", 1, [](const lazies& x) { return lazies{transpose(x[0])}; });
    offer(asked, "tanh", 1, [](const lazies& x) { return lazies{tanh(x[0])}; });
    const auto a = input(asked, 0);
    if (asked.row == "any") offer_plan(asked, ream::cast<real>(any(a > 2)));
    if (asked.row == "all") offer_plan(asked, ream::cast<real>(all(a < 2)));
    if (asked.row == "argmax") offer_plan(asked, ream::cast<real>(argmax(a)));
});

}  // namespace
}  // namespace bench
