// Spans, vectors, and anything shaped like `std::mdspan`, to and from ream with no copy. Each function borrows its
// argument's memory, which must outlive the result and every expression built from it. Borrowing from a temporary that
// owns its memory does not compile. See docs/interop.md.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

#include "core.hpp"

#include "../detail/expr/memory.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

template <class M>
concept mdspan_like = requires(const M& m) {
    requires std::is_pointer_v<std::remove_cvref_t<decltype(m.data_handle())>>;
    M::rank();
    m.extent(0);
    m.stride(0);
};

/// A container such as `std::vector<double>`. Unlike a span it owns its elements, and unlike a matrix it has no shape.
template <class Container, class C = std::remove_cvref_t<Container>>
concept number_container = is_element<typename C::value_type> && requires(C& c) {
    c.max_size();
    std::span(c);
};

/// The static extent of an mdspan type along an axis, counted from the last, or `dynamic`.
template <class M, std::size_t Axis>
constexpr std::int64_t static_extent_of() {
    if constexpr (requires { M::static_extent(0); } && Axis < M::rank()) {
        constexpr std::size_t length = M::static_extent(M::rank() - 1 - Axis);
        return length == std::dynamic_extent ? dynamic : static_cast<std::int64_t>(length);
    } else {
        return dynamic;
    }
}

template <class M, std::size_t... Axis>
[[nodiscard]] auto first_element(const M& m, std::index_sequence<Axis...> /*axes*/) {
    if constexpr (requires { m.mapping()((0 * Axis)...); }) {
        if (((m.extent(Axis) > 0) && ...)) return m.data_handle() + m.mapping()((0 * Axis)...);
    }
    return m.data_handle();
}

}  // namespace detail

/// Views a span as a row-major array of the given shape.
/// @throws shape_error If the span does not have exactly as many elements as the shape.
template <class T, std::size_t N>
requires detail::is_element<std::remove_const_t<T>>
[[nodiscard]] view<T> as_view(std::span<T, N> elements, const shape& extents) {
    if (std::ssize(elements) != extents.size()) {
        detail::fail("as_view", "shape ", extents, " needs ", extents.size(), " elements, but the span has ",
                     elements.size());
    }
    return {elements.data(), extents};
}

/// Views a span as an array with one axis.
template <class T, std::size_t N>
requires detail::is_element<std::remove_const_t<T>>
[[nodiscard]] view<T> as_view(std::span<T, N> elements) { return {elements.data(), shape{elements.size()}}; }

/// Views a `std::vector` or a `std::array` of numbers as an array with one axis.
/// @return A `view`, whose elements are const if the container is.
template <detail::number_container Numbers>
[[nodiscard]] auto as_view(Numbers&& numbers) {
    detail::require_lasting<Numbers>();
    return as_view(std::span(numbers));
}
/// Views a `std::vector` or a `std::array` of numbers as a row-major array of the given shape.
/// @return A `view`, whose elements are const if the container is.
/// @throws shape_error If the container does not have exactly as many elements as the shape.
template <detail::number_container Numbers>
[[nodiscard]] auto as_view(Numbers&& numbers, const shape& extents) {
    detail::require_lasting<Numbers>();
    return as_view(std::span(numbers), extents);
}

