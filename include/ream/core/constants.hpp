// Constant expressions. They take almost no memory, whatever their shape, and can be combined with operands on the host
// or on a device.
#pragma once

#include "../../detail/expr/fuse.hpp"
#include "views.hpp"

namespace ream::inline REAM_TARGET {

/// A constant whose entries all equal x.
/// @tparam T The element type. By default it is the type of x, so `full({2, 2}, 1)` holds `int`.
/// @return An expression of shape `extents`.
/// @throws shape_error if `T` is an integer type whose range does not hold x.
template <class T = void, plain_number X>
auto full(const shape& extents, X x) {
    using element = std::conditional_t<std::is_void_v<T>, X, T>;
    const auto converted = detail::convert_number<element>(x);
    return detail::term<element, detail::any_space, false>(
        detail::make_filled({extents, detail::element_of<element>}, &converted));
}

/// A constant of zeros, as in `zeros<float>({n, 3, 3})`.
/// @return An expression of shape `extents`.
template <plain_number T>
auto zeros(const shape& extents) {
    return full(extents, T{});
}

/// One matrix of zeros with static extents, as in `zeros<float, 3, 3>()`.
/// @return An expression of shape (`Rows`, `Cols`).
template <plain_number T, std::int64_t Rows, std::int64_t Cols>
requires(Rows >= 0 && Cols >= 0) auto zeros() { return with_extents<Rows, Cols>(zeros<T>({Rows, Cols})); }

/// A matrix with ones on its main diagonal and zeros elsewhere.
/// @return An expression of shape (`rows`, `cols`).
template <plain_number T>
auto eye(std::int64_t rows, std::int64_t cols) {
    const shape extents{rows, cols};
    // The memory is one line of zeros with a single 1. Each row starts one element earlier in it than the row above.
    const std::size_t bytes = detail::bytes_of({shape{rows + cols + 1}, detail::element_of<T>});
    detail::value literal = detail::make_literal({extents, detail::element_of<T>}, bytes);
    detail::strided_layout& layout = detail::storage_of(literal).layout;
    layout.offset = rows * layout.element_bytes;
    layout.stride[detail::row_axis] = rows == 1 ? 0 : -layout.element_bytes;
    *reinterpret_cast<T*>(layout.data()) = T(1);
    return detail::term<T, detail::any_space, false>(std::move(literal));
}

/// The identity matrix, as in `eye<float>(3)`.
/// @return An expression of shape (n, n).
template <plain_number T>
auto eye(std::int64_t n) {
    return eye<T>(n, n);
}

/// The identity matrix with static extents, as in `eye<float, 3>()`. It need not be square.
/// @return An expression of shape (`Rows`, `Cols`).
template <plain_number T, std::int64_t Rows, std::int64_t Cols = Rows>
requires(Rows >= 0 && Cols >= 0) auto eye() { return with_extents<Rows, Cols>(eye<T>(Rows, Cols)); }

}  // namespace ream::inline REAM_TARGET
