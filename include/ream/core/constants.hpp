// Constant expressions. They hold almost no memory, and join operands on the host or on a device.
#pragma once

#include "../../detail/expr/fuse.hpp"
#include "views.hpp"

namespace ream::inline REAM_TARGET {

/// The element type is that of x unless given.
template <class T = void, plain_number X>
auto full(const shape& extents, X x) {
    using element = std::conditional_t<std::is_void_v<T>, X, T>;
    const auto converted = detail::convert_number<element>(x);
    return detail::term<element, detail::any_space, false>(
        detail::make_filled({extents, detail::element_of<element>}, &converted));
}

template <plain_number T>
auto zeros(const shape& extents) {
    return full(extents, T{});
}

/// One matrix, with static extents.
template <plain_number T, std::int64_t Rows, std::int64_t Cols>
requires(Rows >= 0 && Cols >= 0) auto zeros() { return with_extents<Rows, Cols>(zeros<T>({Rows, Cols})); }

/// Ones on the diagonal of a rows x cols matrix.
template <plain_number T>
auto eye(std::int64_t rows, std::int64_t cols) {
    const shape extents{rows, cols};
    // One 1 among zeros: each row is the row before it, read from one element earlier.
    const std::size_t bytes = detail::bytes_of({shape{rows + cols + 1}, detail::element_of<T>});
    detail::value literal = detail::make_literal({extents, detail::element_of<T>}, bytes);
    detail::strided_layout& layout = detail::storage_of(literal).layout;
    layout.offset = rows * layout.element_bytes;
    layout.stride[detail::row_axis] = rows == 1 ? 0 : -layout.element_bytes;
    *reinterpret_cast<T*>(layout.data()) = T(1);
    return detail::term<T, detail::any_space, false>(std::move(literal));
}

template <plain_number T>
auto eye(std::int64_t n) {
    return eye<T>(n, n);
}

/// The same with static extents.
template <plain_number T, std::int64_t Rows, std::int64_t Cols = Rows>
requires(Rows >= 0 && Cols >= 0) auto eye() { return with_extents<Rows, Cols>(eye<T>(Rows, Cols)); }

}  // namespace ream::inline REAM_TARGET