/// Views a `std::mdspan`, or its like from Kokkos or `cuda::std`.
/// @tparam Space `device_space` if the pointer is to a device's memory.
/// @param m Anything with `data_handle()`, a static `rank()`, `extent(r)` and `stride(r)`. Its accessor must give plain
/// references to the elements.
/// @return A `view` with the same shape and strides. It keeps the static extents of the last two axes.
/// @throws shape_error If the layout has no strides.
template <class Space = host_space, detail::mdspan_like M>
[[nodiscard]] auto as_view(const M& m) {
    using T = std::remove_pointer_t<std::remove_cvref_t<decltype(m.data_handle())>>;
    constexpr std::size_t rank = M::rank();
    static_assert(rank <= max_rank, "ream::shape holds at most 8 extents");
    if constexpr (requires { typename M::reference; }) {
        static_assert(std::is_same_v<typename M::reference, T&>,
                      "ream::as_view: this mdspan's accessor computes its elements; view the plain one under it");
    }
    if constexpr (requires { m.is_strided(); }) {
        if (!m.is_strided()) detail::fail("as_view", "the mdspan's layout has no strides");
    }
    shape extents;
    std::array<std::int64_t, rank> strides{};
    if constexpr (rank > 0) {
        for (std::size_t r = 0; r < rank; ++r) {
            extents.push_back(static_cast<std::int64_t>(m.extent(r)));
            strides[r] = static_cast<std::int64_t>(m.stride(r));
        }
    }
    return view<T, detail::static_extent_of<M, 1>(), detail::static_extent_of<M, 0>(), Space>(
        detail::first_element(m, std::make_index_sequence<rank>()), extents, strides);
}

/// The elements of a host array or a row-major view, as a span.
/// @return A `std::span` of all the elements, in row-major order.
/// @throws shape_error If a view is not row-major.
template <detail::in_memory X>
[[nodiscard]] auto as_span(X&& x) {
    detail::require_lasting<X>();
    detail::require_host<X>();
    if constexpr (requires { x.layout(); }) {
        if (!x.layout().is_row_major()) {
            detail::fail("as_span", "the view of shape ", x.shape(), " is not row-major; eval(x) makes a copy that is");
        }
    }
    return std::span(x.data(), static_cast<std::size_t>(x.size()));
}

/// Views an array or a view as the mdspan type `M`.
/// @throws shape_error If the rank, a static extent or the layout of `M` does not fit `x`, or its index type is too
/// narrow. `layout_stride` fits any positive strides.
template <class M, detail::in_memory X>
[[nodiscard]] M as_mdspan(X&& x) {
    detail::require_lasting<X>();
    using index_type = typename M::index_type;
    using mapping = typename M::mapping_type;
    constexpr std::size_t rank = M::rank();
    const shape s = x.shape();
    if (s.rank() != static_cast<int>(rank))
        detail::fail("as_mdspan", "the type has rank ", rank, ", but the shape is ", s);
    std::array<index_type, rank> lengths{}, strides{};
    std::int64_t reach = 1;
    for (int r = 0; r < s.rank(); ++r) {
        const auto at = static_cast<std::size_t>(r);
        const std::int64_t stride = detail::stride_of(x, s.rank() - 1 - r);
        if (M::static_extent(at) != std::dynamic_extent && std::cmp_not_equal(M::static_extent(at), s[r])) {
            detail::fail("as_mdspan", "the type has extent ", M::static_extent(at), " on axis ", r,
                         ", but the shape is ", s);
        }
        if (stride <= 0) detail::fail("as_mdspan", "an mdspan needs positive strides, but axis ", r, " has ", stride);
        reach += stride * std::max<std::int64_t>(s[r] - 1, 0);
        if (!std::in_range<index_type>(reach)) detail::fail("as_mdspan", "the index type is too narrow for shape ", s);
        lengths[at] = static_cast<index_type>(s[r]);
        strides[at] = static_cast<index_type>(stride);
    }
    const auto extents = std::make_from_tuple<typename M::extents_type>(lengths);
    if constexpr (requires(mapping m) { mapping(extents, m.strides()); }) {
        // Each mdspan library takes the strides in an array type of its own.
        std::remove_cvref_t<decltype(std::declval<mapping>().strides())> own{};
        std::copy(strides.begin(), strides.end(), own.begin());
        return M(x.data(), mapping(extents, own));
    } else {
        const M made(x.data(), mapping(extents));
        if constexpr (rank > 0) {
            for (std::size_t r = 0; r < rank; ++r) {
                if (s.size() == 0 || lengths[r] == 1 || made.stride(r) == strides[r]) continue;
                detail::fail("as_mdspan", "axis ", r, " has stride ", strides[r], ", but the type's layout has ",
                             made.stride(r), "; use layout_stride");
            }
        }
        return made;
    }
}

}  // namespace ream::inline REAM_TARGET
