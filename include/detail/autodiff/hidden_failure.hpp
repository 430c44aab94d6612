// Reports the second derivatives that do not exist, where the first derivative hid the failure.
//
// An operation with no derivative does not fail if its cotangent is zero. But that cotangent may be zero only at this
// one point, and then the second derivative does not exist. So in the next sweep the operation's result gets a tangent
// of NaN. If `where` or indexing drops that result, the NaN goes with it. Otherwise the second derivative fails.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "../expr/stepwise.hpp"
#include "generic.hpp"
#include "rule.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Fails each matrix of x in which any element is `marked`, and the derivatives of that matrix too. Unlike
/// `fail_where`, it takes an x of any rank.
template <class T, class Space>
[[nodiscard]] term<T, Space, true> fail_where_any(const value& marked, const failure_label& label, const value& x) {
    const shape s = x.shape();
    const value any_marked = reduce_value<lanes::maximum_fn, bool, Space, false>(marked, matrix_axes);
    const auto as_matrices = [](const value& v, const shape& extents, rule_function adjoint) {
        return v.shape() == extents ? v : make_view(v, {}, extents, adjoint);
    };
    const rule_function of_view = rule_of<view_op<T>, Space, true>();
    const auto checked = fail_where(
        untracked<bool, Space>(as_matrices(any_marked, with_matrix(s, 1, 1), nullptr)), label,
        term<T, Space, true>(as_matrices(x, with_matrix(s, rows(s), cols(s)), of_view)), status_no_derivative, true);
    return term<T, Space, true>(as_matrices(stepwise<Space>(checked), s, of_view));
}

/// A tangent that is NaN at the marked entries of each matrix whose tangent h is not zero, and zero elsewhere. It is
/// linear in h, as an adjoint must be.
template <class T, class Space>
[[nodiscard]] lazy<T, dynamic, dynamic, Space> poisoned_tangent(const value& h, const value& marks) {
    using matrices = lazy<T, dynamic, dynamic, Space>;
    const matrices any_change = sum(matrices(matrices(h) * matrices(make_generic(h.type(), 0))));
    const T nan(std::numeric_limits<real_t<T>>::quiet_NaN());
    return scaled(any_change, matrices(stepwise<Space>(where(untracked<bool, Space>(marks), nan, T(0)))));
}

/// Applies `map`, a linear map that equals its own conjugate transpose, to the step's cotangent. The map fails for a
/// matrix whose `weights` are not finite. In forward mode, input number `input` is zero in the matrices that the loss
/// drops. If such a matrix has no derivative, its tangent is cleared first, so that the map does not fail.
template <class T, class Space, class Map>
[[nodiscard]] lazy<T, dynamic, dynamic, Space> unless_dropped(backward_step& step, int input, const value& weights,
                                                              const Map& map) {
    const backward<T, Space> b(step);
    if (step.sweep.goal == sweep_goal::gradient) return map(b.cotangent());
    const auto has_derivative =
        untracked<bool, Space>(stepwise<Space>(all(isfinite(untracked<real_t<T>, Space>(weights)))));
    lazy<T, dynamic, dynamic, Space> mapped = map(zero_guard<false>(
        b.cotangent(), untracked<T, Space>(make_constant(step.input(input))), cast<T>(has_derivative)));
    if (!step.sweep.finds_any_change) return mapped;
    return mapped + poisoned_tangent<T, Space>(step.cotangents[0], stepwise<Space>(!has_derivative));
}

/// An alias of the gradient Ā, for an operation whose result has `marked` entries with no derivative. The plain adjoint
/// would give those entries a finite tangent in the next sweep. This node adds NaN to that tangent wherever the entry's
/// `cotangent` is zero.
template <class T>
struct undefined_entries_op : composite_op<T> {
    static constexpr const char* name = "undefined_entries";
    enum slot : int { a_bar, a, cotangent, marked, y };
};

template <class T, class Space>
struct rule<undefined_entries_op<T>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        using op = undefined_entries_op<T>;
        const backward<T, Space> b(step);
        b.add(op::a_bar, b.cotangent());
        if (!b.wants(op::a) || !b.wants(op::cotangent)) return;
        const value hidden = stepwise<Space>(b.template input<bool>(op::marked) &&
                                             untracked<T, Space>(step.input(op::cotangent)) == T(0));
        b.add(op::cotangent, poisoned_tangent<T, Space>(step.cotangents[0], hidden));
    }
};

template <class T, class Space>
[[nodiscard]] value with_undefined_entries(const value& a_bar, const value& a, const value& cotangent,
                                           const value& marked) {
    return make_composite_node<Space, true>(undefined_entries_op<T>{}, {a_bar}, {a_bar, a, cotangent, marked});
}

/// Whether `gradient` holds nodes of an adjoint that may find no derivative. Such an adjoint builds a node with a
/// status, an alias or a loop.
template <prebuildable = prebuildable{}>
[[nodiscard, gnu::noinline]] bool has_rule_with_poles(const value& gradient, std::uint64_t oldest) {
    const graph_walk walk({&gradient, 1}, differentiated_inputs, oldest);
    return std::any_of(walk.entries().begin(), walk.entries().end(), [](const graph_walk::entry& entry) {
        const node& n = *entry.n;
        return n.is_derivative() && (n.has_status() || n.kind() == node_kind::alias || n.kind() == node_kind::loop);
    });
}

/// Fails each matrix of the `second` derivative that holds NaN, unless a `given` value already has NaN or infinity for
/// that matrix. Nothing is checked if a given value has another element type, or a batch that the derivative lacks.
template <class T, class Space>
[[nodiscard]] value reporting_nan(const char* function, const value& second, std::span<const value> given) {
    const auto fits = [&](const value& x) {
        return x.type().element == element_of<T> &&
               broadcasts_to(with_matrix(x.shape(), 1, 1), with_matrix(second.shape(), 1, 1));
    };
    if (!std::all_of(given.begin(), given.end(), fits)) return second;
    const auto anywhere = [](const auto& mask) { return reduce<lanes::maximum_fn, bool>(mask, matrix_axes); };
    value failed = stepwise<Space>(anywhere(isnan(untracked<T, Space>(second))));
    for (const value& x : given)
        failed = stepwise<Space>(untracked<bool, Space>(failed) && !anywhere(!isfinite(untracked<T, Space>(x))));
    const failure_label label{
        function,
        "meets an operation that has no derivative at this point; leave its result out with where, or "
        "write the function with one norm, det, funmh or polar"};
    return stepwise<Space>(fail_where_any<T, Space>(failed, label, second));
}

}  // namespace ream::inline REAM_TARGET::detail
