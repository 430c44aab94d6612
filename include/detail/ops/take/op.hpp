// Reads, or adds to, run-time positions along an axis.
#pragma once

#include <cstdint>
#include <tuple>
#include <type_traits>

#include "../../../ream/core/elementwise.hpp"
#include "../../graph/parameters.hpp"

namespace ream::inline REAM_TARGET::detail {

/// `indices` is a rank-1 list of int64, in which a negative index counts from the end.
/// The node gathers: out[j] = x[indices[j]]. If `Adds`, it instead starts from zeros: out[indices[j]] += x[j].
template <class T, bool Adds>
struct take_op : indexed_header {
    static constexpr const char* name = Adds ? "add_at" : "take";
    static constexpr node_kind kind = node_kind::indexed;
    enum slot : int { x, indices, out };

    [[nodiscard]] auto key() const noexcept { return std::tuple(axis); }
};

template <class T, class Space, bool Tracked, bool Adds>
[[nodiscard]] value indexed_value(const value& x, const value& indices, int axis, std::int64_t length) {
    const value inputs[] = {x, indices};
    const result_type type{with_extent(x.shape(), axis, length), element_of<T>};
    return make_node < Space, Tracked && is_inexact < T >> (take_op<T, Adds>{{axis, Adds}}, inputs, {&type, 1});
}

/// Converts indices to int64. A larger unsigned index must stay out of range, and not wrap round to count from the end.
template <class Space, class Indices>
[[nodiscard]] value signed_indices(const Indices& indices) {
    using I = typename Indices::value_type;
    static_assert(std::is_integral_v<I> && !std::is_same_v<I, bool>, "ream: indices must be integers");
    if constexpr (std::is_unsigned_v<I> && sizeof(I) == 8) {
        return value_as<std::int64_t, Space>(minimum(indices, lanes::largest<std::int64_t>));
    } else {
        return value_as<std::int64_t, Space>(indices);
    }
}

}  // namespace ream::inline REAM_TARGET::detail
