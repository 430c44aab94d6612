// The little-endian integers of .npy and zip headers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "../base/target.hpp"

namespace ream::inline REAM_TARGET::detail {

[[nodiscard]] inline std::uint64_t little_endian(std::string_view bytes, std::size_t offset, std::size_t width) {
    std::uint64_t value = 0;
    while (width-- > 0) value = value << 8 | static_cast<unsigned char>(bytes.at(offset + width));
    return value;
}

inline void append_little_endian(std::string& bytes, std::uint64_t value, std::size_t width) {
    for (; width > 0; --width, value >>= 8) bytes += static_cast<char>(value & 0xff);
}

}  // namespace ream::inline REAM_TARGET::detail
