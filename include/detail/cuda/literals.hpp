// Uploads the literals of a graph to the device.
#pragma once

#include <algorithm>
#include <cstdint>

#include "launch.hpp"
#include "stream.hpp"
#include "strided.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

struct literal_thread {
    static constexpr index capacity = 480;
    std::uint64_t* to;
    std::uint64_t words[capacity];

    REAM_INLINE void operator()(index i) const { to[i] = words[i]; }
};

/// Unless there are very many, the words travel as the arguments of launches, because a copy from pageable memory may
/// make the host wait for the stream.
inline void upload_literals(std::span<const std::uint64_t> words, char* to, cudaStream_t stream) {
    constexpr index most_words_by_launch = 8192;
    if (std::ssize(words) > most_words_by_launch) {
        const auto bytes = static_cast<std::size_t>(std::ssize(words)) * sizeof(std::uint64_t);
        return copy_bytes(to, words.data(), bytes, cudaMemcpyHostToDevice, stream);
    }
    for (index first = 0; first < std::ssize(words); first += literal_thread::capacity) {
        const index count = std::min(literal_thread::capacity, std::ssize(words) - first);
        literal_thread body{reinterpret_cast<std::uint64_t*>(to) + first, {}};
        std::copy_n(words.data() + first, count, body.words);
        launch_spread(stream, count, body);
    }
}

}  // namespace ream::inline REAM_TARGET::detail::cuda
