// A sample of the first rows of a CSV file, split at one delimiter; and the choice of the delimiter that explains those
// rows best.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "../../ream/io/csv_options.hpp"
#include "csv_cells.hpp"
#include "csv_rows.hpp"

namespace ream::inline REAM_TARGET::detail::csv {

struct sampled_row : row {
    std::vector<cell_kind> kinds;
    std::size_t values = 0;  ///< Numbers, and words for a missing one.
    std::size_t texts = 0;
    std::size_t digits = 0;  ///< In cells that are numbers.
    position after;

    /// Whether the row has text and no numerals. Column names such as Na, inf or true count as values, but have no
    /// digits.
    [[nodiscard]] bool is_words() const { return texts > 0 && digits == 0; }
};

struct sample {
    char delimiter;
    /// The rows that are neither comments nor empty.
    std::vector<sampled_row> rows;
    /// The table is the rows of the width that holds the most values. `width` is 0 if no row has a value. The members
    /// below describe the table.
    std::size_t width = 0;
    std::size_t height = 0;
    std::size_t digits = 0;
    bool has_text = false;
    bool has_header = false;
    /// Per column, whether it holds values at least as often as text.
    std::vector<bool> numeric;

    sample(position start, char separator, const csv_options& options) : delimiter(separator) {
        collect(start, options);
        find_width();
        describe_table();
    }

    [[nodiscard]] bool in_table(const sampled_row& r) const { return r.values > 0 && r.cells.size() == width; }

    /// The first cell with text where the table has numbers; empty if there is none.
    [[nodiscard]] std::string_view stray_text(const sampled_row& r) const {
        for (std::size_t j = 0; j < r.used && j < width; ++j) {
            if (numeric[j] && r.kinds[j] == cell_kind::text) return r.cells[j];
        }
        return {};
    }

    /// Whether the row has text in a numeric column.
    [[nodiscard]] bool clashes(const sampled_row& r) const { return !stray_text(r).empty(); }

    [[nodiscard]] bool names_every_column(const sampled_row& r) const {
        for (std::size_t j = 0; j < width; ++j) {
            if (numeric[j] && (j >= r.used || r.cells[j].empty())) return false;
        }
        return true;
    }

private:
    void collect(position start, const csv_options& options) {
        // Enough to outvote any title, and a small part of the work on a large file.
        constexpr std::size_t most_rows = 1000, enough_rows = 8, enough_bytes = 1 << 17;
        row_reader reader(start, delimiter, options);
        std::size_t bytes = 0;
        for (sampled_row r; rows.size() < most_rows && (rows.size() < enough_rows || bytes < enough_bytes);) {
            if (!reader.next(r)) break;
            if (r.is_comment || r.used == 0) continue;
            r.after = reader.at();
            bytes += r.start.rest.size() - r.after.rest.size();
            for (const auto cell : r.cells) {
                const auto kind = r.kinds.emplace_back(kind_of(cell, options));
                r.values += kind == cell_kind::number || kind == cell_kind::missing ? 1 : 0;
                r.texts += kind == cell_kind::text ? 1 : 0;
                for (const char c : cell) r.digits += kind == cell_kind::number && is_digit(c) ? 1U : 0U;
            }
            rows.push_back(std::exchange(r, {}));
        }
    }

    void find_width() {
        std::vector<std::size_t> votes(1);
        for (const auto& r : rows) {
            const auto size = r.cells.size();
            if (votes.size() <= size) votes.resize(size + 1);
            if ((votes[size] += r.values) > votes[width]) width = size;
        }
    }

    void describe_table() {
        std::vector<std::size_t> values(width), texts(width);
        for (const auto& r : rows) {
            has_header |= height == 0 && r.is_words() && r.cells.size() == width;
            if (!in_table(r)) continue;
            ++height;
            digits += r.digits;
            has_text |= r.texts > 0;
            for (std::size_t j = 0; j < width; ++j) {
                if (r.kinds[j] != cell_kind::empty) ++(r.kinds[j] == cell_kind::text ? texts : values)[j];
            }
        }
        for (std::size_t j = 0; j < width; ++j) numeric.push_back(values[j] >= texts[j]);
    }
};

/// Whether each row of a table split at commas would also be one number, as 1,5 is.
[[nodiscard]] inline bool could_be_one_column(const sample& s, const csv_options& options) {
    for (const auto& r : s.rows) {
        if (s.in_table(r) && !looks_numeric(r.start.line_text(), options)) return false;
    }
    return s.delimiter == ',' && s.width > 1;
}

/// The right delimiter leaves the most digits in cells that are numbers. 1,5;2,5 has four such digits when it is split
/// at ';', and two at ','.
[[nodiscard]] inline sample sample_with_best_delimiter(position start, const csv_options& options) {
    sample best(start, ',', options);
    if ((options.decimal == ',' || options.thousands == ',') && could_be_one_column(best, options)) {
        return {start, ';', options};
    }
    for (const char delimiter : {'|', ';', '\t'}) {
        sample other(start, delimiter, options);
        if (other.width > 1 && (best.width <= 1 || other.digits >= best.digits)) best = std::move(other);
    }
    if (options.thousands == ' ') return best;

    // Spaces also occur inside dates and labels, so they need a stronger case than the others.
    sample spaced(start, ' ', options);
    const bool reads_better = !spaced.has_text && spaced.digits > best.digits && !best.has_header;
    const bool wins = best.width <= 1 ? spaced.height >= best.height : spaced.height > 2 * best.height || reads_better;
    if (spaced.width > 1 && wins) return spaced;
    return best;
}

}  // namespace ream::inline REAM_TARGET::detail::csv
