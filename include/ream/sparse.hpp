// Adds the Jacobians or Hessians of many items into one sparse matrix, whose pattern is found once. Indices are
// integers on the host, of shape (…, k): the last axis lists the k blocks of an item, and the other axes are the batch.
// They may repeat, and count from the end if negative. See docs/sparse.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "../detail/sparse/pattern.hpp"
#include "core.hpp"

namespace ream {

/// Where the matrices of one kind of item go in a sparse matrix. `hessian_blocks` and `jacobian_blocks` make the usual
/// cases.
///
/// The rows of the sparse matrix, from `first_row` on, are cut into blocks of `row_size`, and its columns into blocks
/// of `column_size`. An item that lists p row blocks and q column blocks has a matrix of (p `row_size`) ×
/// (q `column_size`). For blocks of several sizes in one item, list single rows and columns, with a size of 1.
struct sparse_blocks {
    /// The row blocks of each item, of shape (…, p).
    array<std::int64_t> row_indices;
    /// The number of rows in a block.
    std::int64_t row_size;
    /// The column blocks of each item, of shape (…, q), with the same batch as `row_indices`.
    array<std::int64_t> column_indices;
    /// The number of columns in a block.
    std::int64_t column_size;
    /// The row of the sparse matrix at which row block 0 starts.
    std::int64_t first_row = 0;
};

inline namespace REAM_TARGET {

/// Places each item's Hessian with respect to `take(x, indices, 0)`, where a row of x holds `size` unknowns.
///
/// For indices of shape (…, k), an item's matrix is (k `size`) × (k `size`), and goes to the rows and columns of its k
/// blocks.
template <matrix_expression Indices>
[[nodiscard]] sparse_blocks hessian_blocks(const Indices& indices, std::int64_t size) {
    const array<std::int64_t> wide(
        detail::untracked<std::int64_t, host_space>(detail::signed_indices<host_space>(indices)));
    return {wide, size, wide, size};
}

/// Places each item's Jacobian with respect to `take(x, indices, 0)`, where a row of x holds `size` unknowns.
///
/// For indices of shape (…, k), an item's matrix is `residuals` × (k `size`), and goes to the columns of its k blocks.
/// Each item has rows of its own: those of item i start at `first_row` + i `residuals`.
template <matrix_expression Indices>
[[nodiscard]] sparse_blocks jacobian_blocks(const Indices& indices, std::int64_t size, std::int64_t residuals,
                                            std::int64_t first_row = 0) {
    sparse_blocks made = hessian_blocks(indices, size);
    array<std::int64_t> items(detail::collapsed(indices.shape(), detail::only(0)));
    std::iota(items.data(), items.data() + items.size(), std::int64_t{0});
    return {std::move(items), residuals, std::move(made.column_indices), size, first_row};
}

namespace detail {

/// Checks the block indices along the rows or the columns, and turns each into the first row or column of its block. As
/// for `take`, a negative index counts from the end.
[[nodiscard]] inline sparse_side side_of(const char* name, const array<std::int64_t>& indices, std::int64_t size,
                                         std::int64_t first, std::int64_t extent) {
    if (size < 1) fail("sparse_pattern", "a block must have at least one ", name, ", but has ", size);
    if (first < 0 || first > extent) fail("sparse_pattern", "the first ", name, " ", first, " is not among ", extent);
    sparse_side side{{indices.data(), indices.data() + indices.size()}, cols(indices.shape()), size};
    const std::int64_t blocks = (extent - first) / size;
    for (std::int64_t& start : side.starts) {
        if (start < -blocks || start >= blocks) {
            fail("sparse_pattern", "item ", (&start - side.starts.data()) / side.count, " has the ", name, " index ",
                 start, ", but there are ", blocks, " blocks of ", size, " ", name, "s");
        }
        start = first + (start < 0 ? start + blocks : start) * size;
    }
    return side;
}

/// The shape (…, m, n) of the items' matrices, for indices of shape (…, k).
[[nodiscard]] inline shape items_of(const shape& indices, std::int64_t m, std::int64_t n) {
    return shape_from(std::max<int>(indices.rank() + 1, 2), [&](int axis) {
        return axis == column_axis ? n : axis == row_axis ? m : extent(indices, axis - 1);
    });
}

}  // namespace detail
}  // namespace REAM_TARGET

/// The entries of a sparse matrix that some items touch, and where each item's numbers go among them.
///
/// The entries are in compressed columns, with ascending rows in each column. A symmetric matrix has both its
/// triangles.
class sparse_pattern {
public:
    /// Finds the pattern of a `rows` × `cols` matrix.
    /// @param terms A @ref ream::sparse_blocks for each kind of item. The pattern does not refer to them afterwards.
    /// @throws shape_error If an index is out of range, a block size is not positive, the row and column indices of a
    /// term differ in their batch, or there are 2³¹ or more rows, columns or entries.
    REAM_PER_TARGET sparse_pattern(std::int64_t rows, std::int64_t cols, const std::vector<sparse_blocks>& terms)
        : rows_(rows), cols_(cols) {
        using namespace detail;
        if (std::min(rows, cols) < 0 || std::max(rows, cols) > std::numeric_limits<int>::max())
            fail("sparse_pattern", "the rows and columns must be from 0 to 2^31 - 1, but are ", rows, " and ", cols);
        std::vector<sparse_placement> placed;
        for (const sparse_blocks& term : terms) {
            const shape down = term.row_indices.shape(), across = term.column_indices.shape();
            if (items_of(down, 1, 1) != items_of(across, 1, 1))
                fail("sparse_pattern", "the indices ", down, " and ", across, " must differ only in their last axis");
            const sparse_placement& made = placed.emplace_back(sparse_placement{
                items_of(down, 1, 1).size(), side_of("row", term.row_indices, term.row_size, term.first_row, rows),
                side_of("column", term.column_indices, term.column_size, 0, cols)});
            item_shapes_.push_back(
                items_of(down, made.rows.count * term.row_size, made.columns.count * term.column_size));
        }
        const tiled_pattern tiles(std::move(placed), cols);
        tiles.compress(column_starts_, row_indices_);
        run_length_ = tiles.run_length();
        for (std::size_t k = 0; k < terms.size(); ++k) {
            const result_type type = result<std::int64_t>(shape{tiles.runs_of(k)});
            const value literal = make_literal(type, bytes_of(type));
            tiles.locate_runs(k, reinterpret_cast<std::int64_t*>(storage_of(literal).layout.base));
            positions_.emplace_back(literal);
        }
    }

