// Copies between the host and the device. Each waits for the device.
#pragma once

#include <cstddef>
#include <type_traits>

#include "../../detail/cuda/backend.hpp"
#include "../core/array.hpp"
#include "../tensor_map.hpp"
#include "view_of.hpp"

namespace ream::inline REAM_TARGET {
namespace detail::cuda {

template <class To, class T, std::int64_t R, std::int64_t C, class From>
[[nodiscard]] array<T, R, C, To> transfer(const array<T, R, C, From>& a) {
    auto copied = array_access::uninitialised<array<T, R, C, To>>(a.shape());
    const auto move = std::is_same_v<To, device_space> ? device_memory::upload : device_memory::download;
    move(copied.data(), a.data(), static_cast<std::size_t>(a.size()) * sizeof(T));
    return copied;
}

/// An array itself, or any other expression evaluated into an array.
template <class Space, class X>
[[nodiscard]] decltype(auto) as_array(const X& x) {
    using dense = array<typename X::value_type, X::static_rows, X::static_cols, Space>;
    if constexpr (std::is_same_v<X, dense>) {
        return (x);
    } else {
        return dense(x);
    }
}

}  // namespace detail::cuda

/// Copies a host array, view or expression to device memory.
/// @return A `cuda::array` of the same shape, element type and static extents.
template <matrix_expression X>
[[nodiscard]] auto to_device(const X& x) {
    static_assert(!std::is_same_v<typename X::space_type, device_space>, "ream::to_device: x is on the device already");
    return detail::cuda::transfer<device_space>(detail::cuda::as_array<host_space>(x));
}

/// Copies a device array, view or expression to host memory.
/// @return An `array` of the same shape, element type and static extents.
template <matrix_expression X>
[[nodiscard]] auto to_host(const X& x) {
    static_assert(!std::is_same_v<typename X::space_type, host_space>, "ream::to_host: x is on the host already");
    return detail::cuda::transfer<host_space>(detail::cuda::as_array<device_space>(x));
}

/// Evaluates a host map in one pass, and copies every value to device memory.
/// @return A `cuda::tensor_map` with the same keys.
template <class T, class Key>
[[nodiscard]] auto to_device(const tensor_map<T, Key, host_space>& map) {
    return eval(map).transform([](const auto& x) { return to_device(x); });
}

/// Evaluates a device map in one pass, and copies every value to host memory.
/// @return A `tensor_map` with the same keys.
template <class T, class Key>
[[nodiscard]] auto to_host(const tensor_map<T, Key, device_space>& map) {
    return eval(map).transform([](const auto& x) { return to_host(x); });
}

}  // namespace ream::inline REAM_TARGET
