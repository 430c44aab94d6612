// Eigen's matrices, maps and vectors of fixed-size matrices, to and from ream with no copy. Each function borrows its
// argument's memory, which must outlive the result and every expression built from it. Borrowing from a temporary that
// owns its memory does not compile. See docs/interop.md.
#pragma once

#include <Eigen/Core>
#include <concepts>
#include <ranges>
#include <type_traits>

#include "core.hpp"
#include "span.hpp"

#include "../detail/expr/memory.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

static_assert(Eigen::Dynamic == dynamic);

template <class M>
concept eigen_dense = requires(const M& m) {
    m.derived();
    M::RowsAtCompileTime;
    M::Flags;
};

template <class M>
concept eigen_owner = std::derived_from<M, typename M::PlainObject>;

template <class Q>
concept eigen_quaternion = requires(const Q& q) {
    q.coeffs();
    q.toRotationMatrix();
};

template <class M>
concept eigen_transform = requires(const M& m) {
    m.matrix();
    m.translation();
    M::Mode;
};

template <class M>
concept eigen_geometry = eigen_quaternion<M> || eigen_transform<M>;

/// The matrix that holds an object's numbers.
template <class M>
[[nodiscard]] auto& numbers_of(M& m) {
    if constexpr (eigen_quaternion<M>) {
        return m.coeffs();
    } else if constexpr (eigen_transform<M>) {
        return m.matrix();
    } else {
        return m;
    }
}

}  // namespace detail

/// Views an Eigen `Matrix`, `Array`, `Map` or `Ref`, or a block, row, diagonal or transpose of one.
/// @return A `view` of shape (rows, cols), with the same strides, constness and static extents. A `Vector3d` is 3×1.
template <class M>
requires detail::eigen_dense<std::remove_cvref_t<M>>
[[nodiscard]] auto as_view(M&& matrix) {
    auto& m = matrix.derived();
    using plain = std::remove_cvref_t<decltype(m)>;
    static_assert((plain::Flags & Eigen::DirectAccessBit) != 0,
                  "ream::as_view: this Eigen expression has no memory; assign it to a matrix first");
    static_assert(std::is_lvalue_reference_v<M> || !detail::eigen_owner<plain>,
                  "ream: this would borrow the memory of a temporary; give it a name first");
    return view<detail::pointee_t<decltype(m)>, plain::RowsAtCompileTime, plain::ColsAtCompileTime>(
        m.data(), {m.rows(), m.cols()}, {m.rowStride(), m.colStride()});
}

/// Views an Eigen quaternion, or a transform such as `Isometry3d`.
/// @return A `view`. That of a quaternion is the column (x, y, z, w), which is Eigen's order in memory. That of a
/// transform is its matrix, such as 4×4 or 3×4.
template <class M>
requires detail::eigen_geometry<std::remove_cvref_t<M>>
[[nodiscard]] auto as_view(M&& object) {
    static_assert(std::is_lvalue_reference_v<M> ||
                      !detail::eigen_owner<std::remove_cvref_t<decltype(detail::numbers_of(object))>>,
                  "ream: this would borrow the memory of a temporary; give it a name first");
    return as_view(detail::numbers_of(object));
}

/// Views a `std::vector`, `std::array` or `std::span` of Eigen's fixed-size matrices, quaternions or transforms as a
/// batch.
/// @return A `view` of shape (N, rows, cols) for N items, with static rows and columns.
template <std::ranges::contiguous_range Range, class Item = std::ranges::range_value_t<Range>>
requires(!detail::eigen_dense<std::remove_cvref_t<Range>> &&
         (detail::eigen_dense<Item> || detail::eigen_geometry<Item>)) [[nodiscard]] auto as_view(Range&& items) {
    using held = decltype(detail::numbers_of(*std::ranges::data(items)));
    using M = std::remove_cvref_t<held>;
    using T = detail::pointee_t<held>;
    constexpr std::int64_t rows = M::RowsAtCompileTime, cols = M::ColsAtCompileTime;
    static_assert(detail::eigen_owner<M> && rows != dynamic && cols != dynamic,
                  "ream::as_view: only fixed-size matrices lie side by side; view each one, and stack the views");
    static_assert(std::ranges::borrowed_range<Range>,
                  "ream: this would borrow the memory of a temporary; give it a name first");
    static_assert(sizeof(Item) % sizeof(T) == 0);
    const auto count = std::ranges::size(items);
    return view<T, rows, cols>(count == 0 ? nullptr : detail::numbers_of(*std::ranges::data(items)).data(),
                               {count, rows, cols},
                               {sizeof(Item) / sizeof(T), M::IsRowMajor ? cols : 1, M::IsRowMajor ? 1 : rows});
}

/// Views one matrix of a host array or view as one of Eigen's.
/// @param batch_index An index for each batch axis of `x`, so none for a single matrix.
/// @return An `Eigen::Map` with the static extents of `x` and dynamic strides. It is read-only if the elements are
/// const.
/// @throws shape_error If the number of indices is wrong, or one is out of range.
template <detail::in_memory X, std::integral... Indices>
[[nodiscard]] auto as_eigen(X&& x, Indices... batch_index) {
    detail::require_lasting<X>();
    detail::require_host<X>();
    using plain = std::remove_cvref_t<X>;
    using matrix = Eigen::Matrix<typename plain::value_type, int{plain::static_rows}, int{plain::static_cols}>;
    using strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
    using map = Eigen::Map<std::conditional_t<std::is_const_v<detail::pointee_t<X>>, const matrix, matrix>, 0, strides>;
    const shape s = x.shape();
    detail::require_matrices("as_eigen", "x", s);
    if (s.rank() != 2 + static_cast<int>(sizeof...(Indices))) {
        detail::fail("as_eigen", "shape ", s, " needs ", s.rank() - 2, " batch indices, but got ", sizeof...(Indices));
    }
    std::int64_t offset = 0;
    int axis = s.rank();
    for (const std::int64_t i : std::initializer_list<std::int64_t>{static_cast<std::int64_t>(batch_index)...}) {
        --axis;
        offset += detail::checked_index("as_eigen", i, s, axis) * detail::stride_of(x, axis);
    }
    const std::int64_t down = detail::stride_of(x, detail::row_axis),
                       across = detail::stride_of(x, detail::column_axis);
    return map(x.data() + (s.size() > 0 ? offset : 0), detail::rows(s), detail::cols(s),
               matrix::IsRowMajor ? strides(down, across) : strides(across, down));
}

}  // namespace ream::inline REAM_TARGET
