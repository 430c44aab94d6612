// The derivative of a solution x of F(x, θ) = 0, such as a root or a fit, however the solution was found. By the
// implicit function theorem, θ̄ = -(∂F/∂θ)ᵀ u, where (∂F/∂x)ᵀ u = x̄. The adjoint builds this on the node's own result,
// so it can be differentiated again, to any order.
#pragma once

#include <cmath>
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

/// An alias of x. Its further inputs are the point where the search for x started, then θ, the captures of F.
struct implicit_op {
    /// F as a graph, which maps the column x to a column.
    std::shared_ptr<const subgraph> equations;
    /// The error for an item whose ∂F/∂x is singular.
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
            for (std::int64_t i = 1; i < std::ssize(step.sums); ++i) arguments.push_back(step.input(i));
            return columns((*op.equations)(arguments)[0]);
        };
        const backward<R, Space> b(step);
        const columns slopes = jacobian(equations_at, columns(b.output()));
        const auto inverse = invert_as({.caller = op.singular.caller, .silent = true}, slopes);
        const auto x_bar = b.cotangent();
        const value is_singular =
            singular_items(equations_at, fixed(b.output()), fixed(b.input(0)), fixed(slopes), fixed(inverse));
        const value u = to_value<Space>(fail_where(unless_zero(x_bar, is_singular), op.singular,
                                                   zero_guard(product(transpose(inverse), x_bar, {true}), x_bar),
                                                   status_no_derivative, true));

        // The sweep stops at every node older than this copy of x, so it gives the partial derivatives in θ at fixed x.
        const value x = make_variable(value(step.n, 0), &identity_rule<R, Space>::apply);
        state_of(x).open = false;
        const seed weighted{value_as<R, Space>(equations_at(columns(x))), u, &cotangents_of<R, Space>::algebra};
        pooled_vector<value> wanted;
        pooled_vector<cotangent_sum*> sums;
        for (std::int64_t i = 0; i < std::ssize(step.sums); ++i) {
            if (!step.wants(i)) continue;
            wanted.push_back(step.input(i));
            sums.push_back(step.sums[i]);
        }
        const swept found = sweep_back({&weighted, 1}, wanted,
                                       {.oldest = x.producer().birth(),
                                        .has_next_order = step.sweep.has_next_order,
                                        .depth = step.sweep.depth,
                                        .finds_any_change = step.sweep.finds_any_change});
        for (std::size_t k = 0; k < sums.size(); ++k) {
            if (found.gradients[k]) sums[k]->add(*found.algebras[k], found.gradients[k]);
        }
    }

private:
    using numbers = term<R, Space, false>;

    /// x, with no gradient.
    template <class X>
    [[nodiscard]] static numbers fixed(const X& x) {
        return numbers(make_constant(value_as<R, Space>(x)));
    }
    /// x, built as nodes now so that it does not fuse with its readers.
    template <class X>
    [[nodiscard]] static numbers held(const X& x) {
        return numbers(stepwise<Space>(x));
    }

    /// Whether J = ∂F/∂x is singular to rounding, or could be at the exact solution, as at a double root. Both tests
    /// look at the diagonal of J⁻¹ times a change in J, which does not depend on the units of the rows or columns.
    template <class Equations>
    [[nodiscard]] static value singular_items(const Equations& f, const numbers& x, const numbers& start,
                                              const numbers& slopes, const numbers& inverse) {
        constexpr R epsilon = std::numeric_limits<R>::epsilon();
        const numbers turned = held(transpose(inverse));
        const auto condition = max(sum(held(abs(turned * slopes)), -2));

        // Estimate how far rounding in F can move x. F at the start shows the size of terms that cancel at the
        // solution. It may also be far larger than those terms, so the move is capped by `limit`.
        const numbers at_start = fixed(f(start)), generic(make_generic(result<R>(shape{rows(x.shape()), 1}), 0));
        const numbers terms =
            held(matmul(held(abs(slopes)), held(abs(x))) + where(isfinite(at_start), abs(at_start), R(0)));
        const numbers by_rounding = held(matmul(inverse, held(16 * epsilon * generic * terms)));
        const numbers limit = held(16 * std::sqrt(epsilon) * (abs(x) + abs(start)));
        const numbers excess = held(max(held(where(limit > R(0), abs(by_rounding) / limit, R(0)))));
        const numbers nearby = held(x - 2 * matmul(inverse, fixed(f(x))) + by_rounding / maximum(excess, R(1)));
        const numbers change = held(sum(held(turned * (fixed(jacobian(f, columns(nearby))) - slopes)), -2));
        return stepwise<Space>(!(condition < 1 / (256 * epsilon) && sum(held(abs(change))) < R(0.5)));
    }
};

/// Returns `solution`, but differentiated as the zero of the equations in `op`.
template <class R, class Space>
[[nodiscard]] value make_implicit(const value& solution, const value& start, const implicit_op& op) {
    pooled_vector<value> inputs{make_constant(solution), make_constant(start)};
    inputs.insert(inputs.end(), op.equations->captures().begin(), op.equations->captures().end());
    return node::make(implicit_operation, &implicit_rule<R, Space>::apply, inputs, {&solution.type(), 1}, &op,
                      sizeof op);
}

}  // namespace ream::inline REAM_TARGET::detail
