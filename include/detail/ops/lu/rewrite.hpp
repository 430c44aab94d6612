// Lets a factorisation in which singular matrices fail, as for `solve`, reuse one of the same matrix in which they do
// not, as for `det`.
#pragma once

#include "op.hpp"
#include "singular_op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rewrites_of<lu_factor_op<T>, Space> {
    using op = lu_factor_op<T>;

    static bool is_served_by(const node& n, const node& other) {
        const op &own = n.parameters<op>(), *found = other.as<op>();
        return found != nullptr && found->pivoting == own.pivoting && own.singular_fails && !found->singular_fails;
    }

    static replacement finish_from(const node& n, std::span<const value> /*inputs*/, const value& other) {
        const value first_zero = other.sibling(op::first_zero);
        const value lu = make_matrix_node<Space, false>(discard_singular_op<T>{{n.parameters<failure_label>()}},
                                                        {other.sibling(op::lu), first_zero}, {other.type()});
        return {lu, other.sibling(op::pivots), first_zero, status_value(lu)};
    }
};

}  // namespace ream::inline REAM_TARGET::detail
