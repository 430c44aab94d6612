// Spells out the small solve as an LU factorisation and two substitutions.
#pragma once

#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rewrites_of<small_solve_op<T>, Space> : unless_factored<T, rewrites_of<small_solve_op<T>, Space>> {
    static replacement spell_out(const node& n, std::span<const value> inputs) {
        using op = small_solve_op<T>;
        const auto factors = balanced_lu<T, Space>::of(n.parameters<op>(), inputs[op::a]);
        return {factors.solve(inputs[op::b], system_side::plain), factors.status()};
    }
};

}  // namespace ream::inline REAM_TARGET::detail
