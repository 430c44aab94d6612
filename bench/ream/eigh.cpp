// The symmetric eigenproblem.
#include "offer.hpp"

namespace bench {
namespace {

const topic eigh_rows([](job& asked) {
    offer(
        asked, "eigh", 1,
        [](const lazies& x) {
            const auto [values, vectors] = eigh(x[0]);
            return lazies{values, vectors};
        },
        [](const lazies& x) {
            const auto [values, vectors] = eigh(x[0]);
            return lazies{values, square(vectors)};
        });
    offer(asked, "eigvalsh", 1, [](const lazies& x) { return lazies{eigvalsh(x[0])}; });
});

}  // namespace
}  // namespace bench
