// The structure of a CSV text: its delimiter, its header, where its data lies and how large that is. All of this is
// settled before any cell is converted.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../../ream/io/csv_options.hpp"
#include "../../ream/io/csv_report.hpp"
#include "csv_columns.hpp"
#include "csv_comments.hpp"
#include "csv_header.hpp"
#include "csv_rows.hpp"
#include "csv_sample.hpp"
#include "origin.hpp"

namespace ream::inline REAM_TARGET::detail::csv {

class table {
public:
    /// All three arguments must outlive the table.
    table(const origin& where, std::string_view text, const csv_options& options)
        : where_(where), options_(options), text_(text), data_{text} {
        check_options();
        const auto s = take_sample();
        delimiter_ = s.delimiter;
        const comment_checker comments(where, s, options);
        find_header(s, comments);
        const auto below_header = data_;
        if (options.footer_rows > 0) cut_footer();
        measure(s.width);
        columns_ = choose_columns(where, headers_, width_, options);
        const bool reads_first_column = std::ranges::count(columns_, 0U) > 0;
        comments.check_below(below_header, headers_.empty() ? nullptr : &headers_.back(), width_, reads_first_column);
        if (!reads_first_column) check_for_summary();
    }

    [[nodiscard]] char delimiter() const noexcept { return delimiter_; }
    [[nodiscard]] std::int64_t height() const noexcept { return height_; }
    [[nodiscard]] const std::vector<std::size_t>& columns() const noexcept { return columns_; }

    /// The number of a column, and its name if it has one.
    [[nodiscard]] std::string column_label(std::size_t j) const {
        if (headers_.empty() || j >= headers_.back().used) return text_of("column ", j);
        return text_of("column ", j, " (", excerpt(headers_.back().cells[j]), ")");
    }

    /// Calls `visit(row)` for each of the `height()` rows. An empty row that is kept, as NaN, may have no cells.
    template <class Visit>
    void for_each_row(Visit visit) const {
        row_reader reader(data_, delimiter_, options_);
        row r;
        for (std::int64_t done = 0; done < height_ && reader.next(r);) {
            if (r.is_comment || (r.used == 0 && !(is_gap(r) && options_.keep_empty_rows == true))) continue;
            visit(r);
            ++done;
        }
    }

    /// The skipped lines are found as those that no row covers, so that none can go unreported.
    [[nodiscard]] csv_report report(char decimal) const {
        csv_report result{.rows = height_, .delimiter = delimiter_, .decimal = decimal};
        std::int64_t next_line = 1;
        const auto cover = [&](std::int64_t first, std::int64_t last) {
            if (first > next_line) result.skipped_lines.push_back({next_line, first - 1});
            next_line = last + 1;
        };
        if (!headers_.empty()) {
            result.header = names_in(headers_.back());
            result.header_line = headers_.back().start.line;
        }
        for_each_row([&](const row& r) {
            if (next_line <= result.header_line && result.header_line < r.start.line) {
                cover(result.header_line, headers_.back().last_line);
            }
            if (result.first_data_line == 0) result.first_data_line = r.start.line;
            cover(r.start.line, r.last_line);
        });
        position end{text_};
        while (!end.rest.empty()) end.pass_line();
        cover(end.line, end.line);
        return result;
    }

private:
    void check_options() const {
        const auto refuse = [&](const char* reason) { fail(where_.function, reason); };
        const auto& o = options_;
        if (o.decimal && o.decimal != '.' && o.decimal != ',') refuse(".decimal must be '.' or ','");
        if (o.thousands && (o.thousands == o.decimal || is_digit(*o.thousands))) {
            refuse(".thousands must not be a digit or the decimal mark");
        }
        if (o.delimiter == '"' || o.delimiter == '\n' || o.delimiter == '\r') {
            refuse(".delimiter must not be a quote or a line end");
        }
        if (o.skip_rows < 0 || o.header_rows.value_or(0) < 0 || o.footer_rows.value_or(0) < 0) {
            refuse(".skip_rows, .header_rows and .footer_rows must not be negative");
        }
    }

    sample take_sample() {
        while (data_.line <= options_.skip_rows && !data_.rest.empty()) data_.pass_line();
        auto delimiter = options_.delimiter;
        if (const auto line = data_.line_text(); line.size() == 5 && line.starts_with("sep=")) {  // Excel's hint.
            delimiter = delimiter.value_or(line[4]);
            data_.pass_line();
        }
        auto s = delimiter ? sample(data_, *delimiter, options_) : sample_with_best_delimiter(data_, options_);
        for (const auto& r : s.rows) require_whole(r);
        if (s.rows.empty()) where_.fail("there is no data: the file is empty, or all comments and skipped lines");
        if (s.width == 0) {
            const auto& last = s.rows.back().start;
            where_.fail("there is no row of numbers up to line ", last.line, ", ", excerpt(last.line_text()));
        }
        return s;
    }

    void require_whole(const row& r) const {
        if (r.is_broken) where_.fail("line ", r.start.line, ": a quote opens and is not closed at the end of a cell");
    }

