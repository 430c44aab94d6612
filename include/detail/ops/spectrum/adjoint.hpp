// The first and second derivatives of the eigenvalues or singular values w of A = U diag(w) Vᴴ.
//
// The adjoint is Ā = U diag(w̄) Vᴴ. With Z = Uᴴ H V, a tangent H of A moves w by Re diag Z, and adds
// U (W ∘ herm Z + W⁺ ∘ skew Z) Vᴴ to Ā. W is the matrix of difference quotients in gaps_adjoint.hpp, and W⁺ has sums in
// place of the differences. The part of H outside the span of U or V is weighted by w̄ / w. No vector is differentiated,
// so this holds at ties.
#pragma once

#include "gaps_adjoint.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// An alias of a first derivative, by which the next sweep recognises a spectrum. It is Ā, computed from the `given` w̄.
/// Or, if it `pushes`, it is the tangent of w, computed from the `given` tangent of A. Each of the two is the transpose
/// of the other.
template <class T>
struct spectrum_step_op : composite_op<T> {
    static constexpr const char* name = "spectrum_step";
    enum slot : int { given, a, w, u, vh, result };
    const char* caller;
    bool is_singular, pushes;
};

/// One decomposition, and the builders of the derivatives of its values.
template <class T, class Space>
struct spectrum_steps {
    using R = real_t<T>;
    using op = spectrum_step_op<T>;
    using gaps = spectrum_gaps<R, Space>;
    using matrices = lazy<T, dynamic, dynamic, Space>;
    using fixed = term<T, Space, false>;

    const char* caller;
    bool is_singular;
    /// For a Hermitian matrix V is U, and `vh` holds U itself, not its conjugate transpose.
    value a, w, u, vh;

    [[nodiscard]] static spectrum_steps of(const node& n) {
        const auto inputs = differentiated_inputs(n);
        const op& options = n.parameters<op>();
        return {options.caller, options.is_singular, inputs[op::a], inputs[op::w], inputs[op::u], inputs[op::vh]};
    }

    [[nodiscard]] gaps between() const { return {w, is_singular, a.shape()}; }

    [[nodiscard]] failure_label at_tie() const noexcept {
        return {caller, is_singular ? "has equal or zero singular values, where this form has no second derivative; "
                                      "write a symmetric function of their squares with no kink there, or for a square "
                                      "matrix use nearest_rotation"
                                    : "has equal eigenvalues, where this form has no second derivative; write a "
                                      "symmetric function of them with no kink there, or use funmh"};
    }

    /// Ā from w̄, for the adjoint of the decomposition.
    [[nodiscard]] value gradient(sweep_state& sweep, value w_bar) const {
        if (sweep.sites != nullptr) between().add_site(*sweep.sites, a, w_bar);
        if (may_get_poison_back(sweep)) {
            const value returned = stepwise<Space>(isnan(untracked<R, Space>(w_bar)) && between().has_tie());
            w_bar = to_value<Space>(fail_where_any<R, Space>(returned, at_tie(), w_bar));
        }
        if (!sweep.finds_any_change) return pull(w_bar);
        // A tied value changes with more entries of A than its own vectors show, so a generic term reports any change.
        const matrices tied =
            sum(matrices(stepwise<Space>(where(between().has_tie(), term<R, Space, true>(w_bar), R(0)))));
        return value_as<T, Space>(matrices(pull(w_bar)) + matrices(scaled(tied, matrices(make_generic(a.type(), 2)))));
    }

    /// Wraps a `computed` first derivative in its `spectrum_step_op`.
    [[nodiscard]] value marked(const value& computed, const value& given, bool pushes) const {
        return make_composite_node<Space, true>(op{{}, caller, is_singular, pushes}, {computed}, {given, a, w, u, vh});
    }

    [[nodiscard]] value pull(const value& w_bar) const {
        const fixed g(value_as<T, Space>(untracked<R, Space>(w_bar))), left(u);
        if (is_singular) return marked(to_value<Space>(zero_guard(matmul(left, g * fixed(vh)), g)), w_bar, false);
        const fixed x = matmul(left * transpose(g), conj_transpose(left));
        return marked(to_value<Space>(zero_guard(0.5 * (x + conj_transpose(x)), g)), w_bar, false);
    }

    [[nodiscard]] matrices right_vectors() const {
        return is_singular ? matrices(conj_transpose(matrices(vh))) : matrices(u);
    }

    /// The tangent of w, from the tangent H of A and the product H V.
    [[nodiscard]] value push(const value& h, const value& hv) const {
        const auto along = transpose(sum(real(conj(fixed(u)) * fixed(hv)), -2));
        return marked(to_value<Space>(real(zero_guard(cast<T>(along), fixed(h)))), h, true);
    }

