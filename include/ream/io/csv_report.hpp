// What `load_csv` assumed about a file, for the caller to check or print.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "../../detail/io/origin.hpp"

namespace ream {

/// What `load_csv` assumed about a file. `<<` prints it on one line.
///
/// Lines count from 1. Each line of the file is data, the header, or in `skipped_lines`.
struct csv_report {
    /// A run of consecutive lines.
    struct line_range {
        std::int64_t first = 0,  ///< The first line of the run.
            last = 0;            ///< The last line, which is part of the run.

        /// Whether both ends are equal.
        REAM_PER_TARGET friend bool operator==(const line_range&, const line_range&) = default;
    };

    /// How many rows of data were read.
    std::int64_t rows = 0;
    /// The line on which the data starts.
    std::int64_t first_data_line = 0;
    /// The names of all the file's columns, whether or not they were read. Empty if there is no header.
    std::vector<std::string> header{};
    /// The line of the header, or 0 if there is none. Of several header rows, this is the last, and the others count as
    /// skipped lines.
    std::int64_t header_line = 0;
    /// The titles, comments, empty rows and footers, in order.
    std::vector<line_range> skipped_lines{};
    /// The character that separates cells. <tt>' '</tt> means any run of spaces and tabs.
    char delimiter = ',';
    /// The decimal mark.
    char decimal = '.';

    /// Prints the report as one line, with no line end. Long lists are cut short.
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