    void find_header(const sample& s, const comment_checker& comments) {
        const header_finder finder(where_, s, options_);
        const auto count = finder.count();
        if (count > 0) comments.check_above(data_, s.rows[count - 1]);
        for (std::size_t i = 0; i < count; ++i) {
            if (!finder.spans_table(s.rows[i])) continue;
            if (!options_.header_rows) headers_.clear();
            headers_.push_back(s.rows[i]);
        }
        if (!headers_.empty()) width_ = headers_.back().used;
        if (count > 0) data_ = s.rows[count - 1].after;
        if (headers_.empty()) find_names_in_comment(s.width);
        // Empty rows under a title are only spacing. Under a header, they may be missing values at the start of the
        // data.
        const bool under_title = count > 0 && count < s.rows.size() && !s.names_every_column(s.rows[count - 1]);
        if (under_title && options_.keep_empty_rows != true) {
            row_reader reader(data_, delimiter_, options_);
            for (row r; reader.next(r) && r.used == 0;) data_ = reader.at();
        }
    }

    /// numpy.savetxt writes its header as a comment.
    void find_names_in_comment(std::size_t width) {
        row_reader reader(data_, delimiter_, options_);
        for (row r; reader.next(r) && (r.is_comment || r.used == 0);) {
            if (r.used == width) headers_ = {r};
        }
    }

    void cut_footer() {
        std::vector<std::size_t> ends = {0};
        row_reader reader(data_, delimiter_, options_);
        for (row r; reader.next(r);) {
            require_whole(r);
            if (!r.is_comment && r.used > 0) ends.push_back(data_.rest.size() - reader.at().rest.size());
        }
        const auto footer = static_cast<std::size_t>(options_.footer_rows.value_or(0));
        if (footer + 1 >= ends.size()) where_.fail(".footer_rows is ", footer, ", which leaves no data");
        data_.rest = data_.rest.substr(0, ends[ends.size() - 1 - footer]);
    }

    /// Whether an empty row could stand for missing values: it has all its delimiters, or the table has one column.
    [[nodiscard]] bool is_gap(const row& r) const { return r.cells.size() >= usual_width_ || usual_width_ == 1; }

    /// Counts the rows. Columns at the right that are empty and unnamed throughout are only trailing delimiters.
    void measure(std::size_t usual_width) {
        usual_width_ = usual_width;
        row_reader reader(data_, delimiter_, options_);
        row narrowest;
        std::int64_t gaps = 0, first_gap = 0;
        for (row r; reader.next(r);) {
            require_whole(r);
            if (r.is_comment) continue;
            if (r.used > 0) {
                if (r.used > usual_width) wrong_width(r);
                if (narrowest.cells.empty() || r.cells.size() < narrowest.cells.size()) narrowest = r;
                if (r.used > width_) width_ = r.used;
                count_gaps(std::exchange(gaps, 0), first_gap);
                ++height_;
                last_ = r.start;
            } else if (is_gap(r) && (height_ > 0 || !r.cells.empty() || width_ > 0)) {
                if (gaps++ == 0) first_gap = r.start.line;
                if (!r.cells.empty() && options_.keep_empty_rows == true) height_ += std::exchange(gaps, 0);
                // Even below the data, a line of just "" is not spacing: pandas writes NaN so in a table of one column.
                if (r.cells.size() == 1) count_gaps(std::exchange(gaps, 0), first_gap);
            } else if (height_ == 0) {
                data_ = reader.at();
            }
        }
        if (height_ == 0) where_.fail("there is no data below the header");
        if (narrowest.cells.size() < width_) wrong_width(narrowest);
    }

    void count_gaps(std::int64_t gaps, std::int64_t line) {
        if (gaps > 0 && !options_.keep_empty_rows) {
            where_.fail("line ", line, ": an empty row could be missing values or only spacing; ",
                        "set .keep_empty_rows to true for NaN, or to false to leave it out");
        }
        if (options_.keep_empty_rows == true) height_ += gaps;
    }

    [[noreturn]] void wrong_width(const row& r) const {
        where_.fail("line ", r.start.line, ": ", excerpt(r.start.line_text()), " has ", r.cells.size(),
                    r.cells.size() == 1 ? " cell" : " cells", " where other rows have ", usual_width_,
                    "; mend it, or set .footer_rows if it is a note below the table");
    }

    /// Throws if the last row may be a row of totals. When the first column is not read, no failed conversion would
    /// expose its label.
    void check_for_summary() const {
        row last;
        if (options_.footer_rows || !row_reader(last_, delimiter_, options_).next(last)) return;
        for (const char* word : {"total", "totals", "total:", "grand total", "sum", "mean", "average"}) {
            if (!equal_ignoring_case(last.cells[0], word)) continue;
            where_.fail("line ", last_.line, ": ", excerpt(last.cells[0]),
                        " could be a summary or data; set .footer_rows to 1 to leave it out, or to 0 to read it");
        }
    }

    const origin& where_;
    const csv_options& options_;
    std::string_view text_;
    position data_;
    position last_;
    char delimiter_ = ',';
    std::vector<row> headers_;
    std::vector<std::size_t> columns_;
    std::size_t usual_width_ = 0;  ///< With any trailing delimiters.
    std::size_t width_ = 0;
    std::int64_t height_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail::csv