    /// The number of rows of the sparse matrix.
    [[nodiscard]] REAM_PER_TARGET std::int64_t rows() const noexcept { return rows_; }
    /// The number of columns of the sparse matrix.
    [[nodiscard]] REAM_PER_TARGET std::int64_t cols() const noexcept { return cols_; }
    /// The number of entries in the pattern.
    [[nodiscard]] REAM_PER_TARGET std::int64_t entries() const noexcept { return std::ssize(row_indices_); }
    /// Where each column starts among the entries, followed by `entries()`. Column j has the entries from
    /// `column_starts()[j]` up to, but not including, `column_starts()[j + 1]`.
    [[nodiscard]] REAM_PER_TARGET std::span<const int> column_starts() const noexcept { return column_starts_; }
    /// The row of each entry.
    [[nodiscard]] REAM_PER_TARGET std::span<const int> row_indices() const noexcept { return row_indices_; }

    /// The values of the sparse matrix: for each entry, the sum of what the items put there. It can be differentiated.
    /// @param matrices The items' matrices, one argument for each term of the pattern, in order. Each broadcasts to the
    /// batch of its term's indices, so one matrix may serve all the items. They may be on the host or a device.
    /// @return An expression with one axis of `entries()` elements, in the order of `row_indices()`.
    /// @throws shape_error If the number of arguments, or a shape, does not fit the terms.
    template <matrix_expression... Xs>
    requires(sizeof...(Xs) > 0) [[nodiscard]] REAM_PER_TARGET auto assemble(const Xs&... matrices) const {
        using namespace detail;
        using T = common_t<Xs...>;
        using space = space_of<Xs...>;
        using numbers = term<T, space, any_tracked<Xs...>>;
        if (sizeof...(Xs) != positions_.size())
            fail("assemble", "the pattern has ", positions_.size(), " terms, but was given ", sizeof...(Xs));
        value runs = make_zeros(result<T>(shape{entries() / run_length_, run_length_}));
        std::size_t k = 0;
        for (const value& given : {value_as<T, space>(matrices)...}) {
            const shape &s = given.shape(), &wanted = item_shapes_[k];
            if (!broadcasts_to(s, wanted) || (differing_axes(s, wanted) & matrix_axes) != 0)
                fail("assemble", "term ", k, " needs matrices of shape ", wanted, ", but has shape ", s);
            const auto by_columns = reshape(transpose(broadcast_to(numbers(given), wanted)),
                                            with_matrix(wanted, detail::rows(s) * detail::cols(s), 1));
            const auto pieces = reshape(by_columns, shape{wanted.size() / run_length_, run_length_});
            runs = to_value<space>(scatter_add(
                numbers(runs), untracked<std::int64_t, space>(value_as<std::int64_t, host_space>(positions_[k++])),
                pieces, 0));
        }
        return reshape(numbers(runs), shape{entries()});
    }

private:
    std::int64_t rows_, cols_;
    std::vector<int> column_starts_, row_indices_;
    /// The entries are grouped in runs of this many consecutive rows. An item adds to all of a run, or to none of it.
    std::int64_t run_length_ = 1;
    /// For each term: the shape of its matrices, and which run of the entries each run of those matrices adds to.
    std::vector<shape> item_shapes_;
    std::vector<lazy<std::int64_t>> positions_;
};

}  // namespace ream
