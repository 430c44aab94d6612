// Classifies a CSV cell as a number, a missing value or text, as far as that is possible before the file's decimal mark
// is known.
#pragma once

#include <algorithm>
#include <string_view>

#include "../../ream/io/csv_options.hpp"
#include "decimal_number.hpp"

namespace ream::inline REAM_TARGET::detail::csv {

enum class cell_kind { empty, missing, number, text };

[[nodiscard]] inline std::string_view trimmed(std::string_view cell) {
    while (!cell.empty() && (cell.front() == ' ' || cell.front() == '\t')) cell.remove_prefix(1);
    while (!cell.empty() && (cell.back() == ' ' || cell.back() == '\t')) cell.remove_suffix(1);
    return cell;
}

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

/// Whether a line begins with a spreadsheet's error value, such as #N/A, which must not be taken for a comment.
[[nodiscard]] inline bool starts_with_error_cell(std::string_view line) {
    for (const char* word : {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"}) {
        if (line.starts_with(word)) return true;
    }
    const auto after = line.find_first_not_of('#');  // A column too narrow for its number is saved as ####.
    return after > 2 && after < line.size() && (line[after] == ',' || line[after] == ';' || line[after] == '\t');
}

/// Whether a cell has the form of a spreadsheet's error in some language: #NV, #WERT!, #N/D, #Div/0!, #Error.
[[nodiscard]] inline bool looks_like_error(std::string_view cell) {
    if (cell.size() < 3 || cell[0] != '#' || is_digit(cell[1]) || cell.find(' ') != std::string_view::npos)
        return false;
    if (cell.back() == '!' || cell.back() == '?' || equal_ignoring_case(cell, "#Error")) return true;
    const auto is_capital_or_slash = [](char c) { return (c >= 'A' && c <= 'Z') || c == '/'; };
    const auto is_small_or_digit = [](char c) { return (c >= 'a' && c <= 'z') || is_digit(c); };
    return std::ranges::any_of(cell, is_capital_or_slash) && std::ranges::none_of(cell, is_small_or_digit);
}

/// Letters of any script count. Beyond ASCII, UTF-8 characters that start with the byte C2 or E2 are taken for signs
/// and dashes, apart from the micro sign, and all others for letters.
[[nodiscard]] inline bool has_letter_or_digit(std::string_view text) {
    return text.find("\xc2\xb5") != std::string_view::npos || std::ranges::any_of(text, [](char c) {
               const auto byte = static_cast<unsigned char>(c);
               return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (byte > 0xc2 && byte != 0xe2);
           });
}

/// Text that people and programs put where they have no number. It is never read as NaN unless the caller lists it, but
/// neither is it evidence that its row is a title or a header.
[[nodiscard]] inline bool is_placeholder(std::string_view cell) {
    for (const char* word : {"missing", "unknown", "undefined", "nil", "n.a.", "n.d.", "n/d", "NaT", "\\N"}) {
        if (equal_ignoring_case(cell, word)) return true;
    }
    return !has_letter_or_digit(cell) || looks_like_error(cell) || cell.starts_with("Err:");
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

}  // namespace ream::inline REAM_TARGET::detail::csv
