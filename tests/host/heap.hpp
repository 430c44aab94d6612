// The host tests replace the global allocator with one that counts, and that fails on request.
#pragma once

#include <cstddef>
#include <cstdint>

namespace test {

/// Since the program began, on all threads.
std::size_t bytes_allocated();
std::int64_t live_blocks();

template <class Function>
std::size_t bytes_allocated_by(Function f) {
    const std::size_t before = bytes_allocated();
    f();
    return bytes_allocated() - before;
}

/// While it lives, `granted` more allocations succeed, and all later ones fail.
class memory_shortage {
public:
    explicit memory_shortage(std::int64_t granted);
    memory_shortage(const memory_shortage&) = delete;
    memory_shortage& operator=(const memory_shortage&) = delete;
    ~memory_shortage();
};

}  // namespace test
