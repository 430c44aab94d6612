// An x that is defined by F(x, θ) = 0, however it was found. By the implicit function theorem, θ̄ = -(∂F/∂θ)ᵀ u, where
// (∂F/∂x)ᵀ u = x̄. The rule builds that on the node's own result, so each order has the next.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <new>

#include "../../ream/core/jacobian.hpp"
#include "../expr/stepwise.hpp"
#include "../ops/guards/dropped_op.hpp"
#include "../ops/inv/adjoint.hpp"

namespace ream::inline REAM_TARGET::detail {

/// An alias of x. Its further inputs are θ: what the equations captured.
struct implicit_op {
    /// From a column x to the column F.
    std::shared_ptr<const subgraph> equations;
    /// Of an item whose ∂F/∂x is singular.
    failure_label singular;

    static void destroy(void* parameters) { static_cast<implicit_op*>(parameters)->~implicit_op(); }
    static void copy(void* to, const void* from) { new (to) implicit_op(*static_cast<const implicit_op*>(from)); }
};

inline constexpr operation implicit_operation{.name = "implicit_function",
                                              .kind = node_kind::alias,
                                              .destroy = &implicit_op::destroy,
                                              .copy = &implicit_op::copy};

template <class R, class Space>
struct implicit_rule {
    using columns = lazy<R, dynamic, dynamic, Space>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const implicit_op& op = step.n.parameters<implicit_op>();
        const auto equations_at = [&](const columns& x) {
            pooled_vector<value> arguments{value_as<R, Space>(x)};
            for (std::int64_t i = 0; i < step.sums.count; ++i) arguments.push_back(step.input(i));
            return columns((*op.equations)(list_of(arguments))[0]);
        };
        const backward<R, Space> b(step);
        const value u = minus_multipliers(jacobian(equations_at, columns(b.output())), b.cotangent(), op.singular);

        // The sweep stops at what is older than this copy of x, and so gives partial derivatives in θ.
        const value x = make_variable(value(step.n, 0), &identity_rule<R, Space>::apply);
        state_of(x).open = false;
        const seed weighted{value_as<R, Space>(equations_at(columns(x))), u, &cotangents_of<R, Space>::algebra};
        pooled_vector<value> wanted;
        pooled_vector<cotangent_sum*> sums;
        for (std::int64_t i = 0; i < step.sums.count; ++i) {
            if (!step.wants(i)) continue;
            wanted.push_back(step.input(i));
            sums.push_back(step.sums[i]);
        }
        const swept found = sweep_back({&weighted, 1}, list_of(wanted),
                                       {.oldest = x.producer().birth(),
                                        .has_next_order = step.sweep.has_next_order,
                                        .depth = step.sweep.depth,
                                        .finds_any_change = step.sweep.finds_any_change});
        for (std::size_t k = 0; k < sums.size(); ++k) {
            if (found.gradients[k]) sums[k]->add(*found.algebras[k], found.gradients[k]);
        }
    }

private:
    /// -u. The diagonal of |J⁻¹| |J| says how near J is to singular, whatever the units of its rows and columns.
    [[nodiscard]] static value minus_multipliers(const columns& j, const term<R, Space, true>& x_bar,
                                                 const failure_label& singular) {
        const auto turned = transpose(invert_as({.caller = singular.caller, .silent = true}, j));
        const auto fixed = [](const auto& x) { return untracked<R, Space>(make_constant(value_as<R, Space>(x))); };
        const auto condition = max(sum(untracked<R, Space>(stepwise<Space>(abs(fixed(turned) * fixed(j)))), -2));
        const value is_singular = stepwise<Space>(!(condition < 1 / (256 * std::numeric_limits<R>::epsilon())));
        return to_value<Space>(
            fail_where(unless_zero(x_bar, is_singular), singular, zero_guard(product(turned, x_bar, {true}), x_bar)));
    }
};

/// The `solution`, differentiated as the zero of some equations.
template <class R, class Space>
[[nodiscard]] value make_implicit(const value& solution, const implicit_op& op) {
    pooled_vector<value> inputs{make_constant(solution)};
    inputs.insert(inputs.end(), op.equations->captures().begin(), op.equations->captures().end());
    return node::make(implicit_operation, &implicit_rule<R, Space>::apply, list_of(inputs), {&solution.type(), 1}, &op,
                      sizeof op);
}

}  // namespace ream::inline REAM_TARGET::detail
