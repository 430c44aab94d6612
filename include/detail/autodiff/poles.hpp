// The second derivative of y = op(x) has a term ȳ op″(x). At a zero of a norm or a tie of eigenvalues op″ has a pole,
// and where the whole function is smooth ȳ, or a difference of its entries, is zero there too. The limit is then a
// derivative of ȳ in y, which the graph holds. A rule builds its term on blanks, and asks for them to be filled in.
// After the sweep, the same few probes answer all its questions, so the cost does not grow with their number.
#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <utility>

#include "../graph/subgraph.hpp"
#include "probes.hpp"
#include "rule.hpp"

namespace ream::inline REAM_TARGET::detail {

class pole_inquiry;

struct pole_question {
    watched_cotangent watched;
    /// Zeros, until `answer` gives a value of the same type for each.
    pooled_vector<value> blanks;
    /// The node of the rule that asks, and the tangent of x.
    value asker, tangent;
    pooled_vector<value> (*answer)(const pole_question& question, pole_inquiry& inquiry);
};

/// Asks for the first two derivatives of x along one generic direction of the variables.
struct path_question {
    /// Its cotangent is zero wherever they are not needed, so that nothing fails there.
    seed x;
    /// Blanks, which stay zero if x is linear.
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
    std::size_t question;

    /// An answer for a probe is not checked, and has NaN in place of a failure: the sweep that waits for it does that.
    [[nodiscard]] bool is_checked() const noexcept { return sweep.depth == 0; }
    [[nodiscard]] bool is_in_loop() const noexcept { return sweep.handed_in.count > 0; }

    /// Empty if it is zero by the structure of the graph, or only serves a check that is not made.
    [[nodiscard]] value response(probe which) const {
        return which < probe::moduli_check || is_checked() ? probed.response(which, question) : value();
    }
};

REAM_BEGIN_QUICK_BUILD
class pole_questions final : public sweep_sequel {
public:
    [[gnu::noinline]] static void ask(sweep_state& sweep, const pole_question& question) {
        if (!sweep.sequel) sweep.sequel = std::make_unique<pole_questions>();
        static_cast<pole_questions&>(*sweep.sequel).asked_.push_back(question);
    }

    void finish(list<const value> variables, const sweep_options& options, swept& found) override {
        if (options.depth > pole_inquiry::deepest) return;
        const derivative_scope derivative(true);
        pooled_vector<watched_cotangent> watched;
        for (const pole_question& question : asked_) watched.push_back(question.watched);
        probes probed(list_of(watched), variables, options);

        pooled_vector<value> blanks, answers;
        pooled_vector<path_question> paths;
        for (std::size_t i = 0; i < asked_.size(); ++i) {
            pole_inquiry inquiry{options, paths, probed, i};
            const pooled_vector<value> given = asked_[i].answer(asked_[i], inquiry);
            blanks.insert(blanks.end(), asked_[i].blanks.begin(), asked_[i].blanks.begin() + std::ssize(given));
            answers.insert(answers.end(), given.begin(), given.end());
        }
        if (!paths.empty()) answers = with_paths(list_of(paths), list_of(answers), variables, options);
        if (blanks.empty()) return;

        pooled_vector<value*> places;
        for (value& gradient : found.gradients) {
            if (gradient) places.push_back(&gradient);
        }
        for (std::size_t i = 0; options.sites != nullptr && i < options.sites->size(); ++i)
            places.push_back(&(*options.sites)[i].cotangent);
        pooled_vector<value> results;
        for (const value* place : places) results.push_back(*place);
        results = subgraph(list_of(blanks), list_of(results)).call(std::move(answers));
        for (std::size_t i = 0; i < places.size(); ++i) *places[i] = results[i];
    }

private:
    /// Replaces the output of each seed by its tangent along a generic direction, or by nothing if it has none.
    [[gnu::noinline]] static void push_forward(list<seed> moved, list<const value> variables, std::uint64_t oldest) {
        pooled_vector<seed> seeds, directions;
        pooled_vector<value> cotangents;
        for (const seed& s : moved) {
            cotangents.push_back(make_constant(s.cotangent));
            if (s.output) seeds.push_back({s.output, cotangents.back(), s.algebra});
        }
        // Only whether it is zero matters, so the poles on the way need not find their limits.
        const swept back = sweep_back(list_of(seeds), variables, {.oldest = oldest, .depth = pole_inquiry::deepest});
        for (std::size_t i = 0; i < back.gradients.size(); ++i) {
            if (const value& g = back.gradients[i])
                directions.push_back({g, make_generic(g.type(), i), back.algebras[i]});
        }
        const swept forth = sweep_back(list_of(directions), list_of(cotangents), {sweep_goal::transpose});
        for (std::int64_t i = 0; i < moved.count; ++i) moved[i].output = forth.gradients.data()[i];
    }

