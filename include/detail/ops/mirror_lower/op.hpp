// The node that builds a Hermitian matrix from its lower triangle.
#pragma once

#include "../../lanes/team.hpp"
#include "../matrix_op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct mirror_lower_op : matrix_op<T> {
    static constexpr const char* name = "mirror_lower";
    static constexpr bool traces = true;
    static constexpr bool takes_team = true;
    enum slot : int { x, y };
    static constexpr bool may_overwrite = true;

    template <class V, class Team = lanes::alone>
    REAM_INLINE void operator()(const lanes::frame<V>& m, Team team = {}) const {
        const lanes::matrix<V> from = m[x], to = m[y];
        team.each_below(
            to.rows, 0, [&](lanes::index i, lanes::index j) __attribute__((always_inline)) {
                const V entry = from(i, j);
                to.set(i, j, entry);
                to.set(j, i, lanes::conj(entry));
            });
        team.each(
            to.rows, [&](lanes::index i) __attribute__((always_inline)) {
                const auto entry = lanes::real(from(i, i));
                using lanes::select;
                to.set(i, i, select(entry != entry, lanes::poison<V>(), V(entry)));
            });
    }
};

/// Reads only the lower triangle of x, and the real part of the diagonal. Its gradient is Hermitian, like that of
/// `eigh`.
template <class X>
[[nodiscard]] auto mirror_lower(const X& x) {
    using T = typename X::value_type;
    using space = space_of<X>;
    return term<T, space, X::tracked>(
        make_matrix_node<space, X::tracked>(mirror_lower_op<T>{}, {value_as<T, space>(x)}, {result<T>(x.shape())}));
}

}  // namespace ream::inline REAM_TARGET::detail
