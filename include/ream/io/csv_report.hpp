// What load_csv took a file to be, for the caller to check or print.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "../../detail/io/origin.hpp"

namespace ream {

/// Lines count from 1. Each line of the file is data, the header, or in `skipped_lines`.
struct csv_report {
    struct line_range {
        std::int64_t first = 0, last = 0;

        REAM_PER_TARGET friend bool operator==(const line_range&, const line_range&) = default;
    };

    std::int64_t rows = 0;
    std::int64_t first_data_line = 0;
    /// The names of the file's columns, read or not. Empty if there is no header.
    std::vector<std::string> header{};
    /// 0 if there is no header. Of several header rows, this is the last and the others are skipped lines.
    std::int64_t header_line = 0;
    /// Titles, comments, empty rows and footers, in order. A range includes both its ends.
    std::vector<line_range> skipped_lines{};
    /// ' ' is any run of spaces and tabs.
    char delimiter = ',';
    char decimal = '.';

    /// One line, with no line end. Long lists are cut short.
    template <class Traits>
    REAM_PER_TARGET friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                                                        const csv_report& r) {
        using detail::text_of;
        constexpr std::size_t most_shown = 8;
        const auto lines = [](const line_range& range) {
            return range.first == range.last ? text_of(range.first) : text_of(range.first, "-", range.last);
        };
        const auto names = detail::short_list(r.header, most_shown, detail::excerpt);
        const auto skipped = detail::short_list(r.skipped_lines, most_shown, lines);
        const auto delimiter = r.delimiter == '\t'  ? "tab"
                               : r.delimiter == ' ' ? "spaces"
                                                    : detail::excerpt({&r.delimiter, 1});
        return out << text_of(r.rows, r.rows == 1 ? " row" : " rows", " from line ", r.first_data_line, "; ",
                              r.header_line == 0 ? "no header" : text_of("header on line ", r.header_line, ": ", names),
                              "; skipped lines: ", skipped.empty() ? "none" : skipped, "; delimiter ", delimiter,
                              "; decimal mark ", detail::excerpt({&r.decimal, 1}));
    }
};

}  // namespace ream
