// The work behind `sparse_pattern`: finds which entries of a sparse matrix some dense blocks touch, and where in the
// array of values each entry of each block goes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include "../base/errors.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Where the rows, or the columns, of the items' matrices go: each item has `count` runs of `length` consecutive ones.
struct sparse_side {
    /// Where each run starts in the whole matrix, item after item.
    std::vector<std::int64_t> starts;
    std::int64_t count, length;

    /// The same side cut into runs of length `unit`. The starts are then counted in such runs.
    [[nodiscard]] sparse_side in_runs_of(std::int64_t unit) const {
        sparse_side cut{{}, count * (length / unit), unit};
        cut.starts.reserve(starts.size() * static_cast<std::size_t>(length / unit));
        for (const std::int64_t start : starts) {
            for (std::int64_t k = 0; k < length; k += unit) cut.starts.push_back((start + k) / unit);
        }
        return cut;
    }
};

/// Where the matrices of one term of the sum go.
struct sparse_placement {
    std::int64_t items;
    sparse_side rows, columns;
};

/// The pattern as a grid of tiles, which here are the largest equal rectangles that no block cuts through. Each column
/// of a tile is a contiguous run of the values.
class tiled_pattern {
public:
    tiled_pattern(std::vector<sparse_placement> terms, std::int64_t column_count)
        : terms_(std::move(terms)),
          height_(unit_of(&sparse_placement::rows, 0)),
          width_(unit_of(&sparse_placement::columns, column_count)),
          starts_(static_cast<std::size_t>(column_count / width_ + 1)) {
        for (sparse_placement& term : terms_)
            term = {term.items, term.rows.in_runs_of(height_), term.columns.in_runs_of(width_)};
        list_tiles();
        if (std::ssize(tile_rows_) > std::numeric_limits<int>::max() / height_ / width_)
            fail("sparse_pattern", "the matrix has more than 2^31 - 1 entries, which its indices cannot count");
    }

    [[nodiscard]] std::int64_t run_length() const noexcept { return height_; }

    /// Writes the pattern as compressed columns: where each column starts among the entries, and the row of each entry.
    void compress(std::vector<int>& column_starts, std::vector<int>& row_indices) const {
        row_indices.reserve(tile_rows_.size() * static_cast<std::size_t>(height_ * width_));
        column_starts.push_back(0);
        for (std::int64_t column = 0; column < (std::ssize(starts_) - 1) * width_; ++column) {
            for (const int* tile = begin_of(column / width_); tile != begin_of(column / width_ + 1); ++tile) {
                for (std::int64_t i = 0; i < height_; ++i) row_indices.push_back(static_cast<int>(*tile * height_ + i));
            }
            column_starts.push_back(static_cast<int>(row_indices.size()));
        }
    }

    [[nodiscard]] std::int64_t runs_of(std::size_t term) const noexcept {
        return terms_[term].items * terms_[term].rows.count * terms_[term].columns.count * width_;
    }

    /// A term's matrices are read column by column, in runs of `run_length()`. For each such run, this writes the index
    /// of the run of values that it adds to.
    void locate_runs(std::size_t term, std::int64_t* positions) const {
        const std::int64_t down = terms_[term].rows.count;
        for_each_column_of_tiles(terms_[term], [&](std::int64_t column, const std::int64_t* rows) {
            const int *const first = begin_of(column), *const end = begin_of(column + 1);
            for (std::int64_t i = 0; i < down; ++i) {
                const std::int64_t run =
                    starts_.data()[column] * width_ + (std::lower_bound(first, end, rows[i]) - first);
                for (std::int64_t j = 0; j < width_; ++j) positions[j * down + i] = run + j * (end - first);
            }
            positions += width_ * down;
        });
    }

private:
    /// The side of a tile: the greatest common divisor of `unit` and of all lengths and starts along one side.
    [[nodiscard]] std::int64_t unit_of(sparse_side sparse_placement::*side, std::int64_t unit) const {
        for (const sparse_placement& term : terms_) {
            unit = std::gcd(unit, (term.*side).length);
            for (const std::int64_t start : (term.*side).starts)
                unit = start % unit == 0 ? unit : std::gcd(unit, start);
        }
        return std::max<std::int64_t>(unit, 1);
    }

    template <class Function>
    static void for_each_column_of_tiles(const sparse_placement& term, const Function& f) {
        const std::int64_t* column = term.columns.starts.data();
        for (std::int64_t item = 0; item < term.items; ++item) {
            for (std::int64_t j = 0; j < term.columns.count; ++j)
                f(*column++, term.rows.starts.data() + item * term.rows.count);
        }
    }

    [[nodiscard]] const int* begin_of(std::int64_t column) const { return tile_rows_.data() + starts_.data()[column]; }

    /// Buckets every tile by its column, and then sorts each bucket and drops the repeats.
    void list_tiles() {
        std::vector<std::int64_t> ends(starts_.size());
        for (const sparse_placement& term : terms_) {
            for (const std::int64_t column : term.columns.starts) ends.data()[column + 1] += term.rows.count;
        }
        std::partial_sum(ends.begin(), ends.end(), ends.begin());
        std::vector<int> all(static_cast<std::size_t>(ends.back()));
        for (const sparse_placement& term : terms_) {
            for_each_column_of_tiles(term, [&](std::int64_t column, const std::int64_t* rows) {
                for (std::int64_t i = 0; i < term.rows.count; ++i)
                    all.data()[ends.data()[column]++] = static_cast<int>(rows[i]);
            });
        }
        int* first = all.data();
        for (std::size_t column = 0; column + 1 < starts_.size(); ++column) {
            int* const end = all.data() + ends[column];
            std::sort(first, end);
            tile_rows_.insert(tile_rows_.end(), first, std::unique(first, end));
            starts_[column + 1] = std::ssize(tile_rows_);
            first = end;
        }
    }

    std::vector<sparse_placement> terms_;
    std::int64_t height_, width_;
    /// The tiles, as compressed columns.
    std::vector<std::int64_t> starts_;
    std::vector<int> tile_rows_;
};

}  // namespace ream::inline REAM_TARGET::detail