    /// The term that a tangent H adds to Ā while w̄ is held fixed.
    [[nodiscard]] matrices bend(const matrices& h, const matrices& hv,
                                const lazy<R, dynamic, dynamic, Space>& weights) const {
        const auto weighed = [](const matrices& x, const matrices& by) -> matrices { return crossed(x, by); };
        const std::int64_t k = rows(w.shape());
        const matrices left(u), uh = conj_transpose(left), z = matmul(uh, hv);
        if (!is_singular) return hermitian_part(matmul(matmul(left, weighed(z, weights)), uh));
        const matrices right(vh), zh = conj_transpose(z);
        const lazy<R, dynamic, dynamic, Space> own = block(weights, 0, k, k, 1);
        const matrices core = 0.5 * matrices(weighed(z + zh, block(weights, 0, 0, k, k)) +
                                             weighed(z - zh, between().weights_of_sums(own)));
        const matrices inside = matmul(left, core);
        if (rows(a.shape()) > k) return matmul(matrices(inside + weighed(hv - matmul(left, z), transpose(own))), right);
        if (cols(a.shape()) == k) return matmul(inside, right);
        return matmul(inside, right) + matmul(left, weighed(matmul(uh, h) - matmul(z, right), own));
    }

    [[nodiscard]] static pooled_vector<value> answer(const pole_question& question, pole_inquiry& inquiry) {
        using flags = term<bool, Space, false>;
        const node& asker = question.asker.producer();
        const spectrum_steps f = of(asker);
        pooled_vector<value> found = f.between().answer(inquiry, !asker.parameters<op>().pushes);
        if (!inquiry.may_fail()) return found;
        // A matrix that does not move, such as padding, needs no derivative and must not fail.
        value& undefined = found[gaps::undefined];
        const value bend = ask_for_path<T, Space>(inquiry, f.a, undefined).bend;
        undefined = to_value<Space>(
            flags(undefined) &&
            any(flags(stepwise<Space>(fixed(question.watched.tangent) != T(0) || fixed(bend) != T(0)))));
        return found;
    }
};

template <class T, class Space>
struct rule<spectrum_step_op<T>, Space> {
    static void apply(backward_step& step);
};

template <class T, class Space>
void rule<spectrum_step_op<T>, Space>::apply(backward_step& step) {
    using R = real_t<T>;
    using op = spectrum_step_op<T>;
    using steps = spectrum_steps<T, Space>;
    using gaps = typename steps::gaps;
    using matrices = typename steps::matrices;
    using reals = lazy<R, dynamic, dynamic, Space>;
    const backward<T, Space> b(step);
    const steps f = steps::of(step.n);
    const bool pushes = b.template op<op>().pushes;
    const value &given = step.input(op::given), &cotangent = step.cotangents[0];
    const value &w_bar = pushes ? cotangent : given, &h = pushes ? given : cotangent;
    const matrices hv = matmul(matrices(h), f.right_vectors());
    if (b.wants(op::given) && pushes) b.add(op::given, matrices(f.pull(w_bar)));
    if (b.wants(op::given) && !pushes) b.add(op::given, reals(f.push(h, value_as<T, Space>(hv))));
    // The eigenvalue of a 1 x 1 matrix is linear in the matrix, so it has no second derivative to add.
    if (!b.wants(op::a) || (!f.is_singular && rows(f.w.shape()) == 1)) return;

    const pooled_vector<value> blanks = f.between().blanks();
    // The kinds -1 and -2 keep spectra apart from each other and from the kinds of `zero_pole`.
    const watched_cotangent watched{f.a, h, w_bar, &cotangents_of<R, Space>::algebra, f.is_singular ? -1 : -2, f.w};
    pole_questions::ask(step.sweep, pole_question{watched, blanks, value(step.n, 0), &steps::answer});
    const reals weights = f.between().weights(w_bar, blanks);
    const auto term = zero_guard(zero_guard(f.bend(matrices(h), hv, weights), matrices(h)), matrices(weights));
    if (step.sweep.depth > 0) return b.add(op::a, term);
    b.add(op::a, fail_where_any<T, Space>(blanks[gaps::undefined], f.at_tie(), to_value<Space>(term)));
    if (pushes || !may_get_poison_back(step.sweep)) return;
    b.add(op::given, broadcast_to(real(poisoned_tangent<T, Space>(h, blanks[gaps::leaves_step])), w_bar.shape()));
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD
