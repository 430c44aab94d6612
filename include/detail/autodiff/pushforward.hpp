// Forward mode. A pullback u ↦ Jᴴ u is linear, so its own pullback is t ↦ J t, and no operation needs a second rule.
#pragma once

#include <algorithm>
#include <type_traits>
#include <utility>

#include "../../ream/core/grad.hpp"
#include "generic.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The u at which a pullback is built: a generic cotangent for each output, and the seeds that pair the two.
struct generic_cotangents {
    pooled_vector<value> variables;
    pooled_vector<seed> seeds;

    template <class Space, class Outputs>
    [[nodiscard]] static generic_cotangents of(const Outputs& outputs) {
        generic_cotangents made;
        for_each_in_tree(outputs, [&]<class Y>(const Y& y) {
            using T = typename Y::value_type;
            const value output = value_as<T, Space>(y);
            // No later sweep looks behind a constant, so one can stand as this sweep's variable.
            made.variables.push_back(make_constant(make_generic(output.type(), made.variables.size())));
            if constexpr (is_inexact<T>) {
                made.seeds.push_back({output, made.variables.back(), &cotangents_of<T, Space>::algebra});
            }
        });
        return made;
    }
};

/// Transposes a pullback: returns the tangent of the output that each of the generic `cotangents` belongs to. Each seed
/// pairs the tangent of an argument with that argument's plain gradient, or with zeros if it has no gradient.
[[nodiscard, gnu::noinline]] inline pooled_vector<value> transposed(const sided_derivatives& gradients,
                                                                    pooled_vector<seed> seeds,
                                                                    std::span<const value> cotangents) {
    sided_derivatives found{sweep_back(seeds, cotangents, {sweep_goal::transpose}), {}};
    const pooled_vector<value>&plain = gradients.plain.gradients, &of_pieces = gradients.of_pieces.gradients;
    if (of_pieces.empty()) return std::move(found).joined();
    // Repeat the sweep through the gradients of the pieces. Two arguments may have the same gradient, so the search
    // relies on the seeds being in the order of the arguments.
    auto next = plain.begin();
    for (seed& s : seeds) {
        const auto own = std::find(next, plain.end(), s.output);
        if (own == plain.end()) continue;
        next = own + 1;
        if (const value& other = of_pieces.data()[own - plain.begin()]) s.output = other;
    }
    found.of_pieces = sweep_back(seeds, cotangents, {sweep_goal::transpose});
    return std::move(found).joined();
}

/// Maps a tangent of a function's argument to those of its outputs.
template <class Space, class Outputs, class Variable>
class pushforward {
public:
    // J t does not depend on u. But adjoints tell from u which entries the outputs use, and so where a missing
    // derivative matters. That is why u is generic, and not zero.
    explicit pushforward(const pullback<Space, Outputs, Variable>& pull, Outputs outputs)
        : outputs_(std::move(outputs)),
          u_(generic_cotangents::of<Space>(outputs_)),
          swept_(pull.sweep(u_.seeds)),
          gradient_(pull.in_form_of_arguments(swept_.plain.gradients)) {}

    template <expression_tree Tangent>
    [[nodiscard]] auto operator()(const Tangent& tangent) const {
        static_assert(std::is_same_v<working_space<Space, typename tree<Tangent>::space>, Space>);
        const auto tangents = transposed(swept_, seeds_for<Space>({"jvp", "tangent", "argument"}, gradient_, tangent),
                                         std::span(u_.variables));
        const value* next = tangents.data();
        return map_tree(outputs_, [&](const auto& y) { return or_zeros(*next++, y); });
    }

private:
    Outputs outputs_;
    generic_cotangents u_;
    sided_derivatives swept_;
    Variable gradient_;
};

}  // namespace ream::inline REAM_TARGET::detail
