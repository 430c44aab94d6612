// A cotangent of zero never fails, although it may be zero only at the point. To the next order the result that has no
// derivative gets a tangent of NaN. `where` and indexing drop that, and otherwise the second derivative fails.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "../expr/stepwise.hpp"
#include "generic.hpp"
#include "rule.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A final `fail_where` for a mask of the elements of x, at any rank.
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

/// NaN where marked, in each matrix whose tangent h is not zero, and else zero. It is linear in h.
template <class T, class Space>
[[nodiscard]] lazy<T, dynamic, dynamic, Space> poisoned_tangent(const value& h, const value& marks) {
    using matrices = lazy<T, dynamic, dynamic, Space>;
    const matrices any_change = sum(matrices(matrices(h) * matrices(make_generic(h.type(), 0))));
    const T nan(std::numeric_limits<real_t<T>>::quiet_NaN());
    return scaled(any_change, matrices(stepwise<Space>(where(untracked<bool, Space>(marks), nan, T(0)))));
}

/// Applies a linear `map` that is its own adjoint to the step's cotangent. It fails where its `weights` are not finite.
/// In forward mode the step's `input` is zero in the matrices that are dropped, whose tangent is then cleared.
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

/// Ā, for a rule that would give a finite tangent to the `marked` entries of a result, whose cotangent is given.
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

/// Whether a gradient comes through a rule that may find no derivative. Those have a status, or are aliases or loops.
template <prebuildable = prebuildable{}>
[[nodiscard, gnu::noinline]] bool has_rule_with_poles(const value& gradient, std::uint64_t oldest) {
    const graph_walk walk({&gradient, 1}, differentiated_inputs, oldest);
    return std::any_of(walk.entries().begin(), walk.entries().end(), [](const graph_walk::entry& entry) {
        const node& n = *entry.n;
        return n.is_derivative() && (n.has_status() || n.kind() == node_kind::alias || n.kind() == node_kind::loop);
    });
}

/// Fails each matrix of a second derivative that holds NaN, unless what it was `given` has NaN or infinity too. That
/// cannot be told of a value of another type, or with a batch that the derivative lacks.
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
