// What one generated kernel may hold. The sizes come from NVRTC's reports and from the hardware's manuals.
#pragma once

#include <cstdint>

namespace ream::inline REAM_TARGET::detail::cuda {

/// A longer graph would wait minutes for its kernels.
inline constexpr int most_generated_nodes = 2000;
/// Its few kernels are compiled whatever its batch.
inline constexpr int most_nodes_of_a_short_graph = 100;
/// Before the dead ones are dropped: in all, and for one matrix of one node.
inline constexpr std::int64_t most_traced_for_a_kernel = 60000, most_traced_for_a_matrix = 4500;
/// In both programs together. NVRTC's time grows faster than their length.
inline constexpr std::int64_t most_kernel_operations = 24000;
/// Words of 32 bits. A thread has 255 registers, and the assembler finds a better order than the one that is counted.
inline constexpr std::int64_t most_live_words = 640;
/// From here on, numbers that a scan does not read wait in scratch while it runs, and some of its carries lie in
/// shared memory.
inline constexpr std::int64_t most_unparked_words = 192;
inline constexpr int carries_in_a_row = 32;
/// Of a node that has no batch, and of an item in a stage with no matrix operation. Both are guesses.
inline constexpr std::int64_t most_elements_of_an_item = 1024, longest_elementwise_item = 64;
/// A longer batch keeps a device busy at each step of a loop, so it gains less from one launch than it loses by working
/// out a shared carry in every thread. A guess too.
inline constexpr std::int64_t most_items_with_copied_carries = 65536;

inline constexpr int warp_threads = 32, most_block_threads = 128;
/// What every device gives a block without being asked.
inline constexpr std::int64_t most_shared_bytes = 48 << 10;
/// The longest row for which a warp has room. Operands beyond it are reached directly, each thread its own.
[[nodiscard]] constexpr std::int64_t most_columns(int real_bytes) noexcept {
    return most_shared_bytes / warp_threads / real_bytes - 2;
}
inline constexpr std::int64_t most_argument_bytes = 4096;
/// Further numbers are written into the text.
inline constexpr std::int64_t most_number_arguments = 256;

}  // namespace ream::inline REAM_TARGET::detail::cuda
