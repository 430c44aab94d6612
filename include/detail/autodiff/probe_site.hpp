// What a probe may move. A probe is a tangent that starts inside the graph: see poles.hpp.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "cotangent_sum.hpp"

namespace ream::inline REAM_TARGET::detail {

enum class probe : std::uint8_t {
    moduli,      // raises every norm that is near zero
    even_pairs,  // parts the close neighbours 0 and 1, 2 and 3, ... of every spectrum
    odd_pairs,   // parts 1 and 2, 3 and 4, ...
    reach,       // moves the same norms by NaN, which only `where` and indexing drop
    // The rest are multiplied by generic numbers.
    moduli_check,   // raises the same norms unequally, to show whether they are coupled
    spectra_check,  // does that for all eigenvalues
    rounding,       // moves each result that follows a pole, in proportion to its size
    handed_in,      // moves the cotangents that the body of a loop is handed
    outside,        // moves those, and all else that the body reads
};
inline constexpr std::size_t probe_count = 9;

/// A value, and what takes its place when a response is computed again.
struct stand_in {
    value old, replacement;
};

/// A value that is computed from `source`, and its cotangent in the sweep that the probes transpose.
struct probe_site {
    value source, cotangent;
    const cotangent_algebra* algebra;
    /// How far each probe moves it; empty for one that does not.
    std::array<value, probe_count> steps{};
    /// For a check that is made again a rounding error away.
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
