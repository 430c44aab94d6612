// The lower or upper triangle of each matrix.
#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>

#include "../matrix_op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct triangle_op : matrix_op<T> {
    static constexpr const char* name = "triangle";
    static constexpr bool traces = true;
    static constexpr node_role role = node_role::linear;
    enum slot : int { x, y };
    static constexpr bool may_overwrite = true;
    lanes::part kept;
    /// The outermost diagonal that is kept: 0 is the main one, and positive ones lie above it.
    std::int64_t offset;

    [[nodiscard]] auto key() const noexcept { return std::tuple(kept, offset); }

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        if (m.data[x] != m.data[y]) lanes::copy(m[x], m[y]);
        const bool lower = kept == lanes::part::lower;
        lanes::clear_above(lower ? m[y] : m[y].transposed(), lower ? offset : -offset);
    }
};

template <class X>
[[nodiscard]] auto triangle(const char* function, const X& x, lanes::part kept, std::int64_t offset) {
    using T = typename X::value_type;
    using space = space_of<X>;
    const shape s = x.shape();
    require_matrices(function, "x", s);
    const triangle_op<T> op{{}, kept, std::clamp(offset, -rows(s), cols(s))};
    return term<T, space, X::tracked, X::static_rows, X::static_cols>(
        make_matrix_node<space, X::tracked>(op, {value_as<T, space>(x)}, {result<T>(s)}));
}

}  // namespace ream::inline REAM_TARGET::detail
