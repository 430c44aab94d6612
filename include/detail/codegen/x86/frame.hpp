// The block of memory that compiled code is given when it runs. Each thread has its own.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../program.hpp"

namespace ream::inline REAM_TARGET::detail::codegen::x86 {

/// The program's pointers lie just after the frame, and the code advances them. The slots for values that are evicted
/// from registers lie just before it.
struct alignas(64) frame {
    /// The function that each `call` instruction calls, with its number. It must not throw.
    void (*call)(void* context, int number);
    void* context;
    /// The trips that each open loop has left. The caller sets the first, to the number of packs to run.
    std::int64_t trips[deepest_nest + 1];
    /// The remaining members are the code's own working space.
    std::int64_t asks;
    alignas(64) char staged[64];
    char first_doubts[2][64], saved_doubts[2][64];

    [[nodiscard]] char** pointers() noexcept { return reinterpret_cast<char**>(this + 1); }
};

/// The address of each `function`, for one type and width of vector.
struct function_table {
    void (*addresses[function_count])();
};

}  // namespace ream::inline REAM_TARGET::detail::codegen::x86
