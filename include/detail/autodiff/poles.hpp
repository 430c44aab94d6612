// The second derivative of y = op(x) has a term ȳ op″(x). At a zero of a norm or a tie of eigenvalues op″ has a pole,
// and where the whole function is smooth ȳ, or a difference of its entries, is zero there too. The limit is then a
// derivative of ȳ in y, which the graph holds. A rule builds its term on blanks, and asks for them to be filled in.
// After the sweep, the same few probes answer all its questions, so the cost does not grow with their number.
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

struct pole_question {
    watched_cotangent watched;
    /// Zeros, until `answer` gives a value of the same type for each.
    pooled_vector<value> blanks;
    /// The node of the rule that asks.
    value asker;
    pooled_vector<value> (*answer)(const pole_question& question, pole_inquiry& inquiry);
};

/// Asks for the first two derivatives of x along one generic direction of the variables.
struct path_question {
    /// Its cotangent is zero wherever they are not needed, so that nothing fails there.
    seed x;
    /// Blanks, which stay zero if x is linear, and cannot have been curved before a loop carried it in.
    value slope, bend;
};

/// What the answer to one question may use.
class pole_inquiry {
public:
    /// A probe passes through the poles after its own, which ask again. So three may coincide, and four are refused.
    static constexpr int deepest = 3;

    const sweep_options& sweep;
    pooled_vector<path_question>& paths;
    probes& probed;
    std::span<const watched_cotangent> watched;
    std::size_t question;

    /// An answer for a probe has NaN in place of a failure, which the sweep that waits for it then reports.
    [[nodiscard]] bool may_fail() const noexcept { return sweep.depth == 0; }
    [[nodiscard]] bool is_checked() const noexcept { return sweep.depth < deepest; }

    /// Empty if it is zero by the structure of the graph, or only serves a check that is not made.
    [[nodiscard]] value own_response(probe which) const { return response_of(which, question); }

    // A value that was written twice has two cotangents, and only their sum says whether the function is smooth.
    [[nodiscard]] value cotangent() const {
        return of_twins([&](std::size_t i) { return watched.data()[i].cotangent; });
    }
    [[nodiscard]] value response(probe which) const {
        return of_twins([&](std::size_t i) { return response_of(which, i); });
    }
    [[nodiscard]] value response_nearby() const {
        return of_twins([&](std::size_t i) { return probed.response_nearby(i); });
    }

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
    /// Replaces the output of each seed by its tangent along a generic direction, or by nothing if it has none.
    [[gnu::noinline]] static void push_forward(std::span<seed> moved, std::span<const value> variables,
                                               std::uint64_t oldest) {
        pooled_vector<seed> seeds, directions;
        pooled_vector<value> cotangents;
        for (const seed& s : moved) {
            cotangents.push_back(make_constant(s.cotangent));
            if (s.output) seeds.push_back({s.output, cotangents.back(), s.algebra});
        }
        // Only whether it is zero matters, so the poles on the way need not find their limits.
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

/// The derivatives of x along a generic path, wherever a mask says that they are `needed`.
template <class T, class Space>
[[nodiscard]] path_question ask_for_path(pole_inquiry& inquiry, const value& x, const value& needed) {
    const shape whole = broadcast("grad", x.shape(), needed.shape());
    const auto generic = untracked<T, Space>(make_generic(result<T>(whole), 0));
    const seed used{view_value<T, Space, true>(x, {{}, whole}),
                    stepwise<Space>(where(untracked<bool, Space>(needed), generic, T(0))),
                    &cotangents_of<T, Space>::algebra};
    return inquiry.paths.emplace_back(path_question{used, make_blank<T>(whole), make_blank<T>(whole)});
}

/// What the answers to all kinds of question share. Its numbers only decide, so they have no gradient.
template <class R, class Space>
struct pole_tests {
    using numbers = term<R, Space, false>;
    using flags = term<bool, Space, false>;
    static constexpr R epsilon = std::numeric_limits<R>::epsilon(), nan = std::numeric_limits<R>::quiet_NaN();
    /// Over a wider gap, in units of 1 or of the values themselves, the quotient is good enough.
    static constexpr R widest_gap = lanes::fourth_root_of_epsilon<R>;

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

    /// The size of what the cotangent was computed from, so that its rounding error is about ε times this.
    [[nodiscard]] static numbers size_of_terms(const pole_inquiry& inquiry) {
        const value sizes = inquiry.of_twins(
            [&](std::size_t i) { return stepwise<Space>(abs(numbers(inquiry.watched.data()[i].cotangent))); });
        const numbers moved = response(inquiry, probe::rounding);
        return held(numbers(sizes) + where(isfinite(moved), abs(moved), 0));
    }

    /// Whether `slope` explains a `rise` over a `gap` up to rounding, and so is no worse than their quotient. Under a
    /// gap of about ε^⅓ the slope is the better of the two, and the estimate of rounding is trusted less.
    [[nodiscard]] static flags explains(const numbers& slope, const numbers& rise, const numbers& gap,
                                        const numbers& terms, const numbers& curvature) {
        constexpr R narrow = sizeof(R) == 4 ? 0x1p-10F : 0x1p-20F;
        const auto allowed = where(abs(gap) * curvature <= narrow * terms, 256 * epsilon, 2 * epsilon) * terms;
        return held(abs(rise - slope * gap) <= allowed && isfinite(terms));
    }

    /// Whether a check, which parted two values by `step`, found the same slope.
    [[nodiscard]] static flags confirms(const numbers& slope, const numbers& rise, const numbers& step,
                                        const numbers& curvature) {
        return held(abs(rise - slope * step) <= (sizeof(R) == 4 ? 0x1p-8F : 0x1p-23F) * curvature);
    }

    /// This question's share of a response. Beyond the deepest probe that would lack what its own poles add, so there
    /// it only tells that it is not zero.
    [[nodiscard]] static value own_slope(const pole_inquiry& inquiry, probe which) {
        value slope = or_zeros(inquiry, inquiry.own_response(which));
        if (inquiry.sweep.depth < pole_inquiry::deepest) return slope;
        return make_constant(stepwise<Space>(where(numbers(slope) != R(0), nan, R(0))));
    }
};

/// In the body of a loop, a rule cannot see what later steps or the outside make of a value at its pole. It hands them
/// a tangent of NaN, which `where` may drop. If that comes back as a cotangent, the matrix fails.
[[nodiscard]] inline bool may_get_poison_back(const sweep_state& sweep) noexcept {
    return sweep.is_in_loop() && sweep.is_higher_order && sweep.depth == 0;
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD
