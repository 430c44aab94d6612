// Someone else's memory as an operand.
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

/// Row-major if there are no strides.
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

/// Borrows memory, which must outlive every expression built from it. T may be const.
template <class T, std::int64_t Rows = dynamic, std::int64_t Cols = dynamic, class Space = host_space>
class view {
public:
    using value_type = std::remove_const_t<T>;
    using space_type = Space;
    static constexpr std::int64_t static_rows = Rows, static_cols = Cols;
    static constexpr bool tracked = false;
    static_assert(detail::is_element<value_type>, "ream: elements are float, double, complex, bool or integers");

    /// Row-major.
    REAM_PER_TARGET view(T* data, const ream::shape& extents) : view(nullptr, data, extents) {}

    /// Any strides, in elements.
    REAM_PER_TARGET view(T* data, const ream::shape& extents, const index_list& strides)
        : view(&strides, data, extents) {}

    /// Adds const, or forgets or checks static extents.
    template <class U, std::int64_t R, std::int64_t C>
    requires std::convertible_to<U (*)[1], T (*)[1]> REAM_PER_TARGET view(const view<U, R, C, Space>& other)
        : layout_(other.layout()), shape_(other.shape()) {
        detail::require_extents("view", shape_, Rows, Cols);
    }

    /// Assigning a view rebinds it, so assigning values is refused.
    template <operand X>
    requires(!std::is_convertible_v<X, view>) REAM_PER_TARGET view& operator=(const X& /*x*/) {
        static_assert(detail::always_false<X> || !std::is_const_v<T>,
                      "ream: a view of const elements cannot be written; make it view<T>, and use assign(view, x)");
        static_assert(detail::always_false<X> || std::is_const_v<T>, "ream: write to a view with assign(view, x)");
        return *this;
    }

    [[nodiscard]] REAM_PER_TARGET ream::shape shape() const noexcept { return shape_; }
    [[nodiscard]] REAM_PER_TARGET std::int64_t size() const noexcept { return shape_.size(); }
    [[nodiscard]] REAM_PER_TARGET T* data() const noexcept { return reinterpret_cast<T*>(layout_.data()); }

    template <std::integral... Indices>
    [[nodiscard]] REAM_PER_TARGET T& operator()(Indices... indices) const {
        static_assert(std::is_same_v<Space, host_space>, "ream: the host cannot read device memory; use to_host");
        const auto offset = detail::element_offset(layout_, shape_, {static_cast<std::int64_t>(indices)...});
        return *reinterpret_cast<T*>(layout_.data() + offset);
    }

    [[nodiscard]] REAM_PER_TARGET const detail::strided_layout& layout() const noexcept { return layout_; }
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
