// Runs the blocks of a generated kernel on the host, with its threads, barriers and accesses to global memory modelled.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace standin {

/// What a kernel's text calls in place of a device's hardware. `kernel_prelude` declares the same in C.
struct hardware {
    const unsigned* (*thread_index)();
    const unsigned* (*block_index)();
    /// Returns whether any thread of the block gave a vote.
    int (*barrier)(int vote, int line);
    void* (*global)(void* address, int bytes, int line);
    void (*atomic)(void* address, int bytes, unsigned long long operand, int takes_maximum);
};

[[nodiscard]] const hardware& modelled_hardware();

/// C that gives CUDA's words a meaning, for the text that follows it.
extern const char* const kernel_prelude;

/// Blocks run one after another, from the last. So do the threads of a block, each up to its next barrier, unless
/// REAM_TEST_REAL_THREADS is set. It refuses a kernel whose threads miss a barrier, or leave live device memory.
/// Returns the bytes of the 32-byte sectors that each warp's accesses touched, if it is asked to count them.
std::int64_t run_grid(unsigned blocks, unsigned threads, const std::function<void()>& thread, bool counts_traffic);

}  // namespace standin
