// Separates the titles and the header of a CSV file from its data. A row that could be either is an error, and is never
// guessed at.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "../../ream/io/csv_options.hpp"
#include "csv_sample.hpp"
#include "origin.hpp"

namespace ream::inline REAM_TARGET::detail::csv {

/// Compares a name with a cell whose quotes are still doubled.
[[nodiscard]] inline bool is_named(std::string_view cell, std::string_view name, bool any_case) {
    if (cell == name || (any_case && equal_ignoring_case(cell, name))) return true;
    if (name.find('"') == std::string_view::npos) return false;
    std::string doubled;
    for (const char c : name) doubled.append(c == '"' ? 2 : 1, c);
    return cell == doubled || (any_case && equal_ignoring_case(cell, doubled));
}

class header_finder {
public:
    header_finder(const origin& where, const sample& s, const csv_options& options)
        : where_(where), sample_(s), rows_(s.rows), options_(options) {}

    /// How many rows of the sample lie above the data.
    [[nodiscard]] std::size_t count() const {
        if (options_.header_rows) {
            const auto given = static_cast<std::size_t>(*options_.header_rows);
            if (given >= rows_.size()) where_.fail(".header_rows is ", given, ", which leaves no data");
            return given;
        }
        const auto named = row_with_the_names();
        const auto first = named < rows_.size() ? named + 1 : first_data_row();
        check_titles(first, named < rows_.size());
        if (named < rows_.size()) return first;
        if (first > 0 && is_header(rows_[first - 1])) {
            check_header(first - 1);
        } else if (first < rows_.size()) {
            check_numeric_names(first);
            if (!options_.delimiter && !options_.decimal) check_split_numbers(first);
        }
        return first;
    }

    /// Whether a row is as wide as the table, give or take a delimiter at the end.
    [[nodiscard]] bool spans_table(const row& r) const {
        if (r.cells.size() >= sample_.width) return r.used <= sample_.width;
        for (const auto& other : rows_) {
            if (sample_.in_table(other) && other.used > r.cells.size()) return false;
        }
        return true;
    }

private:
    [[nodiscard]] bool is_header(const sampled_row& r) const { return r.is_words() && spans_table(r); }

    [[noreturn]] void ambiguous(std::size_t index, std::string_view readings) const {
        const auto& start = rows_[index].start;
        where_.fail("line ", start.line, ": ", excerpt(start.line_text()), " could be ", readings,
                    "; set .header_rows to ", index + 1, " to pass over it, or to ", index, " if it is data");
    }

    /// The row that holds all the names in `.columns`, or the number of rows if there is none. That row is the header,
    /// whatever else it holds.
    [[nodiscard]] std::size_t row_with_the_names() const {
        for (std::size_t i = 0; i < rows_.size(); ++i) {
            std::size_t wanted = 0, found = 0;
            for (const auto& column : options_.columns) {
                if (!column.name) continue;
                ++wanted;
                for (const auto cell : rows_[i].cells) {
                    if (!is_named(cell, *column.name, true)) continue;
                    ++found;
                    break;
                }
            }
            if (wanted > 0 && found == wanted && spans_table(rows_[i])) return i;
            if (rows_[i].texts == 0 && sample_.in_table(rows_[i])) break;
        }
        return rows_.size();
    }

    [[nodiscard]] std::size_t first_data_row() const {
        std::size_t first = 0;
        while (first < rows_.size() && (!sample_.in_table(rows_[first]) || sample_.clashes(rows_[first]))) ++first;
        // Rows just above that fit the table are data too, such as a date whose values are all empty.
        while (first > 0 && spans_table(rows_[first - 1]) && !sample_.clashes(rows_[first - 1])) --first;
        return first;
    }

    /// Throws if a row above the data could be data. A row with numbers is a title only if it also has text, and either
    /// lies above a header or does not have the form of the table's rows.
    void check_titles(std::size_t first, bool named) const {
        std::size_t below_header = 0;
        for (std::size_t i = 0; i < first; ++i) {
            if (named || is_header(rows_[i])) below_header = i + 1;
        }
        for (std::size_t i = 0; i < (named ? first - 1 : first); ++i) {
            const auto& r = rows_[i];
            if (i < below_header && r.texts > 0) continue;
            if (below_header == 0 && !spans_table(r) && (r.is_words() || sample_.clashes(r)) && reads_as_title(r))
                continue;
            if (spans_table(r))
                ambiguous(
                    i, text_of("a header, or data",
                               sample_.clashes(r) ? " in which " + excerpt(sample_.stray_text(r)) + " is not a number"
                                                  : ""));
            ambiguous(
                i, text_of("a title, or data with ", r.cells.size(), " cells where other rows have ", sample_.width));
        }
    }

