// Spells out the shortcuts for an inverse. The kernel for a tiny matrix becomes an LU factorisation and its inversion,
// and that inversion becomes two triangular solves against the identity.
#pragma once

#include <cstdint>

#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rewrites_of<small_lu_op<T, true>, Space> {
    static replacement spell_out(const node& n, std::span<const value> inputs) {
        using op = small_lu_op<T, true>;
        const auto factors = balanced_lu<T, Space>::of(n.parameters<op>(), inputs[op::a]);
        return {inverse_of(factors), factors.status()};
    }
};

template <class T, class Space>
struct rewrites_of<invert_factors_op<T>, Space> {
    /// Above this order, two calls of `trsm` are faster than the shortcut.
    static constexpr std::int64_t largest = 192;

    static bool is_slow(const node& n) { return rows(n.outputs()[0].shape) > largest; }

    static replacement spell_out(const node& /*n*/, std::span<const value> inputs) {
        using op = invert_factors_op<T>;
        return {inverse_by_solving(balanced_lu<T, Space>{inputs[op::lu], inputs[op::pivots], inputs[op::scales]})};
    }
};

}  // namespace ream::inline REAM_TARGET::detail