    [[nodiscard, gnu::noinline]] static pooled_vector<value> with_paths(list<const path_question> paths,
                                                                        list<const value> answers,
                                                                        list<const value> variables,
                                                                        const sweep_options& options) {
        pooled_vector<seed> slopes;
        for (const path_question& path : paths) slopes.push_back(path.x);
        push_forward(list_of(slopes), variables, options.oldest);
        pooled_vector<seed> bends = slopes;
        push_forward(list_of(bends), variables, options.oldest);
        pooled_vector<value> blanks, found;
        for (std::int64_t i = 0; i < paths.count; ++i) {
            const bool is_linear = !bends.data()[i].output;
            blanks.insert(blanks.end(), {paths[i].slope, paths[i].bend});
            found.push_back(is_linear ? paths[i].slope : slopes.data()[i].output);
            found.push_back(is_linear ? paths[i].bend : bends.data()[i].output);
        }
        return subgraph(list_of(blanks), answers).call(std::move(found));
    }

    pooled_vector<pole_question> asked_;
};
REAM_END_QUICK_BUILD

template <class T>
[[nodiscard]] value make_blank(const shape& s) {
    return make_constant(make_zeros(result<T>(s)));
}

/// What the answers to all kinds of question share. Its numbers only decide, so they have no gradient.
template <class R, class Space>
struct pole_tests {
    using numbers = term<R, Space, false>;
    using flags = term<bool, Space, false>;
    static constexpr R epsilon = std::numeric_limits<R>::epsilon(), nan = std::numeric_limits<R>::quiet_NaN();
    /// About ε^¼. Over a wider gap, in units of 1 or of the largest value, the quotient is good enough.
    static constexpr R widest_gap = sizeof(R) == 4 ? 0x1p-6F : 0x1p-13F;

    template <class X>
    [[nodiscard]] static auto held(const X& x) {
        return untracked<typename X::value_type, Space>(to_value<Space>(x));
    }

    [[nodiscard]] static numbers response(const pole_question& question, const pole_inquiry& inquiry, probe which) {
        const value found = inquiry.response(which);
        return numbers(found ? found : make_zeros(question.watched.cotangent.type()));
    }

    /// The size of what the cotangent was computed from, so that its rounding error is about ε times this.
    [[nodiscard]] static numbers size_of_terms(const pole_question& question, const pole_inquiry& inquiry) {
        const numbers moved = response(question, inquiry, probe::rounding);
        return held(abs(numbers(question.watched.cotangent)) + where(isfinite(moved), abs(moved), 0));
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
        return held(abs(rise - slope * step) <= (sizeof(R) == 4 ? 0x1p-10F : 0x1p-26F) * curvature);
    }

    /// Beyond the deepest probe a slope would lack its own poles' share, so there it only tells that there is one.
    [[nodiscard]] static value trusted(const pole_inquiry& inquiry, const value& slope) {
        if (inquiry.sweep.depth < pole_inquiry::deepest) return slope;
        return make_constant(to_value<Space>(where(numbers(slope) != R(0), nan, R(0))));
    }
};

/// `fail_where` for a mask of the elements of x, at any rank.
template <class T, class Space>
[[nodiscard]] term<T, Space, true> fail_where_any(const value& marked, const failure_label& label, const value& x) {
    const shape s = x.shape();
    const value any_marked = reduce_value<lanes::maximum_fn, bool, Space, false>(marked, matrix_axes);
    const auto as_matrices = [](const value& v, const shape& extents, rule_function adjoint) {
        return v.shape() == extents ? v : make_view(v, {}, extents, adjoint);
    };
    const rule_function of_view = rule_of<view_op<T>, Space, true>();
    const auto checked =
        fail_where(untracked<bool, Space>(as_matrices(any_marked, with_matrix(s, 1, 1), nullptr)), label,
                   term<T, Space, true>(as_matrices(x, with_matrix(s, rows(s), cols(s)), of_view)));
    return term<T, Space, true>(as_matrices(to_value<Space>(checked), s, of_view));
}

/// In the body of a loop, a rule cannot see what later steps or the outside make of a value at its pole. It hands them
/// a tangent of NaN, which `where` may drop. If that comes back as a cotangent, the matrix fails.
[[nodiscard]] inline bool may_get_poison_back(const sweep_state& sweep) noexcept {
    return sweep.handed_in.count > 0 && sweep.is_higher_order && sweep.depth == 0;
}

}  // namespace ream::inline REAM_TARGET::detail
