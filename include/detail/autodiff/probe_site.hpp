// The kinds of probe, and the record of a value that they move. A probe is a tangent that starts inside the graph: see
// poles.hpp and probes.hpp.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "cotangent_sum.hpp"

namespace ream::inline REAM_TARGET::detail {

enum class probe : std::uint8_t {
    moduli,      // raises by 1 every norm, modulus or root that is near zero
    even_pairs,  // in every spectrum, moves apart the values 0 and 1, 2 and 3, ... where they are close
    odd_pairs,   // does the same for the values 1 and 2, 3 and 4, ...
    reach,       // moves the same norms as `moduli` by NaN, to show whether `where` or indexing drops them
    // The steps of the remaining probes are multiplied by generic numbers.
    moduli_check,   // raises the same norms as `moduli`, but unequally, to show whether they are coupled
    spectra_check,  // moves all spectra, and the norms at zero, unequally for the same purpose
    rounding,       // moves each elementwise result after a pole in proportion to its size, as rounding would
    handed_in,      // moves the cotangents that the body of a loop is handed
    outside,        // moves those cotangents, and the body's variables too
};
inline constexpr std::size_t probe_count = 9;

/// A value, and what takes its place when a response is computed again.
struct stand_in {
    value old, replacement;
};

/// A value that probes may move, such as a norm. It is computed from `source`. A probe moves it by seeding its
/// `cotangent` in the sweep that the probes transpose.
struct probe_site {
    value source, cotangent;
    const cotangent_algebra* algebra;
    /// How far each probe moves the value. Empty for a probe that leaves it alone.
    std::array<value, probe_count> steps{};
    /// Of a spectrum: its values, and the same values moved by a rounding error, for `probes::response_nearby`.
    stand_in nearby{};

    [[nodiscard]] static probe_site of_rounding(const value& result, value cotangent,
                                                const cotangent_algebra* algebra) {
        probe_site made{result, std::move(cotangent), algebra};
        made.step(probe::rounding) = result;
        return made;
    }

    [[nodiscard]] value& step(probe which) noexcept { return steps[static_cast<std::size_t>(which)]; }
};

}  // namespace ream::inline REAM_TARGET::detail
