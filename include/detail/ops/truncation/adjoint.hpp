// The derivative of the "tail" that a cut-off drops from A: the part that belongs to its small singular values.
//
// The tail is t(B) D, where B = A D⁻¹ and D is the identity, or for `lstsq` holds the norms of the columns. The
// derivative t′ at B is a linear map that equals its own conjugate transpose, and t(B) = t′(B). So for a cotangent T̄
// of the tail, B̄ = t′(T̄ D), and Ā = B̄ D⁻¹ + B diag(Re (t(B)ᴴ T̄ - Bᴴ B̄ D⁻¹)).
#pragma once

#include "../../autodiff/equivalent.hpp"
#include "op.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// An alias of t′(H), or of the tail if the argument `h` is absent. The other arguments are the members of
/// `truncation`.
template <class T>
struct tail_op : composite_op<T> {
    static constexpr const char* name = "tail";
    enum slot : int { a, b, norms, u, s, vh, cut, h };
    const char* caller;
    bool has_unit_columns;
};

/// Builds the tail of one matrix A, and its derivative.
template <class T, class Space>
struct truncation {
    using op = tail_op<T>;
    using matrices = lazy<T, dynamic, dynamic, Space>;

    op options;
    /// A gradient flows to `a` alone. `norms` holds D, `u`, `s` and `vh` are the SVD of B, and `cut` is the
    /// `least_kept` singular value of B.
    value a, b, norms, u, s, vh, cut;

    [[nodiscard]] static truncation of_unit_columns(const char* caller, const value& a, const value& rank) {
        using made = cut_unit_columns_op<T>;
        const shape& whole = a.shape();
        const std::int64_t k = std::min(rows(whole), cols(whole));
        const value b = make_matrix_node<Space, false>(
            made{{}, static_cast<real_t<T>>(default_rcond<T>(whole))}, {a, rank},
            {a.type(), result<T>(with_matrix(whole, 1, cols(whole))), result<T>(with_matrix(whole, rows(whole), k)),
             result<real_t<T>>(with_matrix(whole, k, 1)), result<T>(with_matrix(whole, k, cols(whole))),
             result<real_t<T>>(with_matrix(whole, 1, 1))});
        return {{{}, caller, true},
                a,
                b,
                b.sibling(made::norms),
                b.sibling(made::u),
                b.sibling(made::s),
                b.sibling(made::vh),
                b.sibling(made::cut)};
    }

    /// t′(H), untracked.
    [[nodiscard]] value moved(const value& h) const {
        const shape& whole = h.shape();
        const std::int64_t k = rows(s.shape());
        return make_matrix_node<Space, false>(
            move_tail_op<T>{}, {h, u, s, vh, cut}, {h.type()},
            {result<T>(with_matrix(whole, rows(whole), k)), result<T>(with_matrix(whole, k, cols(whole))),
             result<T>(with_matrix(whole, k, k))});
    }

    [[nodiscard]] matrices derivative(const matrices& direction) const {
        const value h = value_as<T, Space>(direction);
        return matrices(make_composite_node<Space, true>(options, {moved(h)}, {a, b, norms, u, s, vh, cut, h}));
    }

    [[nodiscard]] matrices tail() const {
        const value computed = to_value<Space>(untracked<T, Space>(moved(b)) * untracked<T, Space>(norms));
        return matrices(make_composite_node<Space, true>(options, {computed}, {a, b, norms, u, s, vh, cut}));
    }

    /// A without its tail, as far as derivatives go. The value is still that of A, since the tail adds nothing to any
    /// product with the kept singular vectors.
    [[nodiscard]] value kept() const {
        return to_value<Space>(differentiated_as<T, Space>(a, to_value<Space>(matrices(a) - tail())));
    }
};

template <class T, class Space>
struct rule<tail_op<T>, Space> {
    static void apply(backward_step& step);
};

template <class T, class Space>
void rule<tail_op<T>, Space>::apply(backward_step& step) {
    using op = tail_op<T>;
    using matrices = lazy<T, dynamic, dynamic, Space>;
    const backward<T, Space> b(step);
    const truncation<T, Space> t{b.template op<op>(), step.input(op::a), step.input(op::b),  step.input(op::norms),
                                 step.input(op::u),   step.input(op::s), step.input(op::vh), step.input(op::cut)};
    const matrices bar = b.cotangent();
    // The node is t′(H). Its derivative with respect to A is not implemented, so a matrix that needs it fails.
    if (std::ssize(step.sums) > op::h) {
        b.add(op::h, t.derivative(bar));
        if (!b.wants(op::a)) return;
        const value is_cut = to_value<Space>(untracked<real_t<T>, Space>(t.cut) != 0);
        const auto matters = unless_zero(b.input(op::h), to_value<Space>(unless_zero(b.cotangent(), is_cut)));
        const failure_label label{
            t.options.caller,
            "has singular values under rcond that are too large to ignore in a second derivative; "
            "use a smaller rcond, or write the truncation with svd"};
        return b.add(op::a, fail_where(matters, label, matrices(zeros<T>(t.a.shape()))));
    }
    if (!t.options.has_unit_columns) return b.add(op::a, t.derivative(bar));
    const auto fixed = [](const value& x) { return matrices(make_constant(x)); };
    const auto overlaps = [](const matrices& x, const matrices& y) -> matrices {
        return real(sum(matrices(scaled(matrices(conj(x)), y)), -2));
    };
    const matrices norms = fixed(t.norms), unit = fixed(t.b), spread = divided(t.derivative(bar * norms), norms);
    const matrices stretch = overlaps(fixed(t.moved(t.b)), bar) - overlaps(unit, spread);
    b.add(op::a, spread + matrices(scaled(unit, stretch)));
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD
