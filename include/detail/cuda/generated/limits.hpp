// What one generated kernel may hold. The sizes come from NVRTC's reports and from the hardware's manuals.
#pragma once

#include <cstdint>

namespace ream::inline REAM_TARGET::detail::cuda {

/// A graph of more nodes would wait minutes for its kernels to compile.
inline constexpr int most_generated_nodes = 2000;
/// A graph of up to this many nodes has few kernels, and is compiled however short its batch is.
inline constexpr int most_nodes_of_a_short_graph = 100;
/// The operations that may be traced, counted before dead ones are dropped: for a whole kernel, and for one matrix of
/// one node.
inline constexpr std::int64_t most_traced_for_a_kernel = 60000, most_traced_for_a_matrix = 4500;
/// The operations of the usual and the careful program together. NVRTC's time grows faster than their length.
inline constexpr std::int64_t most_kernel_operations = 24000;
/// The 32-bit words that may be live at once. This exceeds a thread's 255 registers, because the assembler finds a
/// better order of operations than the one in which ream counts them.
inline constexpr std::int64_t most_live_words = 640;
/// If a program with a scan has more live words than this, the numbers that the scan does not read are parked in
/// scratch while it runs, and some of its carries move to shared memory.
inline constexpr std::int64_t most_unparked_words = 192;
inline constexpr int carries_in_a_row = 32;
/// The most elements of a node with no batch that one thread takes, and the most elements of an item in a stage that
/// has no matrix operation. Both are guesses.
inline constexpr std::int64_t most_elements_of_an_item = 1024, longest_elementwise_item = 64;
/// A loop over more items than this does not copy a shared carry to each item. So long a batch keeps the device busy at
/// each step, so a single launch gains less than computing the carry in every thread loses. Also a guess.
inline constexpr std::int64_t most_items_with_copied_carries = 65536;

inline constexpr int warp_threads = 32, most_block_threads = 128;
/// The shared memory that every device gives a block by default.
inline constexpr std::int64_t most_shared_bytes = 48 << 10;
/// The longest row of shared memory that still leaves room for a block of one warp. Operands that do not fit are read
/// and written directly in global memory.
[[nodiscard]] constexpr std::int64_t most_columns(int real_bytes) noexcept {
    return most_shared_bytes / warp_threads / real_bytes - 2;
}
inline constexpr std::int64_t most_argument_bytes = 4096;
/// Numbers beyond this many are written into the source, and not passed as arguments.
inline constexpr std::int64_t most_number_arguments = 256;

}  // namespace ream::inline REAM_TARGET::detail::cuda
