// The lower or upper triangle of each matrix.
#pragma once

#include "../matrix_op.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

template <class T>
struct triangle_op : matrix_op<T> {
    static constexpr const char* name = "triangle";
    static constexpr bool may_overwrite = true;
    lanes::part kept;
    /// The outermost diagonal that is kept: 0 is the main one, and positive ones lie above it.
    std::int64_t offset;

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        if (m.data[0] != m.data[1]) lanes::copy(m[0], m[1]);
        const bool lower = kept == lanes::part::lower;
        lanes::clear_above(lower ? m[1] : m[1].transposed(), lower ? offset : -offset);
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

}  // namespace detail

/// Zeros above the given diagonal, whatever was there.
template <matrix_expression X>
auto tril(const X& x, std::int64_t offset = 0) {
    return detail::triangle("tril", x, detail::lanes::part::lower, offset);
}

/// Zeros below the given diagonal, whatever was there.
template <matrix_expression X>
auto triu(const X& x, std::int64_t offset = 0) {
    return detail::triangle("triu", x, detail::lanes::part::upper, offset);
}

}  // namespace ream::inline REAM_TARGET
