// Functions of a matrix, and matrix equations.
#include "offer.hpp"

namespace bench {
namespace {

const topic functions_rows([](job& asked) {
    offer(asked, "sqrtmh", 1, [](const lazies& x) { return lazies{sqrtmh(x[0])}; });
    offer(asked, "inv_sqrtmh", 1, [](const lazies& x) { return lazies{inv_sqrtmh(x[0])}; });
    offer(asked, "logmh", 1, [](const lazies& x) { return lazies{logmh(x[0])}; });
    offer(asked, "expmh", 1, [](const lazies& x) { return lazies{expmh(x[0])}; });
    offer(asked, "expm", 1, [](const lazies& x) { return lazies{expm(x[0])}; });
    offer(asked, "sqrtm", 1, [](const lazies& x) { return lazies{sqrtm(x[0])}; });
    offer(asked, "logm", 1, [](const lazies& x) { return lazies{logm(x[0])}; });
    offer(asked, "nearest_rotation", 1, [](const lazies& x) { return lazies{nearest_rotation(x[0])}; });
    offer(asked, "nearest_psd", 1, [](const lazies& x) { return lazies{nearest_psd(x[0])}; });
    offer(asked, "powmh", 1, [](const lazies& x) { return lazies{powmh(x[0], 0.3)}; });
    offer(asked, "funmh", 1,
          [](const lazies& x) { return lazies{funmh(x[0], [](const auto& w) { return tanh(w); })}; });
    offer(asked, "matrix_power", 1, [](const lazies& x) { return lazies{matrix_power(x[0], 5)}; });
    offer(asked, "sylvester", 3, [](const lazies& x) { return lazies{solve_sylvester(x[0], x[1], x[2])}; });
    offer(asked, "lyapunov", 2, [](const lazies& x) { return lazies{solve_lyapunov(x[0], x[1])}; });
    offer(asked, "discrete_lyapunov", 2, [](const lazies& x) { return lazies{solve_discrete_lyapunov(x[0], x[1])}; });
    offer(asked, "eigvalsh_generalised", 2, [](const lazies& x) { return lazies{eigvalsh(x[0], x[1])}; });
    offer(asked, "polar", 1, [](const lazies& x) {
        const auto [u, p] = polar(x[0]);
        return lazies{u, p};
    });
    offer(asked, "eigh_generalised", 2, [](const lazies& x) {
        const auto [values, vectors] = eigh(x[0], x[1]);
        return lazies{values, square(vectors)};
    });
});

}  // namespace
}  // namespace bench
