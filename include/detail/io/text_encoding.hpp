// Turns the bytes of a text file into UTF-8 with no byte-order mark.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "byte_source.hpp"

namespace ream::inline REAM_TARGET::detail {

inline void append_utf8(std::string& text, std::uint32_t code) {
    const int extra = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    const std::uint32_t lead = extra == 0 ? 0 : 0xff80U >> extra;
    text += static_cast<char>((lead | code >> 6 * extra) & 0xff);
    for (int k = extra - 1; k >= 0; --k) text += static_cast<char>(0x80 | (code >> 6 * k & 0x3f));
}

[[nodiscard]] inline std::string utf16_to_utf8(const origin& where, std::string_view bytes, bool big_endian) {
    if (bytes.size() % 2 != 0) where.fail("cut short: it is UTF-16, but has an odd number of bytes");
    const auto unit = [&](std::size_t at) {
        const std::uint32_t a = static_cast<unsigned char>(bytes[at]), b = static_cast<unsigned char>(bytes[at + 1]);
        return big_endian ? a << 8 | b : b << 8 | a;
    };
    std::string text;
    text.reserve(bytes.size() / 2);
    for (std::size_t at = 0; at < bytes.size(); at += 2) {
        auto code = unit(at);
        if ((code & 0xfc00) == 0xd800 && at + 2 < bytes.size() && (unit(at + 2) & 0xfc00) == 0xdc00) {
            at += 2;
            code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at) & 0x3ff));
        }
        append_utf8(text, code);
    }
    return text;
}

/// The whole file as text. Single-byte encodings pass through unchanged: their digits and punctuation are those of
/// UTF-8.
[[nodiscard]] inline std::string read_text(const byte_source& source) {
    const auto& where = source.where();
    auto text = source.read(0, source.size(), "the text");
    if (text.starts_with("\x93NUMPY")) where.fail("this is a .npy file; read it with load_npy");
    if (text.starts_with("PK\3\4")) where.fail("this is a zip archive such as .xlsx or .npz; save the table as CSV");
    if (text.starts_with("\x1f\x8b")) where.fail("this is compressed with gzip; unpack it first");

    // Without a byte-order mark, UTF-16 is recognised by the zero byte in its first character.
    const bool half_zero = text.size() >= 2 && (text[0] == '\0') != (text[1] == '\0');
    if (half_zero || text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
        text = utf16_to_utf8(where, text, text[0] == '\0' || text.starts_with("\xfe\xff"));
    }
    if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
    if (text.find('\0') != std::string::npos) where.fail("it holds zero bytes, so it is not UTF-8 or UTF-16 text");
    return text;
}

}  // namespace ream::inline REAM_TARGET::detail
