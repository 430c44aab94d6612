// The header of a .npy file: a magic string, a version, and a Python dictionary that describes the data.
#pragma once

#include <bit>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "../base/shape.hpp"
#include "byte_source.hpp"
#include "element.hpp"
#include "little_endian.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
inline constexpr std::uint64_t max_npy_header = 1 << 20;
inline constexpr char native_byte_order = std::endian::native == std::endian::little ? '<' : '>';

struct npy_header {
    stored_type type;
    bool swapped = false;  ///< The byte order is not this machine's.
    bool fortran_order = false;
    shape extents;
    std::uint64_t data_offset = 0;

    [[nodiscard]] std::uint64_t data_bytes() const noexcept {
        return static_cast<std::uint64_t>(extents.size()) * type.size;
    }
};

/// Parses the header's dictionary, whose three keys may come in any order and spacing. No Python is evaluated.
class npy_dictionary_parser {
public:
    npy_dictionary_parser(const origin& where, std::string_view text) : where_(where), rest_(text) {}

    [[nodiscard]] npy_header parse() {
        bool has_descr = false, has_order = false, has_shape = false;
        expect("{");
        while (!accept("}")) {
            const auto key = string_literal();
            expect(":");
            if (key == "descr" && !std::exchange(has_descr, true)) {
                parse_descr();
            } else if (key == "fortran_order" && !std::exchange(has_order, true)) {
                parse_order();
            } else if (key == "shape" && !std::exchange(has_shape, true)) {
                parse_shape();
            } else {
                where_.fail("the header has an unknown or repeated key ", excerpt(key));
            }
            if (!next_is("}")) expect(",");
        }
        skip_space();
        if (!rest_.empty()) damaged("the end");
        if (!has_descr || !has_order || !has_shape) {
            where_.fail("the header lacks '", !has_descr ? "descr" : !has_order ? "fortran_order" : "shape", "'");
        }
        return header_;
    }

private:
    void parse_descr() {
        if (next_is("[") || next_is("(")) {
            where_.fail("'descr' ", excerpt(rest_), " describes records; save each field as its own array");
        }
        const auto descr = string_literal();
        auto code = descr;
        if (code.find_first_of("<>|=") == 0) {
            header_.swapped = (code[0] == '<' || code[0] == '>') && code[0] != native_byte_order;
            code.remove_prefix(1);
        }
        for (const char* known :
             {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"}) {
            if (code != known) continue;
            header_.type = {code[0], code == "c16" ? 16 : static_cast<std::size_t>(code[1] - '0')};
            return;
        }
        where_.fail("'descr' ", excerpt(descr), " describes ", unreadable(code.empty() ? ' ' : code[0]));
    }

    [[nodiscard]] static const char* unreadable(char kind) {
        switch (kind) {
            case 'O': return "pickled Python objects, which are never read; save a numeric array";
            case 'S':
            case 'U': return "strings, not numbers";
            case 'M':
            case 'm': return "dates or durations; save them as integers";
            case 'V': return "raw records, not numbers";
            default: return "no type that ream reads: bool, integers, float16 to float64, complex64 or complex128";
        }
    }

    void parse_order() {
        header_.fortran_order = accept("True");
        if (!header_.fortran_order && !accept("False")) damaged("True or False for 'fortran_order'");
    }

    void parse_shape() {
        if (!accept("(")) damaged("a tuple for 'shape'");
        auto bytes = std::int64_t{16};  // The widest element, so that no later product of these extents overflows.
        while (!accept(")")) {
            std::int64_t extent = 0;
            const auto [end, status] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
            if (status == std::errc::invalid_argument || extent < 0) damaged("an extent of 'shape'");
            if (status != std::errc{} || (extent > 0 && __builtin_mul_overflow(bytes, extent, &bytes))) {
                where_.fail("the size that 'shape' gives overflows 64 bits");
            }
            if (header_.extents.rank() == max_rank) where_.fail("'shape' has more than ", max_rank, " axes");
            header_.extents.push_back(extent);
            rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
            accept("L");  // Python 2's long integer.
            if (!next_is(")")) expect(",");
        }
    }

    std::string_view string_literal() {
        const auto close = next_is("'") || next_is("\"") ? rest_.find(rest_[0], 1) : std::string_view::npos;
        if (close == std::string_view::npos) damaged("a string");
        const auto text = rest_.substr(1, close - 1);
        rest_.remove_prefix(close + 1);
        return text;
    }

    void skip_space() {
        while (!rest_.empty() && (rest_[0] == ' ' || (rest_[0] >= '\t' && rest_[0] <= '\r'))) rest_.remove_prefix(1);
    }

    bool next_is(std::string_view token) {
        skip_space();
        return rest_.starts_with(token);
    }

    bool accept(std::string_view token) {
        if (!next_is(token)) return false;
        rest_.remove_prefix(token.size());
        return true;
    }

    void expect(std::string_view token) {
        if (!accept(token)) damaged(excerpt(token));
    }

    [[noreturn]] void damaged(std::string_view expected) const {
        where_.fail("the header is damaged: expected ", expected, " at ", excerpt(rest_));
    }

    const origin& where_;
    std::string_view rest_;
    npy_header header_;
};

[[nodiscard]] inline npy_header parse_npy_header(const byte_source& source) {
    const auto& where = source.where();
    if (source.size() == 0) where.fail("the file is empty");
    const auto start = source.read(0, source.size() < 12 ? source.size() : 12, "the header");
    if (start.starts_with("PK")) where.fail("this is a zip archive such as .npz, not a .npy file");
    if (!start.starts_with(npy_magic)) where.fail("not a .npy file: it begins with ", excerpt(start));
    source.require(0, 12, "the header");

    const auto major = little_endian(start, 6, 1), minor = little_endian(start, 7, 1);
    if (major < 1 || major > 3 || minor != 0) where.fail("version ", major, ".", minor, " is not 1.0, 2.0 or 3.0");
    const std::size_t width = major == 1 ? 2 : 4;
    const auto length = little_endian(start, 8, width);
    if (length > max_npy_header) where.fail("the header length is ", length, " bytes; the limit is ", max_npy_header);

    auto header = npy_dictionary_parser(where, source.read(8 + width, length, "the header")).parse();
    header.data_offset = 8 + width + length;
    return header;
}

/// Also checks that the source holds all the data that the header promises.
[[nodiscard]] inline npy_header read_npy_header(const byte_source& source) {
    const auto header = parse_npy_header(source);
    source.require(header.data_offset, header.data_bytes(), text_of("'shape' ", header.extents, " of ", header.type));
    return header;
}

/// Version 1.0, C order and this machine's byte order, padded so that the data is 64-byte aligned.
[[nodiscard]] inline std::string npy_header_bytes(stored_type type, const shape& extents) {
    const std::string code = {type.size == 1 ? '|' : native_byte_order, type.kind};
    auto tuple = text_of(extents);
    if (extents.rank() == 1) tuple.insert(tuple.size() - 1, ",");
    auto dictionary = text_of("{'descr': '", code, type.size, "', 'fortran_order': False, 'shape': ", tuple, ", }");
    dictionary.append(63 - (10 + dictionary.size()) % 64, ' ') += '\n';

    std::string bytes(npy_magic);
    append_little_endian(bytes, 1, 2);
    append_little_endian(bytes, dictionary.size(), 2);
    return bytes + dictionary;
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD
