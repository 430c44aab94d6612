// Second derivatives at poles. The section of that name in docs/internals.md has the outline.
//
// The second derivative of a loss through y = op(x) has a term ȳ op″(x). At a zero of a norm or a tie of eigenvalues
// op″ is infinite. If the whole loss is smooth there, then ȳ, or a difference of its entries, is zero too, and the term
// is 0 / 0. Its limit is a derivative of ȳ with respect to y, which depends on the rest of the graph.
//
// An adjoint sees only its own node. So it builds the term on blanks, and leaves a question that asks for them to be
// filled in. After the sweep, the same few probes (probes.hpp) answer all the questions, so the cost does not grow with
// the number of poles.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <utility>

#include "hidden_failure.hpp"
#include "probes.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

class pole_inquiry;

/// What an adjoint at a pole leaves for the end of the sweep.
struct pole_question {
    watched_cotangent watched;
    /// These are zeros during the sweep. `answer` then returns a value of the same type for each, in order.
    pooled_vector<value> blanks;
    /// The node whose adjoint asks.
    value asker;
    pooled_vector<value> (*answer)(const pole_question& question, pole_inquiry& inquiry);
};

/// A request, made by an answer, for the first two derivatives of x along one generic direction of the variables. They
/// show whether x crosses its pole, only touches it, or does not move.
struct path_question {
    /// x, with a cotangent that is zero wherever the derivatives are not needed, so that nothing fails there.
    seed x;
    /// Blanks for the first and the second derivative. Both stay zero if x is linear in the variables, except in the
    /// body of a loop: x may have been curved before it was carried in, so the slope is filled in all the same.
    value slope, bend;
};

/// What the answer to one question may use: the responses of its cotangent to the probes.
class pole_inquiry {
public:
    /// The limit on nested sweeps. The sweep of a probe passes through the poles that follow its own, and those ask
    /// questions in turn. So three poles may lie inside each other, and four are refused.
    static constexpr int deepest = 3;

    const sweep_options& sweep;
    pooled_vector<path_question>& paths;
    probes& probed;
    // The cotangents of all the questions of the sweep, and the position of this question among them.
    std::span<const watched_cotangent> watched;
    std::size_t question;

    /// Only the outermost sweep reports failures. A nested one answers with NaN, which the outermost then reports.
    [[nodiscard]] bool may_fail() const noexcept { return sweep.depth == 0; }
    /// Whether the probes that confirm a limit are made. The deepest sweep goes without them.
    [[nodiscard]] bool is_checked() const noexcept { return sweep.depth < deepest; }

    /// How this question's own cotangent responds to a probe. Empty if the structure of the graph makes the response
    /// zero, or if the probe is not made at this depth.
    [[nodiscard]] value own_response(probe which) const { return response_of(which, question); }

    // If the user wrote the same expression twice, its nodes are "twins", with a question and a cotangent each. Only
    // the sum of those cotangents says whether the loss is smooth, so the next three functions add over the twins.
    [[nodiscard]] value cotangent() const {
        return of_twins([&](std::size_t i) { return watched.data()[i].cotangent; });
    }
    [[nodiscard]] value response(probe which) const {
        return of_twins([&](std::size_t i) { return response_of(which, i); });
    }
    [[nodiscard]] value response_nearby() const {
        return of_twins([&](std::size_t i) { return probed.response_nearby(i); });
    }

    /// In the body of a loop, how the watched value itself responds to `probe::outside`. Otherwise empty.
    [[nodiscard]] value tangent_from_outside() const {
        return sweep.is_in_loop()
                   ? response_of(probe::outside, static_cast<std::size_t>(std::ssize(watched)) + question)
                   : value();
    }

    /// The sum of f(i) over this question and its twins.
    template <class Function>
    [[nodiscard]] value of_twins(const Function& f) const {
        value sum;
        for (std::int64_t i = 0; i < std::ssize(watched); ++i) {
            if (!probed.are_twins(watched, i, static_cast<std::int64_t>(question))) continue;
            const value term = f(static_cast<std::size_t>(i));
            sum = sum && term ? watched[i].algebra->add(sum, term) : sum ? sum : term;
        }
        return sum;
    }

private:
    [[nodiscard]] value response_of(probe which, std::size_t i) const {
        const bool is_made = which < probe::moduli_check || (which == probe::rounding ? may_fail() : is_checked());
        return is_made ? probed.response(which, i) : value();
    }
};

/// Collects the questions of one sweep. At its end it answers them, and builds the gradients again on the answers.
class pole_questions final : public sweep_sequel {
public:
    [[gnu::noinline]] static void ask(sweep_state& sweep, const pole_question& question) {
        if (!sweep.sequel) sweep.sequel = std::make_unique<pole_questions>();
        static_cast<pole_questions&>(*sweep.sequel).asked_.push_back(question);
    }

    void finish(std::span<const value> variables, const sweep_options& options, swept& found) override {
        if (options.depth > pole_inquiry::deepest) return;
        const derivative_scope derivative(true);
        pooled_vector<watched_cotangent> watched;
        for (const pole_question& question : asked_) watched.push_back(question.watched);
        probes probed(watched, variables, options);

        pooled_vector<value> blanks, answers;
        pooled_vector<path_question> paths;
        for (std::size_t i = 0; i < asked_.size(); ++i) {
            pole_inquiry inquiry{options, paths, probed, watched, i};
            const pooled_vector<value> given = asked_[i].answer(asked_[i], inquiry);
            blanks.insert(blanks.end(), asked_[i].blanks.begin(), asked_[i].blanks.begin() + std::ssize(given));
            answers.insert(answers.end(), given.begin(), given.end());
        }
        if (!paths.empty()) answers = with_paths(paths, answers, variables, options);
        pooled_vector<value*> places;
        for (value& gradient : found.gradients) places.push_back(&gradient);
        for (std::size_t i = 0; options.sites != nullptr && i < options.sites->size(); ++i)
            places.push_back(&(*options.sites)[i].cotangent);
        build_again(places, blanks, std::move(answers));
    }

private:
    /// Replaces the output of each seed by its tangent along a generic direction of the variables, or by an empty value
    /// if it has no tangent.
    [[gnu::noinline]] static void push_forward(std::span<seed> moved, std::span<const value> variables,
                                               std::uint64_t oldest) {
        pooled_vector<seed> seeds, directions;
        pooled_vector<value> cotangents;
        for (const seed& s : moved) {
            cotangents.push_back(make_constant(s.cotangent));
            if (s.output) seeds.push_back({s.output, cotangents.back(), s.algebra});
        }
        // It only matters whether the tangent is zero, so the poles on the way need not find their limits.
        const swept back =
            sweep_back(seeds, variables, {.oldest = oldest, .depth = pole_inquiry::deepest, .finds_any_change = true});
        for (std::size_t i = 0; i < back.gradients.size(); ++i) {
            if (const value& g = back.gradients[i])
                directions.push_back({g, make_generic(g.type(), i), back.algebras[i]});
        }
        const swept forth =
            sweep_back(directions, cotangents, {.goal = sweep_goal::transpose, .finds_any_change = true});
        for (std::int64_t i = 0; i < std::ssize(moved); ++i) moved[i].output = forth.gradients.data()[i];
    }

    /// The answers, built again with the blanks of the path questions filled in.
    [[nodiscard, gnu::noinline]] static pooled_vector<value> with_paths(std::span<const path_question> paths,
                                                                        std::span<const value> answers,
                                                                        std::span<const value> variables,
                                                                        const sweep_options& options) {
        pooled_vector<seed> slopes;
        for (const path_question& path : paths) slopes.push_back(path.x);
        push_forward(slopes, variables, options.oldest);
        pooled_vector<seed> bends = slopes;
        push_forward(bends, variables, options.oldest);
        pooled_vector<value> blanks, found;
        for (std::int64_t i = 0; i < std::ssize(paths); ++i) {
            const value &slope = slopes.data()[i].output, &bend = bends.data()[i].output;
            blanks.insert(blanks.end(), {paths[i].slope, paths[i].bend});
            found.push_back(slope && (bend || options.is_in_loop()) ? slope : paths[i].slope);
            found.push_back(bend ? bend : paths[i].bend);
        }
        return subgraph(blanks, answers).call(std::move(found));
    }

    pooled_vector<pole_question> asked_;
};

template <class T>
[[nodiscard]] value make_blank(const shape& s) {
    return make_constant(make_zeros(result<T>(s)));
}

/// Asks for the derivatives of x along a generic direction, wherever the mask `needed` is set.
template <class T, class Space>
[[nodiscard]] path_question ask_for_path(pole_inquiry& inquiry, const value& x, const value& needed) {
    const shape whole = broadcast("grad", x.shape(), needed.shape());
    const auto generic = untracked<T, Space>(make_generic(result<T>(whole), 0));
    const seed used{view_value<T, Space, true>(x, {{}, whole}),
                    stepwise<Space>(where(untracked<bool, Space>(needed), generic, T(0))),
                    &cotangents_of<T, Space>::algebra};
    return inquiry.paths.emplace_back(path_question{used, make_blank<T>(whole), make_blank<T>(whole)});
}

/// The numerical tests that the answers for norms and for spectra share. Their numbers only choose between formulas, so
/// they have no gradient.
template <class R, class Space>
struct pole_tests {
    using numbers = term<R, Space, false>;
    using flags = term<bool, Space, false>;
    static constexpr R epsilon = std::numeric_limits<R>::epsilon(), nan = std::numeric_limits<R>::quiet_NaN();
    /// The largest distance from a pole at which the limit is considered, either absolute or relative to the values.
    /// Further away, the plain quotient is accurate enough.
    static constexpr R widest_gap = lanes::fourth_root_of_epsilon<R>;

    /// x, built as untracked nodes now so that it does not fuse with its readers: see expr/stepwise.hpp.
    template <class X>
    [[nodiscard]] static auto held(const X& x) {
        return untracked<typename X::value_type, Space>(stepwise<Space>(x));
    }

    [[nodiscard]] static value or_zeros(const pole_inquiry& inquiry, const value& found) {
        return found ? found : make_zeros(inquiry.watched.data()[inquiry.question].cotangent.type());
    }
    [[nodiscard]] static numbers response(const pole_inquiry& inquiry, probe which) {
        return numbers(or_zeros(inquiry, inquiry.response(which)));
    }

    /// The size of the terms that the cotangent was computed from. Its rounding error is about ε times this size.
    [[nodiscard]] static numbers size_of_terms(const pole_inquiry& inquiry) {
        const value sizes = inquiry.of_twins(
            [&](std::size_t i) { return stepwise<Space>(abs(numbers(inquiry.watched.data()[i].cotangent))); });
        const numbers moved = response(inquiry, probe::rounding);
        return held(numbers(sizes) + where(isfinite(moved), abs(moved), 0));
    }

    /// Whether rise = slope · gap up to the rounding of `terms`, so that the limit `slope` is no worse than the
    /// quotient rise / gap. Under a gap of about ε^⅓ the limit is the better of the two, so there the test allows more
    /// error.
    [[nodiscard]] static flags explains(const numbers& slope, const numbers& rise, const numbers& gap,
                                        const numbers& terms, const numbers& curvature) {
        constexpr R narrow = sizeof(R) == 4 ? 0x1p-10F : 0x1p-20F;
        const auto allowed = where(abs(gap) * curvature <= narrow * terms, 256 * epsilon, 2 * epsilon) * terms;
        return held(abs(rise - slope * gap) <= allowed && isfinite(terms));
    }

    /// Whether a checking probe found the same `slope`. It moved two values apart by `step`, and the difference of
    /// their cotangents changed by `rise`.
    [[nodiscard]] static flags confirms(const numbers& slope, const numbers& rise, const numbers& step,
                                        const numbers& curvature) {
        return held(abs(rise - slope * step) <= (sizeof(R) == 4 ? 0x1p-8F : 0x1p-23F) * curvature);
    }

    /// The response of this question's own cotangent, without its twins. In the deepest sweep the response lacks the
    /// terms of further poles and would be wrong, so there each nonzero entry becomes NaN.
    [[nodiscard]] static value own_slope(const pole_inquiry& inquiry, probe which) {
        value slope = or_zeros(inquiry, inquiry.own_response(which));
        if (inquiry.sweep.depth < pole_inquiry::deepest) return slope;
        return make_constant(stepwise<Space>(where(numbers(slope) != R(0), nan, R(0))));
    }
};

/// In the body of a loop, an adjoint cannot see what later steps, or the code after the loop, do with a value at its
/// pole. So it sends them a tangent of NaN, the "poison", which `where` may drop. This says whether the poison may come
/// back as a cotangent in this sweep. A matrix to which it comes back must fail.
[[nodiscard]] inline bool may_get_poison_back(const sweep_state& sweep) noexcept {
    return sweep.is_in_loop() && sweep.is_higher_order && sweep.depth == 0;
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD
