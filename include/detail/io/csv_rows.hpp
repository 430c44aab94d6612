// Splits CSV text into rows of cells, dealing with line ends, quotes, blanks and comments.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "../../ream/io/csv_options.hpp"
#include "csv_cells.hpp"

namespace ream::inline REAM_TARGET::detail::csv {

/// A place in the text: all that remains of it, and the number of the current line.
struct position {
    std::string_view rest;
    std::int64_t line = 1;

    [[nodiscard]] std::string_view line_text() const { return rest.substr(0, rest.find_first_of("\r\n")); }

    /// Passes the line end that `rest` begins with. CR CR LF is CR LF written through a Windows text stream.
    void pass_line_end() {
        rest.remove_prefix(rest.starts_with("\r\r\n") ? 3 : rest.starts_with("\r\n") ? 2 : rest.empty() ? 0 : 1);
        ++line;
    }

    void pass_line() {
        rest.remove_prefix(line_text().size());
        pass_line_end();
    }
};

struct row {
    position start;
    /// The row's last line. It is after the first if a quoted cell holds a line end.
    std::int64_t last_line = 0;
    /// Without their blanks and outer quotes. Inner quotes stay doubled.
    std::vector<std::string_view> cells;
    /// The number of cells up to the last that is not empty.
    std::size_t used = 0;
    bool is_comment = false;
    /// A quote is never closed, or runs over line ends to a place where no cell ends.
    bool is_broken = false;
};

class row_reader {
public:
    row_reader(position start, char delimiter, const csv_options& options)
        : at_(start), delimiter_(delimiter), comment_(options.comment.value_or('#')), options_(options) {}

    /// Where the next row starts.
    [[nodiscard]] position at() const noexcept { return at_; }

    /// Reads the next row, or returns false at the end of the text. A blank line has no cells. The cells of a comment
    /// are made from what follows its mark.
    bool next(row& out) {
        if (at_.rest.empty()) return false;
        out.start = at_;
        out.cells.clear();
        out.used = 0;
        out.is_broken = false;
        skip_blanks();
        out.is_comment = at_comment();
        if (out.is_comment) {
            // A comment is split as a text of its own, so that a quote in it cannot swallow the lines below.
            row_reader({at_.line_text().substr(1), at_.line}, delimiter_, options_).split(out);
            out.is_broken = false;
        } else {
            split(out);
        }
        out.last_line = at_.line;
        at_.pass_line();
        return true;
    }

private:
    [[nodiscard]] bool is_blank(char c) const { return c == ' ' || (c == '\t' && delimiter_ != '\t'); }

    [[nodiscard]] bool ends_cell(char c) const {
        return c == delimiter_ || c == '\n' || c == '\r' || (c == '\t' && delimiter_ == ' ');
    }

    [[nodiscard]] bool at_line_end() const { return at_.rest.empty() || at_.rest[0] == '\n' || at_.rest[0] == '\r'; }

    void skip_blanks() {
        while (!at_.rest.empty() && is_blank(at_.rest[0])) at_.rest.remove_prefix(1);
    }

    [[nodiscard]] bool at_comment() const {
        if (at_.rest.starts_with("```")) return true;
        if (!at_.rest.starts_with(comment_) || starts_with_error_cell(at_.rest)) return false;
        std::size_t length = 1;
        while (length < at_.rest.size() && !ends_cell(at_.rest[length])) ++length;
        return !is_missing(trimmed(at_.rest.substr(0, length)), options_);
    }

    void split(row& out) {
        skip_blanks();
        for (bool more = !at_line_end(); more;) {
            const auto cell = trimmed(at_.rest.starts_with('"') ? quoted_cell(out) : plain_cell());
            out.cells.push_back(cell);
            if (!cell.empty()) out.used = out.cells.size();
            skip_blanks();
            if (delimiter_ == ' ') {
                more = !at_line_end() && !at_remark(cell, at_.rest);
            } else if ((more = at_.rest.starts_with(delimiter_))) {
                at_.rest.remove_prefix(1);
                skip_blanks();
            }
        }
    }

    /// Whether a trailing comment starts at `text`. Its mark must follow a number and be followed by a blank, since
    /// labels such as "Flat #3" hold the mark too.
    [[nodiscard]] bool at_remark(std::string_view before, std::string_view text) const {
        return text.size() > 1 && text[0] == comment_ && text[1] == ' ' && looks_numeric(trimmed(before), options_);
    }

    std::string_view plain_cell() {
        const auto text = at_.rest;
        std::size_t length = 0;
        for (bool first_mark = true; length < text.size() && !ends_cell(text[length]); ++length) {
            if (text[length] != comment_ || !std::exchange(first_mark, false)) continue;
            if (at_remark(text.substr(0, length), text.substr(length))) break;
        }
        at_.rest.remove_prefix(length);
        return text.substr(0, length);
    }

    std::string_view quoted_cell(row& out) {
        const auto opening = at_;
        at_.rest.remove_prefix(1);
        while (!at_.rest.empty() && (at_.rest[0] != '"' || at_.rest.starts_with("\"\""))) {
            if (at_line_end()) {
                at_.pass_line_end();
            } else {
                at_.rest.remove_prefix(at_.rest[0] == '"' ? 2 : 1);
            }
        }
        const auto inside = opening.rest.substr(1, opening.rest.size() - at_.rest.size() - 1);
        if (at_.rest.empty()) {
            out.is_broken = true;
            return inside;
        }
        at_.rest.remove_prefix(1);
        if (trimmed(plain_cell()).empty()) return inside;
        // Text follows the closing quote, so the quotes are part of the cell: "Big" Jim.
        out.is_broken |= at_.line != opening.line;
        return opening.rest.substr(0, opening.rest.size() - at_.rest.size());
    }

    position at_;
    char delimiter_;
    char comment_;
    const csv_options& options_;
};

}  // namespace ream::inline REAM_TARGET::detail::csv