    /// A rule such as -----, or a line that holds a word other than numbers and placeholders, whatever separates them.
    [[nodiscard]] bool reads_as_title(const row& r) const {
        auto rest = r.start.line_text();
        if (r.used == 1 && r.cells[0].size() > 2 &&
            r.cells[0].find_first_not_of("-=_*~+| ") == std::string_view::npos) {
            return true;
        }
        while (!rest.empty()) {
            const auto word = rest.substr(0, rest.find_first_of(",;|\t \""));
            if (kind_of(word, options_) == cell_kind::text && !is_placeholder(word)) return true;
            rest.remove_prefix(std::min(word.size() + 1, rest.size()));
        }
        return r.last_line > r.start.line;
    }

    /// Whether a cell can name a column: it is not a placeholder, nor a number with a unit or a sign such as 12kg, $3
    /// or <0.5.
    [[nodiscard]] static bool is_name(std::string_view cell) {
        const auto start = cell.find_first_not_of("+-.($<>=~ €£¥±−≤≥");
        return !is_placeholder(cell) && start != std::string_view::npos && !is_digit(cell[start]);
    }

    void check_header(std::size_t index) const {
        const auto& header = rows_[index];
        const bool follows_names = index > 0 && is_header(rows_[index - 1]) &&
                                   sample_.names_every_column(rows_[index - 1]) &&
                                   rows_[index - 1].after.line == header.start.line;
        if (follows_names) ambiguous(index, "a second header row, or data with text in place of its numbers");
        bool has_name = false, differ = false;
        std::vector<std::string_view> above_numbers;
        for (std::size_t j = 0; j < header.used; ++j) {
            if (!sample_.numeric[j] || header.cells[j].empty()) continue;
            above_numbers.push_back(header.cells[j]);
            has_name |= header.kinds[j] == cell_kind::text && is_name(header.cells[j]);
            differ |= header.cells[j] != above_numbers.front();
        }
        if (!has_name) ambiguous(index, "a header, or data with units, symbols or errors where its numbers belong");
        if (above_numbers.size() > 1 && !differ) ambiguous(index, "a header, or data with one word for every number");
    }

    /// Throws if the first row may be numeric column names, such as 0,1,2 (from pandas) or 2019,2020. Those count
    /// upwards, above data that does not.
    void check_numeric_names(std::size_t first) const {
        if (first + 1 < rows_.size() && counts_upwards(rows_[first]) && !counts_upwards(rows_[first + 1]) &&
            (rows_[first].kinds[0] != cell_kind::number || has_fractions(first))) {
            ambiguous(first, "a header of numbers, or data");
        }
    }

    [[nodiscard]] static bool counts_upwards(const sampled_row& r) {
        const std::size_t from = r.kinds[0] == cell_kind::number ? 0 : 1;
        int start = 0;
        if (r.used < from + 2) return false;
        std::from_chars(r.cells[from].data(), r.cells[from].data() + r.cells[from].size(), start);
        const bool is_year = start >= 1800 && start <= 2200;
        if (!is_year && (start != 0 || r.used < 3)) return false;
        for (auto j = from; j < r.used; ++j) {
            if (r.cells[j] != std::to_string(start++)) return false;
        }
        return true;
    }

    [[nodiscard]] bool has_fractions(std::size_t first) const {
        for (auto i = first; i < rows_.size(); ++i) {
            for (std::size_t j = 0; j < rows_[i].used; ++j) {
                if (rows_[i].kinds[j] != cell_kind::number) continue;
                if (rows_[i].cells[j].find_first_of(".,") != std::string_view::npos) return true;
            }
        }
        return false;
    }

    /// Throws if unquoted decimal commas may have split numbers into extra columns. The signs are too few names in the
    /// header, or a leading zero such as the 05 of 1,05.
    void check_split_numbers(std::size_t first) const {
        if (sample_.delimiter != ',') return;
        const auto names = first > 0 && rows_[first - 1].is_words() ? rows_[first - 1].used : 0;
        const bool one_column = could_be_one_column(sample_, options_);
        bool suspect =
            names == 1 ? one_column : names < sample_.width && sample_.width <= 2 * names && !has_fractions(first);
        for (auto i = first; one_column && i < rows_.size(); ++i) {
            const auto last = rows_[i].cells.back();
            suspect |= last.size() > 1 && last[0] == '0' && is_digit(last[1]);
        }
        if (!suspect) return;
        const auto& start = rows_[first].start;
        where_.fail("line ", start.line, ": the commas in ", excerpt(start.line_text()),
                    " could separate cells or lie inside numbers; set .delimiter = ','",
                    one_column ? " or .decimal = ','" : ", or save the file with semicolons");
    }

    const origin& where_;
    const sample& sample_;
    const std::vector<sampled_row>& rows_;
    const csv_options& options_;
};

}  // namespace ream::inline REAM_TARGET::detail::csv
