// The filter's constants, which ream and its peer share.
#pragma once

namespace realtime {

inline constexpr double interval = 0.1, drift = 0.01, range_noise = 0.25, bearing_noise = 1e-3;

}  // namespace realtime
