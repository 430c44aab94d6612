// Finds the columns of a CSV file that the caller asked for, by name or by number.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "../../ream/io/csv_options.hpp"
#include "csv_header.hpp"
#include "csv_rows.hpp"
#include "origin.hpp"

namespace ream::inline REAM_TARGET::detail::csv {

/// The cells of a header, with their doubled quotes made single.
[[nodiscard]] inline std::vector<std::string> names_in(const row& header) {
    std::vector<std::string> names(header.used);
    for (std::size_t j = 0; j < header.used; ++j) {
        for (auto rest = header.cells[j]; !rest.empty(); rest.remove_prefix(rest.starts_with("\"\"") ? 2 : 1)) {
            names[j] += rest[0];
        }
    }
    return names;
}

/// An exact match in any header row comes before one in another letter case.
[[nodiscard]] inline std::size_t column_named(const origin& where, const std::vector<row>& headers,
                                              std::string_view name) {
    if (headers.empty()) where.fail("column ", excerpt(name), " is asked for, but no header is as wide as the data");
    for (const bool any_case : {false, true}) {
        for (auto header = headers.rbegin(); header != headers.rend(); ++header) {
            std::vector<std::size_t> matches;
            for (std::size_t j = 0; j < header->used; ++j) {
                if (is_named(header->cells[j], name, any_case)) matches.push_back(j);
            }
            if (matches.size() == 1) return matches[0];
            if (matches.empty()) continue;
            where.fail("line ", header->start.line, ": columns ", matches[0], " and ", matches[1], " are both named ",
                       excerpt(name), "; choose one by number");
        }
    }
    constexpr std::size_t most_shown = 30;
    const auto& header = headers.back();
    const auto names = short_list(names_in(header), most_shown, excerpt);
    where.fail("line ", header.start.line, ": no column is named ", excerpt(name), "; the header has ", names);
}

[[nodiscard]] inline std::vector<std::size_t> choose_columns(const origin& where, const std::vector<row>& headers,
                                                             std::size_t width, const csv_options& options) {
    std::vector<std::size_t> chosen;
    for (std::size_t j = 0; options.columns.empty() && j < width; ++j) chosen.push_back(j);
    const auto count = static_cast<std::int64_t>(width);
    for (const auto& [name, number] : options.columns) {
        if (name) {
            chosen.push_back(column_named(where, headers, *name));
        } else if (number >= -count && number < count) {
            chosen.push_back(static_cast<std::size_t>(number < 0 ? number + count : number));
        } else {
            where.fail("column ", number, " is asked for, but the table has columns 0 to ", count - 1);
        }
    }
    return chosen;
}

}  // namespace ream::inline REAM_TARGET::detail::csv
