// Views over Thrust's vectors.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../core/view.hpp"

namespace ream {
inline namespace REAM_TARGET {
namespace detail::cuda {

template <class Vector>
concept thrust_vector = requires(Vector& v) {
    *v.data().get();
    v.size();
};

}  // namespace detail::cuda
}  // namespace REAM_TARGET

namespace cuda {
inline namespace REAM_TARGET {

/// Views a whole `thrust::device_vector`, which must keep its memory for as long as the view is in use.
/// @return A row-major `cuda::view` of the given shape.
/// @throws shape_error If the vector does not have exactly as many elements as the shape.
template <detail::cuda::thrust_vector Vector>
[[nodiscard]] auto view_of(Vector& vector, const shape& extents) {
    if (static_cast<std::int64_t>(vector.size()) != extents.size()) {
        detail::fail("cuda::view_of", "shape ", extents, " needs ", extents.size(), " elements, but the vector has ",
                     vector.size());
    }
    auto* const data = vector.data().get();
    return ream::view<std::remove_pointer_t<decltype(vector.data().get())>, dynamic, dynamic, device_space>(data,
                                                                                                            extents);
}

/// A temporary vector cannot be viewed.
template <detail::cuda::thrust_vector Vector>
void view_of(const Vector&& temporary, const shape& extents) = delete;

}  // namespace REAM_TARGET
}  // namespace cuda
}  // namespace ream
