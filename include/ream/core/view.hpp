// The view type, which makes memory that ream does not own an operand or a destination.
#pragma once

#include <cmath>
#include <concepts>

#include "../../detail/base/index_list.hpp"
#include "../../detail/expr/expression.hpp"

namespace ream {
inline namespace REAM_TARGET {
namespace detail {

/// The offset in bytes of one element.
[[nodiscard]] inline std::int64_t element_offset(const strided_layout& layout, const shape& s,
                                                 std::initializer_list<std::int64_t> indices) {
    if (static_cast<int>(indices.size()) != s.rank()) fail("at", indices.size(), " indices were given for shape ", s);
    std::int64_t offset = 0;
    int axis = s.rank();
    for (const std::int64_t i : indices) {
        if (i < 0 || i >= layout.extent[--axis]) fail("at", "index ", i, " is out of range for shape ", s);
        offset += i * layout.stride[axis];
    }
    return offset;
}

/// The layout of a user's memory. It is row-major if `strides` is null.
[[nodiscard]] inline strided_layout borrowed_layout(void* data, const shape& s, int element_bytes,
                                                    const index_list* strides) {
    if (data == nullptr && s.size() > 0) fail("view", "the pointer is null, for shape ", s);
    if (strides != nullptr && strides->size() != s.rank())
        fail("view", strides->size(), " strides were given for shape ", s);
    strided_layout layout = row_major(static_cast<char*>(data), s, element_bytes);
    double span = element_bytes * (strides == nullptr ? static_cast<double>(s.size()) : 1);
    for (int axis = 0; axis < s.rank() && strides != nullptr && span < 0x1p63; ++axis) {
        const std::int64_t stride = layout.extent[axis] > 1 ? (*strides)[s.rank() - 1 - axis] : 0;
        span += element_bytes * std::abs(static_cast<double>(stride)) * static_cast<double>(layout.extent[axis]);
        if (span < 0x1p63) layout.stride[axis] = stride * element_bytes;
    }
    if (span >= 0x1p63) fail("view", "the span in bytes of shape ", s, " overflows 64 bits");
    return layout;
}

}  // namespace detail
}  // namespace REAM_TARGET

/// A batch of matrices in memory that belongs to someone else. The memory must outlive every expression that is built
/// from the view, and is read when such an expression is evaluated.
///
/// To write to the memory, call `assign(view, x)`. Assigning one view to another with `=` only makes it refer to the
/// other's memory.
/// @tparam T An element type, as for `array`. If it is const, the view cannot be written.
/// @tparam Rows,Cols The static extents of each matrix, or `dynamic`.
/// @tparam Space Where the memory is: `host_space` or `device_space`.
template <class T, std::int64_t Rows = dynamic, std::int64_t Cols = dynamic, class Space = host_space>
class view {
public:
    /// The element type, without const.
    using value_type = std::remove_const_t<T>;
    /// The memory space.
    using space_type = Space;
    static constexpr std::int64_t static_rows = Rows,  ///< The number of rows that the type fixes, or `dynamic`.
        static_cols = Cols;                            ///< The number of columns that the type fixes, or `dynamic`.
    /// False, because a view is a constant to differentiation until it is passed as an argument of `grad`.
    static constexpr bool tracked = false;
    static_assert(detail::is_element<value_type>, "ream: elements are float, double, complex, bool or integers");

    /// A view of contiguous elements in row-major order.
    /// @throws shape_error if `data` is null although the shape has elements, or the shape contradicts the static
    /// extents.
    REAM_PER_TARGET view(T* data, const ream::shape& extents) : view(nullptr, data, extents) {}

    /// A view with a stride for each axis, counted in elements. A stride may be zero or negative. `data` is the address
    /// of the element whose indices are all 0.
    /// @throws shape_error as the row-major constructor does, and if the number of strides is not the rank.
    REAM_PER_TARGET view(T* data, const ream::shape& extents, const index_list& strides)
        : view(&strides, data, extents) {}

    /// Converts a view to one of const elements, or to one with other static extents.
    /// @throws shape_error if the shape contradicts the new static extents.
    template <class U, std::int64_t R, std::int64_t C>
    requires std::convertible_to<U (*)[1], T (*)[1]> REAM_PER_TARGET view(const view<U, R, C, Space>& other)
        : layout_(other.layout()), shape_(other.shape()) {
        detail::require_extents("view", shape_, Rows, Cols);
    }

    /// Does not compile, and says to call `assign(view, x)`.
    template <operand X>
    requires(!std::is_convertible_v<X, view>) REAM_PER_TARGET view& operator=(const X& /*x*/) {
        static_assert(detail::always_false<X> || !std::is_const_v<T>,
                      "ream: a view of const elements cannot be written; make it view<T>, and use assign(view, x)");
        static_assert(detail::always_false<X> || std::is_const_v<T>, "ream: write to a view with assign(view, x)");
        return *this;
    }

    /// The extents of all the axes.
    [[nodiscard]] REAM_PER_TARGET ream::shape shape() const noexcept { return shape_; }
    /// The number of elements.
    [[nodiscard]] REAM_PER_TARGET std::int64_t size() const noexcept { return shape_.size(); }
    /// The address of the element whose indices are all 0.
    [[nodiscard]] REAM_PER_TARGET T* data() const noexcept { return reinterpret_cast<T*>(layout_.data()); }

    /// The element at the given indices, one for each axis, as in `v(i, j, k)`. The memory must be on the host.
    /// @throws shape_error if the number of indices is not the rank, or an index is negative or too large.
    template <std::integral... Indices>
    [[nodiscard]] REAM_PER_TARGET T& operator()(Indices... indices) const {
        static_assert(std::is_same_v<Space, host_space>, "ream: the host cannot read device memory; use to_host");
        const auto offset = detail::element_offset(layout_, shape_, {static_cast<std::int64_t>(indices)...});
        return *reinterpret_cast<T*>(layout_.data() + offset);
    }

    /// The pointer, extents and strides, for the use of ream's own functions.
    [[nodiscard]] REAM_PER_TARGET const detail::strided_layout& layout() const noexcept { return layout_; }
    /// The view as an operand, for the use of ream's own functions.
    /// @return An expression that borrows the same memory.
    REAM_PER_TARGET auto as_expression() const {
        return detail::term<value_type, Space, false, Rows, Cols>(
            detail::make_borrowed({shape_, detail::element_of<value_type>}, layout_));
    }

private:
    REAM_PER_TARGET view(const index_list* strides, T* data, const ream::shape& extents)
        : layout_(detail::borrowed_layout(const_cast<value_type*>(data), extents, sizeof(T), strides)),
          shape_(extents) {
        detail::require_extents("view", extents, Rows, Cols);
    }

    detail::strided_layout layout_;
    ream::shape shape_;
};

}  // namespace ream
