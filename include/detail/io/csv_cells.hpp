// What a cell holds, as far as can be told before the file's decimal mark is known.
#pragma once

#include <string_view>

#include "csv_options.hpp"
#include "decimal_number.hpp"

namespace ream::detail::csv {

enum class cell_kind { empty, missing, number, text };

[[nodiscard]] inline bool is_missing(std::string_view cell, const csv_options& options) {
    for (const auto& word : options.missing) {
        if (cell == word) return true;
    }
    if (cell.empty()) return true;
    if (is_digit(cell.back())) return false;
    for (const char* word : {"NA", "N/A", "#N/A", "<NA>", "null", "None"}) {
        if (equal_ignoring_case(cell, word)) return true;
    }
    return false;
}

/// Whether a line begins with what a spreadsheet puts in a failed cell, which must not pass for a comment.
[[nodiscard]] inline bool starts_with_error_cell(std::string_view line) {
    for (const char* word : {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"}) {
        if (line.starts_with(word)) return true;
    }
    const auto after = line.find_first_not_of('#');  // A column too narrow for its number is saved as ####.
    return after > 2 && after < line.size() && (line[after] == ',' || line[after] == ';' || line[after] == '\t');
}

[[nodiscard]] inline bool looks_numeric(std::string_view cell, const csv_options& options) {
    decimal_number number;
    const char thousands = options.thousands.value_or('\0');
    // "1," is a number followed by a delimiter.
    return !cell.ends_with(',') && (number.parse(cell, '.', thousands) || number.parse(cell, ',', thousands) ||
                                    number.parse(cell, '.', ',') || number.parse(cell, ',', '.'));
}

[[nodiscard]] inline cell_kind kind_of(std::string_view cell, const csv_options& options) {
    if (cell.empty()) return cell_kind::empty;
    if (is_missing(cell, options)) return cell_kind::missing;
    return looks_numeric(cell, options) ? cell_kind::number : cell_kind::text;
}

}  // namespace ream::detail::csv
