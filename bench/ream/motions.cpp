// Rotations and rigid motions, and the place of a body on its orbit.
#include "offer.hpp"

namespace bench {
namespace {

/// Solves Kepler's equation.
lazy eccentric_anomaly(const lazy& eccentricity, const lazy& mean_anomaly) {
    return ream::find_root([&](const lazy& x) { return x - eccentricity * sin(x) - mean_anomaly; }, mean_anomaly);
}

const topic motions_rows([](job& asked) {
    offer(asked, "so3_exp", 1, [](const lazies& x) { return lazies{so3_exp(x[0])}; });
    offer(asked, "so3_log", 1, [](const lazies& x) { return lazies{so3_log(x[0])}; });
    offer(asked, "se3_exp", 1, [](const lazies& x) { return lazies{se3_exp(x[0])}; });
    offer(asked, "se3_log", 1, [](const lazies& x) { return lazies{se3_log(x[0])}; });
    offer(asked, "find_root", 2, [](const lazies& x) { return lazies{eccentric_anomaly(x[0], x[1])}; });
});

}  // namespace
}  // namespace bench
