// Spells out the shortcut for a small determinant as an LU factorisation and a product of pivots.
#pragma once

#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rewrites_of<small_lu_op<T, false>, Space> : unless_factored<T, rewrites_of<small_lu_op<T, false>, Space>> {
    static replacement spell_out(const node& n, std::span<const value> inputs) {
        using op = small_lu_op<T, false>;
        const auto factors = balanced_lu<T, Space>::of(n.parameters<op>(), inputs[op::a]);
        return {determinant_of(factors), factors.status()};
    }
};

}  // namespace ream::inline REAM_TARGET::detail
