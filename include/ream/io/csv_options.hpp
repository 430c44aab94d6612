// What a caller can tell load_csv. Whatever is left unset is worked out from the file.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "csv_report.hpp"

namespace ream {

/// A column by its name in the header, or by its number: from 0, and negative from the end.
struct csv_column {
    template <std::integral Integer>
    REAM_PER_TARGET csv_column(Integer position) : number(static_cast<std::int64_t>(position)) {}

    template <std::convertible_to<std::string_view> Text>
    REAM_PER_TARGET csv_column(const Text& text) : name(std::string_view(text)) {}

    std::optional<std::string> name;
    std::int64_t number = 0;
};

struct csv_options {
    /// The columns to read, in the order wanted; all if empty. The others may hold any text.
    std::vector<csv_column> columns{};
    /// What separates cells. ' ' means any run of spaces and tabs.
    std::optional<char> delimiter{};
    /// The decimal mark: '.' or ','.
    std::optional<char> decimal{};
    /// The mark between groups of three digits. None is accepted unless it is given.
    std::optional<char> thousands{};
    /// What starts a comment, '#' if unset. '\0' means that there are no comments.
    std::optional<char> comment{};
    /// Lines at the top of the file to pass over unread.
    std::int64_t skip_rows = 0;
    /// How many rows come before the data, after `skip_rows` and not counting comments and empty rows.
    std::optional<std::int64_t> header_rows{};
    /// How many rows follow the data, not counting comments and empty rows.
    std::optional<std::int64_t> footer_rows{};
    /// Whether a row whose cells are all empty is a row of NaN, or is left out.
    std::optional<bool> keep_empty_rows{};
    /// Cells that mean NaN, besides an empty one, NA and their kin.
    std::vector<std::string> missing{};
    /// If set, a load that succeeds writes here what it took the file to be.
    csv_report* report = nullptr;
};

}  // namespace ream
