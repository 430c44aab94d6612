// Refuses a line of a CSV file that begins with # and could be either a comment or a row. If the caller has set
// .comment, that decides and nothing is refused.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "../../ream/io/csv_options.hpp"
#include "csv_cells.hpp"
#include "csv_rows.hpp"
#include "csv_sample.hpp"
#include "origin.hpp"

namespace ream::inline REAM_TARGET::detail::csv {

class comment_checker {
public:
    comment_checker(const origin& where, const sample& s, const csv_options& options)
        : where_(where), sample_(s), options_(options) {}

    /// `.header_rows` does not count comments. So if the header is "#x,y", the first row of numbers would silently be
    /// taken for it.
    void check_above(position top, const sampled_row& header) const {
        if (options_.comment || !options_.header_rows || header.texts > 0) return;
        row_reader reader(top, sample_.delimiter, options_);
        for (row r; reader.next(r) && r.start.line < header.start.line;) {
            if (!r.is_comment || r.used != sample_.width || r.last_line + 1 != header.start.line) continue;
            where_.fail("line ", r.start.line, " could be a comment, or the header that .header_rows counts; ",
                        "set .comment to '#' to pass over line ", header.start.line,
                        " too, or to '\\0' to read that line as data");
        }
    }

    /// Checks from the end of the header to the end of the file. `header` is null if there is none.
    void check_below(position start, const row* header, std::size_t width, bool reads_first_column) const {
        const auto last_mark = start.rest.rfind('#');
        if (options_.comment || last_mark == std::string_view::npos) return;
        row_reader reader(start, sample_.delimiter, options_);
        bool among_data = header != nullptr && !header->is_comment;
        // A caller who asks for columns by name has shown that a comment with those names is the header.
        const bool by_name = std::ranges::any_of(options_.columns, [](const auto& c) { return c.name.has_value(); });
        const auto names_line = by_name && header != nullptr ? header->start.line : 0;
        for (row r; reader.at().rest.size() >= start.rest.size() - last_mark && reader.next(r);) {
            among_data |= !r.is_comment && r.used > 0;
            if (!r.is_comment || r.start.line == names_line) continue;
            if (r.cells.size() < width || r.used > sample_.width) continue;
            const auto cell = first_cell(r);
            if (cell.empty() || !could_be_data(r, cell, among_data, reads_first_column)) continue;
            where_.fail("line ", r.start.line, " could be a comment or a row that begins with ", excerpt(cell),
                        "; set .comment to '#' to leave it out, or ",
                        reads_first_column ? "list that cell in .missing to read it as NaN" : "to '\\0' to read it");
        }
    }

private:
    /// The first cell of a comment, with its #. Empty for a Markdown fence (```), or if a blank follows the #.
    [[nodiscard]] std::string_view first_cell(const row& r) const {
        const auto line = trimmed(r.start.line_text());
        const char delimiter = sample_.delimiter;
        const bool is_prose = line.starts_with("# ") || (line.starts_with("#\t") && delimiter != '\t');
        if (!line.starts_with('#') || is_prose || r.cells.empty()) return {};
        return trimmed(line.substr(0, delimiter == ' ' ? line.find_first_of(" \t") : line.find(delimiter)));
    }

    [[nodiscard]] bool could_be_data(const row& r, std::string_view first, bool among_data,
                                     bool reads_first_column) const {
        bool has_number = false, has_names = false;
        for (std::size_t j = 1; j < r.used; ++j) {
            const auto kind = kind_of(r.cells[j], options_);
            has_number |= kind == cell_kind::number;
            has_names |= kind == cell_kind::text && sample_.numeric[j] && !is_placeholder(r.cells[j]);
        }
        if (has_names && !has_number) return false;
        // An unread column may hold any label, such as #7 or #ff0000.
        if (!reads_first_column || looks_like_error(first)) return true;
        // A column too narrow for its number is saved as ####. Alone on a line above the table, #### is only a banner.
        if (first.size() > 2 && first.find_first_not_of('#') == std::string_view::npos) return among_data || r.used > 1;
        // "#7,8" is a row that was commented out. If spaces separate the cells, "#block 2" is prose.
        return among_data && has_number && sample_.delimiter != ' ' && kind_of(r.cells[0], options_) == cell_kind::text;
    }

    const origin& where_;
    const sample& sample_;
    const csv_options& options_;
};

}  // namespace ream::inline REAM_TARGET::detail::csv
