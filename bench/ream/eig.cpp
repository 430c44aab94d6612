// The general eigenproblem, of which the harness compares real numbers only, and indefinite systems.
#include "offer.hpp"

namespace bench {
namespace {

const topic eig_rows([](job& asked) {
    offer(
        asked, "eig", 1,
        [](const lazies& x) {
            const auto [values, vectors] = eig(x[0]);
            return lazies{ream::real(values), imag(values), abs(vectors)};
        },
        [](const lazies& x) { return lazies{sum(abs(eig(x[0]).values))}; });
    offer(asked, "eigvals", 1, [](const lazies& x) { return lazies{sum(abs(eigvals(x[0])))}; });
    offer(asked, "schur", 1, [](const lazies& x) {
        const auto [t, z] = schur(x[0]);
        return lazies{t, z};
    });
    offer(asked, "ldl_solve", 2, [](const lazies& x) { return lazies{ldl_solve(ldl(x[0]), x[1])}; });
});

}  // namespace
}  // namespace bench
