// The checksum of zip members.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "../base/target.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Continues the CRC-32 `crc`, which is 0 at the start, over more bytes.
[[nodiscard]] inline std::uint32_t zip_crc(std::uint32_t crc, std::string_view bytes) {
    // table[k][b] is the remainder of byte b followed by k zero bytes, so that a step takes eight bytes.
    static const auto table = [] {
        std::array<std::array<std::uint32_t, 256>, 8> remainders{};
        for (std::uint32_t byte = 0; byte < 256; ++byte) {
            auto remainder = byte;
            for (auto& row : remainders) {
                for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1) * 0xedb88320U;
                row[byte] = remainder;
            }
        }
        return remainders;
    }();

    crc = ~crc;
    for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
        std::uint32_t next = 0;
        for (std::size_t i = 0; i < 8; ++i, crc >>= 8) {
            next ^= table[7 - i][(crc ^ static_cast<unsigned char>(bytes[i])) & 0xff];
        }
        crc = next;
    }
    for (const char c : bytes) crc = crc >> 8 ^ table[0][(crc ^ static_cast<unsigned char>(c)) & 0xff];
    return ~crc;
}

}  // namespace ream::inline REAM_TARGET::detail
