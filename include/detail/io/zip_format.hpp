// The constants and records of the zip format, which the reader and the writer of .npz archives share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "../base/target.hpp"

namespace ream::inline REAM_TARGET::detail::zip {

inline constexpr std::string_view local_signature = "PK\3\4";
inline constexpr std::string_view entry_signature = "PK\1\2";
inline constexpr std::string_view end_signature = "PK\5\6";
inline constexpr std::string_view end64_signature = "PK\6\6";
inline constexpr std::string_view locator_signature = "PK\6\7";

// The fixed part of each record, in bytes.
inline constexpr std::size_t local_size = 30, entry_size = 46, end_size = 22, end64_size = 56, locator_size = 20;

// A field with all bits set has its true value in a ZIP64 record.
inline constexpr std::uint64_t full16 = 0xffff, full32 = 0xffffffff;
inline constexpr std::uint64_t zip64_tag = 1;

inline constexpr std::uint64_t stored = 0, deflated = 8;
inline constexpr std::uint64_t encrypted_flag = 1, utf8_flag = 1 << 11;

inline constexpr std::uint64_t max_members = 1 << 20;
/// Deflate spends at least 2 bits on a run of at most 258 bytes.
inline constexpr std::uint64_t max_deflate_ratio = 1032;

/// An entry of the central directory.
struct member {
    std::string name;
    std::uint64_t size = 0;
    std::uint64_t packed_size = 0;
    std::uint64_t offset = 0;  ///< Of the local header.
    std::uint64_t crc = 0;
    std::uint64_t method = stored;
    std::uint64_t flags = utf8_flag;
};

}  // namespace ream::inline REAM_TARGET::detail::zip
