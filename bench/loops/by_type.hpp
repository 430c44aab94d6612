// Chooses between the single- and double-precision routines of a C library.
#pragma once

#include <type_traits>

#include "../harness.hpp"

namespace bench {

template <class Single, class Double>
constexpr auto by_type([[maybe_unused]] Single in_single, [[maybe_unused]] Double in_double) {
    if constexpr (std::is_same_v<real, float>) {
        return in_single;
    } else {
        return in_double;
    }
}

}  // namespace bench
