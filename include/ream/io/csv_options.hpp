// The options of `load_csv`.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "csv_report.hpp"

namespace ream {

/// A column of a CSV file, chosen by name or by number. Strings and integers convert to it: `{"flow", 0, -1}`.
struct csv_column {
    /// The column with this number. Numbers count from 0, or from the end if negative.
    template <std::integral Integer>
    REAM_PER_TARGET csv_column(Integer position) : number(static_cast<std::int64_t>(position)) {}

    /// The column with this name. An exact match is preferred, and then one in any ASCII letter case.
    ///
    /// The name is looked up in the header, or in a comment that stands for the header, as `numpy.savetxt` writes.
    template <std::convertible_to<std::string_view> Text>
    REAM_PER_TARGET csv_column(const Text& text) : name(std::string_view(text)) {}

    /// The column's name, if it was chosen by name.
    std::optional<std::string> name;
    /// The column's number, if it has no `name`.
    std::int64_t number = 0;
};

/// What a caller can tell `load_csv` about a file. Whatever is left unset is worked out from the file.
struct csv_options {
    /// The columns to read, in the order wanted; all of them if this is empty. Columns that are not read may hold any
    /// text, such as dates and labels.
    std::vector<csv_column> columns{};
    /// The character that separates cells, which cannot be a quote or a line end. <tt>' '</tt> means any run of spaces
    /// and tabs.
    std::optional<char> delimiter{};
    /// The decimal mark: <tt>'.'</tt> or <tt>','</tt>.
    std::optional<char> decimal{};
    /// The mark between groups of three digits. If it is unset, only no-break spaces are accepted there.
    std::optional<char> thousands{};
    /// The character that starts a comment, which is <tt>'\#'</tt> if unset. <tt>'\\0'</tt> means that there are no
    /// comments.
    std::optional<char> comment{};
    /// How many lines at the top of the file to pass over unread.
    std::int64_t skip_rows = 0;
    /// How many rows come before the data, after `skip_rows` and not counting comments and empty rows. 0 means that
    /// there is no header. The names in `columns` are looked up in all of these rows.
    std::optional<std::int64_t> header_rows{};
    /// How many rows follow the data, not counting comments and empty rows.
    std::optional<std::int64_t> footer_rows{};
    /// Whether a row whose cells are all empty becomes a row of NaN (true), or is left out (false).
    std::optional<bool> keep_empty_rows{};
    /// More texts that mean NaN, such as `{"-999", "?", "#NV"}`. An empty cell, `NA`, `N/A`, `#N/A`, `<NA>`, `null` and
    /// `None` always do. A line that begins with one of these texts is a row, and not a comment.
    std::vector<std::string> missing{};
    /// If this is not null, a load that succeeds writes here what it assumed about the file.
    csv_report* report = nullptr;
};

}  // namespace ream
