// Functions of a Hermitian matrix: f(A) = V f(w) Vᴴ.
#pragma once

#include <cmath>

#include "kernel.hpp"
#include "../eigenbasis/op.hpp"
#include "../eigh.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

/// Operands: w, the values of a user's function, the eigensolver's status; then f(w).
template <class R>
struct map_eigenvalues_op : matrix_op<R, true> {
    static constexpr const char* name = "map_eigenvalues";
    lanes::scalar_function function;

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        const V status = lanes::convert<R>(m.template as<lanes::lanes_like<V, std::int32_t>>(2)(0, 0));
        return lanes::map_eigenvalues(function, m[0], m[1], status, m[3]);
    }
};

/// Operands: w, f(w); then Γ and f″(w).
template <class R>
struct divided_differences_op : matrix_op<R> {
    static constexpr const char* name = "divided_differences";
    lanes::scalar_function function;

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::divided_differences(function, m[0], m[1], m[2], m[3]);
    }
};

/// Arguments: A, and V, w and f(w) for the rule to reuse.
template <class T>
struct hermitian_function_op : composite_op<T, true> {
    static constexpr const char* name = "hermitian_function";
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

/// V diag(values) Vᴴ. It attaches no rules.
template <class T, class Space>
[[nodiscard]] value from_eigenpairs(const value& vectors, const value& values) {
    const auto v = untracked<T, Space>(vectors);
    return to_value<Space>(hermitian_product(v * transpose(untracked<real_t<T>, Space>(values)), v));
}

template <class A>
[[nodiscard]] auto hermitian_function(const failure_label& label, lanes::scalar_function function, const A& a) {
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    static_assert(may_equal(A::static_rows, A::static_cols), "ream: a Hermitian matrix must be square");
    constexpr auto n = known_of(A::static_rows, A::static_cols);
    require_square(label.caller, "a", a.shape());
    const value input = value_as<T, space>(a);
    const value w = make_eigh_node<T, space, false>(label.caller, input), v = w.sibling(eigh_output::vectors);
    const value values = map_eigenvalues<real_t<T>, space>(label, function, w, w);
    return term<T, space, A::tracked, n, n>(make_composite_node<space, A::tracked>(
        hermitian_function_op<T>{{}, label.caller, function},
        {from_eigenpairs<T, space>(v, values), status_value(values)}, {input, v, w, values}));
}

}  // namespace detail

// Each reads the lower triangle of a and the real part of its diagonal, and has a gradient at equal eigenvalues.

/// The positive semidefinite square root. An eigenvalue that is negative only by rounding counts as zero.
template <matrix_expression A>
auto sqrtmh(const A& a) {
    return detail::hermitian_function({"sqrtmh", "is not positive semidefinite"}, {detail::lanes::function_kind::sqrt},
                                      a);
}

/// The inverse of the square root of a positive definite matrix.
template <matrix_expression A>
auto inv_sqrtmh(const A& a) {
    return detail::hermitian_function({"inv_sqrtmh", "is not positive definite"},
                                      {detail::lanes::function_kind::inv_sqrt}, a);
}

/// The logarithm of a positive definite matrix.
template <matrix_expression A>
auto logmh(const A& a) {
    return detail::hermitian_function({"logmh", "is not positive definite"}, {detail::lanes::function_kind::log}, a);
}

/// The exponential of a Hermitian matrix.
template <matrix_expression A>
auto expmh(const A& a) {
    return detail::hermitian_function({"expmh"}, {detail::lanes::function_kind::exp}, a);
}

/// Aᵖ. A fractional p needs a positive semidefinite matrix, and a negative one an invertible matrix.
template <matrix_expression A>
auto powmh(const A& a, double p) {
    using kind = detail::lanes::function_kind;
    if (!std::isfinite(p)) detail::fail("powmh", "p must be finite");
    if (p == std::trunc(p)) return detail::hermitian_function({"powmh", "is singular"}, {kind::whole_power, p}, a);
    return detail::hermitian_function({"powmh", p > 0 ? "is not positive semidefinite" : "is not positive definite"},
                                      {kind::fractional_power, p}, a);
}

}  // namespace ream::inline REAM_TARGET
