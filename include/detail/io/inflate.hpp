// Unpacks a deflate stream, when the build has zlib.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#ifdef REAM_HAS_ZLIB
#include <zlib.h>
#endif

#include "origin.hpp"

namespace ream::inline REAM_TARGET::detail {

#ifdef REAM_HAS_ZLIB

/// Stops at the end of the stream, or soon after `size` bytes. The result grows as data arrives, so a file that lies
/// about its `size` cannot cause a huge allocation.
[[nodiscard]] inline std::string inflate_about(const origin& where, std::string_view packed, std::uint64_t size) {
    struct zlib_stream : z_stream {
        ~zlib_stream() { inflateEnd(this); }
    } stream{};
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) where.fail("zlib cannot start");

    constexpr std::size_t most = 1 << 30;  // zlib counts in 32 bits.
    std::string bytes, block(std::size_t{1} << 16, '\0');
    for (int status = Z_OK; status != Z_STREAM_END;) {
        const auto offered = std::min(packed.size(), most);
        stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
        stream.avail_in = static_cast<uInt>(offered);
        stream.next_out = reinterpret_cast<Bytef*>(block.data());
        stream.avail_out = static_cast<uInt>(block.size());
        status = ::inflate(&stream, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END) {
            where.fail("the compressed data is damaged: ", stream.msg ? stream.msg : "it ends early");
        }
        packed.remove_prefix(offered - stream.avail_in);
        bytes.append(block, 0, block.size() - stream.avail_out);
        if (bytes.size() > size) break;
    }
    return bytes;
}

#else

[[noreturn]] inline std::string inflate_about(const origin& where, std::string_view, std::uint64_t) {
    where.fail("it is compressed: build with -DREAM_HAS_ZLIB and -lz, or save with numpy.savez");
}

#endif

}  // namespace ream::inline REAM_TARGET::detail
