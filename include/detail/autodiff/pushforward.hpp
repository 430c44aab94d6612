// Forward mode. A pullback u ↦ Jᴴ u is linear, so its own pullback is t ↦ J t, and no operation needs a second rule.
#pragma once

#include <type_traits>
#include <utility>

#include "../../ream/core/grad.hpp"
#include "generic.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A generic cotangent for each output, and the seeds that those make.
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

/// Maps a tangent of a function's argument to those of its outputs.
template <class Space, class Outputs, class Variable>
class pushforward {
public:
    // J t does not depend on u. But the rules judge by u what the outputs use, and so where no derivative exists.
    explicit pushforward(const pullback<Space, Outputs, Variable>& pull, Outputs outputs)
        : outputs_(std::move(outputs)), u_(generic_cotangents::of<Space>(outputs_)), gradient_(pull.pull(u_.seeds)) {}

    template <expression_tree Tangent>
    [[nodiscard]] auto operator()(const Tangent& tangent) const {
        static_assert(std::is_same_v<working_space<Space, typename tree<Tangent>::space>, Space>);
        const auto seeds = seeds_for<Space>({"jvp", "tangent", "argument"}, gradient_, tangent);
        const auto tangents = sweep_back(list_of(seeds), list_of(u_.variables), {sweep_goal::transpose}).gradients;
        const value* next = tangents.data();
        return map_tree(outputs_, [&](const auto& y) { return or_zeros(*next++, y); });
    }

private:
    Outputs outputs_;
    generic_cotangents u_;
    Variable gradient_;
};

}  // namespace ream::inline REAM_TARGET::detail
