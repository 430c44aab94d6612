// The input of the file readers: bytes of known length that can be read in any order, from a file or from memory.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "descriptor.hpp"
#include "file_path.hpp"
#include "origin.hpp"

namespace ream::inline REAM_TARGET::detail {

class byte_source {
public:
    /// A file is read on demand. A pipe cannot seek, so it is read whole at once.
    [[nodiscard]] static byte_source open(std::string_view function, const file_path& path) {
        byte_source source(origin{std::string(function), path.text()});
        source.file_ = descriptor(::open(source.where_.path(), O_RDONLY | O_CLOEXEC));
        struct stat info {};
        if (!source.file_ || ::fstat(source.file_.get(), &info) != 0) source.where_.fail_system("open");
        if (S_ISDIR(info.st_mode)) source.where_.fail("this is a directory, not a file");
        if (S_ISFIFO(info.st_mode)) return owning(source.where_, source.drain());
        if (!S_ISREG(info.st_mode)) source.where_.fail("this is neither a file nor a pipe");
        source.size_ = static_cast<std::uint64_t>(info.st_size);
        return source;
    }

    /// `bytes` must outlive the source.
    [[nodiscard]] static byte_source borrowing(origin where, std::string_view bytes) {
        byte_source source(std::move(where));
        source.borrowed_ = bytes.data();
        source.size_ = bytes.size();
        return source;
    }

    [[nodiscard]] static byte_source owning(origin where, std::string bytes) {
        byte_source source(std::move(where));
        source.size_ = bytes.size();
        source.owned_ = std::move(bytes);
        return source;
    }

    [[nodiscard]] const origin& where() const noexcept { return where_; }
    [[nodiscard]] std::uint64_t size() const noexcept { return size_; }

    /// Fails unless the range exists. Call it before allocating memory for a length that was read from the file.
    void require(std::uint64_t offset, std::uint64_t count, std::string_view what) const {
        if (offset > size_ || count > size_ - offset) {
            where_.fail("cut short: ", what, " needs ", count, " bytes at offset ", offset, ", but the end is at ",
                        size_);
        }
    }

    void read_into(void* destination, std::uint64_t offset, std::size_t count, std::string_view what) const {
        require(offset, count, what);
        if (count == 0) return;
        if (!file_) {
            std::memcpy(destination, (borrowed_ ? borrowed_ : owned_.data()) + offset, count);
            return;
        }
        for (std::size_t done = 0; done < count;) {
            const auto got = ::pread(file_.get(), static_cast<char*>(destination) + done, count - done,
                                     static_cast<off_t>(offset + done));
            if (got == 0) where_.fail("the file shrank while it was being read");
            if (got < 0 && errno != EINTR) where_.fail_system("read");
            if (got > 0) done += static_cast<std::size_t>(got);
        }
    }

    [[nodiscard]] std::string read(std::uint64_t offset, std::uint64_t count, std::string_view what) const {
        require(offset, count, what);
        std::string bytes(count, '\0');
        read_into(bytes.data(), offset, count, what);
        return bytes;
    }

private:
    explicit byte_source(origin where) : where_(std::move(where)) {}

    [[nodiscard]] std::string drain() const {
        std::string bytes;
        std::string block(std::size_t{1} << 16, '\0');
        while (const auto got = ::read(file_.get(), block.data(), block.size())) {
            if (got < 0 && errno != EINTR) where_.fail_system("read");
            if (got > 0) bytes.append(block, 0, static_cast<std::size_t>(got));
        }
        return bytes;
    }

    origin where_;
    descriptor file_;
    std::string owned_;
    const char* borrowed_ = nullptr;
    std::uint64_t size_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail
