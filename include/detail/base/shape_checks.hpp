// Broadcasting, and the checks on shapes that operations share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "axes.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Broadcasts the axes from `first_axis` up; those below it get extent 1.
[[nodiscard]] inline shape broadcast_from(std::string_view function, const shape& a, const shape& b, int first_axis) {
    return shape_from(std::max(a.rank(), b.rank()), [&](int axis) -> std::int64_t {
        if (axis < first_axis) return 1;
        const auto x = extent(a, axis), y = extent(b, axis);
        if (x != y && x != 1 && y != 1) {
            fail(function, first_axis == 0 ? "shapes " : "the batches of ", a, " and ", b, " do not broadcast");
        }
        return x == 1 ? y : x;
    });
}

[[nodiscard]] inline shape broadcast(std::string_view function, const shape& a, const shape& b) {
    return a == b ? a : broadcast_from(function, a, b, 0);
}

/// Broadcasts the shapes of a user's operands. It throws if an array of rank 1 meets a column, which would silently
/// make a matrix of two vectors.
[[nodiscard, gnu::noinline]] inline shape broadcast_operands(std::string_view function, const shape& a,
                                                             const shape& b) {
    const auto row_meets_column = [](const shape& row, const shape& column) {
        return row.rank() == 1 && cols(row) > 1 && cols(column) == 1 && rows(column) > 1;
    };
    if (row_meets_column(a, b) || row_meets_column(b, a)) {
        fail(function, "shapes ", a, " and ", b,
             " would broadcast a row against a column; make the one of rank 1 a column with as_vectors(x), or a row "
             "with unsqueeze(x, 0)");
    }
    return broadcast(function, a, b);
}

/// The common batch of two operands, holding matrices of the given size.
[[nodiscard]] inline shape common_batch(std::string_view function, const shape& a, const shape& b,
                                        std::int64_t row_count, std::int64_t col_count) {
    return with_matrix(broadcast_from(function, a, b, first_batch_axis), row_count, col_count);
}

inline void require_matrices(std::string_view function, const char* name, const shape& s) {
    if (s.rank() < 2) {
        fail(function, name, " must be a matrix or a batch of them, but has shape ", s,
             "; as_vectors(x) makes columns, and as_scalars(x) makes 1 x 1 matrices");
    }
}

inline void require_square(std::string_view function, const char* name, const shape& s) {
    require_matrices(function, name, s);
    if (rows(s) != cols(s)) fail(function, name, " must be square, but has shape ", s);
}

/// Checks that b has the rows of the matrix called `name`, and gives the shape of x in a x = b.
[[nodiscard]] inline shape solution_shape(std::string_view function, const char* name, const shape& a, const shape& b) {
    require_matrices(function, name, a);
    require_matrices(function, "b", b);
    if (rows(b) != rows(a)) {
        fail(function, "b must have ", rows(a), " rows to match ", name, " ", a, ", but has shape ", b);
    }
    return common_batch(function, a, b, cols(a), cols(b));
}

/// Checks that a shape has the static extents that its C++ type promises.
inline void require_extents(std::string_view function, const shape& s, std::int64_t static_rows,
                            std::int64_t static_cols) {
    if (static_rows != dynamic && rows(s) != static_rows) {
        fail(function, "the type has ", static_rows, " rows, but the shape is ", s);
    }
    if (static_cols != dynamic && cols(s) != static_cols) {
        fail(function, "the type has ", static_cols, " columns, but the shape is ", s);
    }
}

// The same rules at compile time, for static extents, any of which may be `dynamic`.

[[nodiscard]] constexpr bool may_equal(std::int64_t a, std::int64_t b) noexcept {
    return a == dynamic || b == dynamic || a == b;
}
[[nodiscard]] constexpr std::int64_t known_of(std::int64_t a, std::int64_t b) noexcept { return a == dynamic ? b : a; }
[[nodiscard]] constexpr std::int64_t static_min(std::int64_t a, std::int64_t b) noexcept { return a < b ? a : b; }

[[nodiscard]] constexpr std::int64_t static_product(std::int64_t a, std::int64_t b) noexcept {
    return a == dynamic || b == dynamic ? dynamic : a * b;
}

/// What `static_broadcast` gives for extents that do not broadcast.
inline constexpr std::int64_t mismatched = -2;

template <class... Extents>
[[nodiscard]] constexpr std::int64_t static_broadcast(Extents... extents) noexcept {
    std::int64_t result = 1;
    for (const std::int64_t next : {extents...}) {
        if (next == 1) continue;
        if (result != 1 && !may_equal(result, next)) return mismatched;
        result = result == 1 ? next : known_of(result, next);
    }
    return result;
}

}  // namespace ream::inline REAM_TARGET::detail
