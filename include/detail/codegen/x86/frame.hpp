// What compiled code is given when it runs. Each thread has its own.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../program.hpp"

namespace ream::inline REAM_TARGET::detail::codegen::x86 {

/// The program's pointers follow it, and the code moves those. Its slots for evicted values lie before it.
struct alignas(64) frame {
    /// The program's calls come here. It must not throw.
    void (*call)(void* context, int number);
    void* context;
    /// The trips that each open loop has left. The first is given: the packs to run.
    std::int64_t trips[deepest_nest + 1];
    /// The rest is room for the code.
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
