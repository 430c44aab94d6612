// The nodes of the functions of a Hermitian matrix: f(A) = V f(w) Vᴴ, where w is the column of eigenvalues.
#pragma once

#include <cstdint>
#include <tuple>

#include "../eigenbasis/op.hpp"
#include "../eigh/op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Computes f(w). `given` holds the values of a user's function, and is not read for a built-in one.
template <class R>
struct map_eigenvalues_op : matrix_op<R, true> {
    static constexpr const char* name = "map_eigenvalues";
    static constexpr bool traces = true;
    enum slot : int { w, given, solver_status, values };
    lanes::scalar_function function;

    [[nodiscard]] auto key() const noexcept { return std::tuple(function.kind, function.exponent); }

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        const V status = lanes::convert<R>(m.template as<lanes::lanes_like<V, std::int32_t>>(solver_status)(0, 0));
        return lanes::map_eigenvalues(function, m[w], m[given], status, m[values]);
    }
};

/// Computes the divided differences Γ and the curvature f″(w), from w and the values f(w).
template <class R>
struct divided_differences_op : matrix_op<R> {
    static constexpr const char* name = "divided_differences";
    static constexpr bool traces = true;
    static constexpr bool takes_team = true;
    enum slot : int { w, values, gamma, curvature };
    lanes::scalar_function function;

    [[nodiscard]] auto key() const noexcept { return std::tuple(function.kind, function.exponent); }

    template <class V, class Team = lanes::alone>
    REAM_INLINE void operator()(const lanes::frame<V>& m, Team team = {}) const {
        lanes::divided_differences(function, m[w], m[values], m[gamma], m[curvature], team);
    }
};

/// A composite for f(A). It keeps V, w and the values f(w) for the adjoint to reuse.
template <class T>
struct hermitian_function_op : composite_op<T, true> {
    static constexpr const char* name = "hermitian_function";
    enum slot : int { a, v, w, values, y };
    const char* caller;
    lanes::scalar_function function;
};

/// f(w), in a node whose status also covers the eigensolver's.
template <class R, class Space>
[[nodiscard]] value map_eigenvalues(const failure_label& label, lanes::scalar_function function, const value& w,
                                    const value& given) {
    return make_matrix_node<Space, false>(map_eigenvalues_op<R>{{label}, function}, {w, given, status_value(w)},
                                          {result<R>(given.shape())});
}

/// V diag(values) Vᴴ. The new nodes have no adjoints.
template <class T, class Space>
[[nodiscard]] value from_eigenpairs(const value& vectors, const value& values) {
    const auto v = untracked<T, Space>(vectors);
    return to_value<Space>(hermitian_product(v * transpose(untracked<real_t<T>, Space>(values)), v));
}

template <class A>
[[nodiscard]] auto hermitian_function(const failure_label& label, lanes::scalar_function function, const A& a) {
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    constexpr auto n = known_of(A::static_rows, A::static_cols);
    require_square(label.caller, "a", a.shape());
    const value input = value_as<T, space>(a);
    const value w = make_eigh_node<T, space, false>(label.caller, input), v = w.sibling(eigh_op<T>::vectors);
    const value values = map_eigenvalues<real_t<T>, space>(label, function, w, w);
    return term<T, space, A::tracked, n, n>(make_composite_node<space, A::tracked>(
        hermitian_function_op<T>{{}, label.caller, function},
        {from_eigenpairs<T, space>(v, values), status_value(values)}, {input, v, w, values}));
}

}  // namespace ream::inline REAM_TARGET::detail
