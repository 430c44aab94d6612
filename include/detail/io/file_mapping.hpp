// A read-only memory mapping of a file. Its pages are read when they are touched, and dropped when memory is short.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstddef>
#include <string_view>

#include "descriptor.hpp"
#include "origin.hpp"

namespace ream::inline REAM_TARGET::detail {

class file_mapping {
public:
    explicit file_mapping(const origin& where) {
        // Opening a pipe would otherwise wait for its writer.
        const descriptor file(::open(where.path(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
        struct stat info {};
        if (!file || ::fstat(file.get(), &info) != 0) where.fail_system("open");
        if (!S_ISREG(info.st_mode)) where.fail("only a regular file can be mapped");
        if (info.st_size == 0) where.fail("the file is empty");
        size_ = static_cast<std::size_t>(info.st_size);
        start_ = ::mmap(nullptr, size_, PROT_READ, MAP_SHARED, file.get(), 0);
        if (start_ == MAP_FAILED) where.fail_system("map");  // NOLINT(performance-no-int-to-ptr)
    }
    file_mapping(const file_mapping&) = delete;
    file_mapping& operator=(const file_mapping&) = delete;
    ~file_mapping() { ::munmap(start_, size_); }

    [[nodiscard]] std::string_view bytes() const noexcept { return {static_cast<const char*>(start_), size_}; }

private:
    void* start_;
    std::size_t size_;
};

}  // namespace ream::inline REAM_TARGET::detail
