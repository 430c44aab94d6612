// Device memory: one mapping that the host cannot touch, opened only while the stand-in works on it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "stream.hpp"

namespace standin {

/// All ones reads as NaN in every floating-point type, as -1 in an integer and as a wild pointer.
inline void poison(void* data, std::size_t bytes) { std::memset(data, 0xff, bytes); }

namespace arena {

/// Device memory is accessible while one of these lives.
class opened {
public:
    opened();
    ~opened();
    opened(const opened&) = delete;
    opened& operator=(const opened&) = delete;
};

struct block {
    std::size_t size;
    int device;
    bool stream_ordered;
    mark last_write = {};
    mark last_use = {};

    /// Refuses a use that could race with work on another stream.
    void use(const char* name, stream& on, bool writes);
};

/// Null when memory has run out.
void* allocate(std::size_t bytes, bool stream_ordered);
void release(void* data);

/// Whether the address is in the mapping, allocated or not.
bool contains(const void* data);
/// The live block that holds the whole range.
block& block_holding(const char* name, const void* data, std::size_t bytes);
block& block_starting_at(const void* data);
/// The live block around an address, or null.
block* find_block(const void* data);

void* allocate_pinned(std::size_t bytes);
void release_pinned(void* data);
/// Refuses a range that starts in a pinned block and runs past its end.
bool is_pinned(const void* data, std::size_t bytes);

std::int64_t live_blocks();
std::size_t live_bytes();

}  // namespace arena

/// Refuses a pointer that the host cannot follow.
void require_host(const char* name, const void* data, std::size_t alignment = 1);

}  // namespace standin
