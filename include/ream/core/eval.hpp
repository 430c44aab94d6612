// Evaluation: into new arrays, into existing memory, or repeatedly through a plan. If a matrix fails, each of these
// throws `linalg_error`, unless an `errstate` asks for NaN. docs/evaluation.md says how expressions are run.
#pragma once

#include <memory>
#include <string>
#include <tuple>

#include "../../detail/engine/input_watch.hpp"
#include "../../detail/expr/destinations.hpp"
#include "../../detail/expr/tree.hpp"
#include "array.hpp"

namespace ream {
inline namespace REAM_TARGET {
namespace detail {

/// Values to compute, and where each goes.
struct job_list {
    pooled_vector<value> roots;
    pooled_vector<strided_layout> destinations;

    [[gnu::noinline]] void add(value root, const strided_layout& destination) {
        roots.push_back(std::move(root));
        destinations.push_back(destination);
    }

    /// Adds a job for each expression, and returns the arrays, still unfilled, that will receive them.
    template <class... Xs>
    [[nodiscard]] auto add_results(const Xs&... xs) {
        using space = tree_space<Xs...>;
        return map_tree(bundle(xs...), [&]<class X>(const X& x) {
            using T = typename X::value_type;
            auto result = array_access::uninitialised<array<T, X::static_rows, X::static_cols, space>>(x.shape());
            add(value_as<T, space>(x), array_access::layout(result));
            return result;
        });
    }
};

template <class T, std::int64_t R, std::int64_t C, class Space, class X>
[[nodiscard]] value root_for(const array<T, R, C, Space>& /*destination*/, const X& x) {
    return array_access::root_for<array<T, R, C, Space>>(x);
}

template <class T, std::int64_t R, std::int64_t C, class Space, class X>
[[nodiscard]] value root_for(const view<T, R, C, Space>& destination, const X& x) {
    using element = std::remove_const_t<T>;
    static_assert(!std::is_const_v<T>, "ream: a view of const elements cannot be written; make it view<T>");
    static_assert(fits<X, element>, "ream: the destination's element type is too narrow; use cast<T>(x)");
    const shape extents = destination.shape();
    const value root = value_as<element, space_of<view<T, R, C, Space>, X>>(x);
    if (broadcast_operands("assign", extents, root.shape()) != extents)
        fail("assign", "shape ", root.shape(), " does not fit a destination of shape ", extents);
    return broadcast_value(root, extents);
}

/// Hands the storage of some results to arrays of the types that a plan was declared with.
template <class Declared, class Made>
[[nodiscard]] Declared as_declared(Made made) {
    if constexpr (std::is_same_v<Declared, Made>) {
        return made;
    } else if constexpr (matrix_expression<Declared> && matrix_expression<Made>) {
        return array_access::with_static_extents<Declared>(std::move(made));
    } else {
        static_assert(
            requires { requires std::tuple_size<Declared>::value == std::tuple_size<Made>::value; },
            "ream::plan: the declared results need an array for each expression, in a tuple if several");
        return [&]<std::size_t... I>(std::index_sequence<I...>) {
            return Declared(as_declared<std::tuple_element_t<I, Declared>>(std::move(std::get<I>(made)))...);
        }
        (std::make_index_sequence<std::tuple_size_v<Made>>());
    }
}

struct plan_access;

template <class... Xs>
using results_t = decltype(std::declval<job_list&>().add_results(std::declval<const Xs&>()...));

}  // namespace detail

/// Computes expressions into new arrays. They are computed together, so work that they share is done once.
/// @param xs Expressions, or tuples, result structs (such as `svd_result`) or `tensor_map`s of them.
/// @return For one argument, an array, or the same kind of tuple, struct or map with an array in place of each
/// expression. For several arguments, a tuple of those. Each array has the shape, element type and static extents of
/// its expression.
template <detail::expression_tree... Xs>
requires(sizeof...(Xs) > 0) [[nodiscard]] auto eval(const Xs&... xs) {
    detail::job_list jobs;
    auto results = jobs.add_results(xs...);
    detail::evaluator<detail::tree_space<Xs...>>::into_fresh(std::span(jobs.roots), std::span(jobs.destinations));
    return results;
}

/// Updates several arrays or views at once, as in `assign(std::tie(a, b), b, a + b)`. Every expression reads the values
/// that the destinations had before the call.
///
/// An array takes the shape of its expression. For a view, the expression is broadcast to the view's shape. The
/// elements may widen, but narrowing them needs `cast<T>`.
/// @throws shape_error if an expression does not broadcast to its view, or a view repeats elements by a stride of 0.
template <class... Destinations, operand... Xs>
void assign(const std::tuple<Destinations...>& destinations, const Xs&... xs) {
    static_assert(sizeof...(Destinations) == sizeof...(Xs), "ream: assign needs one expression for each destination");
    [&]<std::size_t... I>(std::index_sequence<I...>) {
        const detail::value roots[] = {detail::root_for(std::get<I>(destinations), xs)...};
        std::tuple places{detail::destination_for("assign", std::get<I>(destinations), roots[I].shape())...};
        const detail::strided_layout layouts[] = {std::get<I>(places).layout()...};
        using space = detail::space_of<std::remove_cvref_t<Destinations>...>;
        detail::evaluator<space>::into_existing(roots, layouts);
        (std::get<I>(places).commit(), ...);
    }
    (std::index_sequence_for<Xs...>());
}

/// Updates several arrays or views at once from a tuple of expressions, such as a function returns.
template <class... Destinations, class... Xs>
void assign(const std::tuple<Destinations...>& destinations, const std::tuple<Xs...>& xs) {
    std::apply([&](const auto&... x) { ream::assign(destinations, x...); }, xs);
}

/// Writes an expression or a number to the memory of a view. x is broadcast to the view's shape. It is evaluated as if
/// it were finished before anything is written, so it may read the same memory.
/// @throws shape_error if x does not broadcast to the view's shape, or the view repeats elements by a stride of 0.
template <class T, std::int64_t R, std::int64_t C, class Space, operand X>
void assign(const view<T, R, C, Space>& destination, const X& x) {
    ream::assign(std::tie(destination), x);
}

}  // namespace REAM_TARGET

/// An evaluation that is scheduled once and can be run many times. Each run reads the input arrays and views again. A
/// plan may be used by only one thread at a time.
/// @tparam Results What `run()` returns: the type that `eval` gives for the same expressions. It is deduced in
/// `plan p(x, y)`. For a member of a class, spell it out, as in `plan<std::tuple<array<double>, array<double>>>`.
template <class Results, class Space = detail::tree_space<Results>>
class plan {
public:
    /// Schedules the expressions, which are given as for `eval`, and allocates their results. It does not run the plan.
    template <detail::expression_tree... Xs>
    requires(sizeof...(Xs) > 0) REAM_PER_TARGET explicit plan(const Xs&... xs)
        : plan(std::in_place, detail::job_list(), xs...) {}

    /// Takes over the schedule and the results of another plan, which must not be run afterwards. A plan cannot be
    /// copied.
    ///@{
    REAM_PER_TARGET plan(plan&&) noexcept = default;
    REAM_PER_TARGET plan& operator=(plan&& other) noexcept {
        if (this == &other) return *this;
        // Assigning the arrays would copy their elements, and the program writes to the other plan's storage.
        std::destroy_at(this);
        return *std::construct_at(this, std::move(other));
    }
    ///@}
    REAM_PER_TARGET ~plan() = default;

    /// Computes the results from the current values of the inputs. After the first run it allocates nothing.
    /// @return The plan's own arrays, which the next run overwrites.
    /// @throws error if an input array was swapped or moved from in a way that would make the plan read the wrong
    /// values. docs/evaluation.md says which moves are safe.
    REAM_PER_TARGET const Results& run() {
        inputs_.require_unswapped(this);
        program_->run();
        return results_;
    }

    /// The schedule as text: its stages, fused kernels, library calls and bytes of scratch memory.
    [[nodiscard]] REAM_PER_TARGET std::string explain() const { return program_->explain(); }

private:
    friend detail::plan_access;

    template <class... Xs>
    REAM_PER_TARGET plan(std::in_place_t /*tag*/, detail::job_list jobs, const Xs&... xs)
        : results_(detail::as_declared<Results>(jobs.add_results(xs...))),
          flow_(std::make_unique<detail::dataflow>(
              detail::prepare<Space>(std::span(jobs.roots), detail::runs::repeatedly))),
          program_(detail::backend<Space>::compile(*flow_, std::span(jobs.destinations))),
          inputs_(*flow_, this) {}

    Results results_;
    std::unique_ptr<detail::dataflow> flow_;
    std::unique_ptr<detail::program> program_;
    detail::input_watch inputs_;
};

/// Deduces the results of a plan from its expressions.
template <detail::expression_tree... Xs>
plan(const Xs&...) -> plan<detail::results_t<Xs...>, detail::tree_space<Xs...>>;

inline namespace REAM_TARGET {

/// The schedule that a plan of these expressions would have, as the text that `plan::explain` gives.
template <detail::expression_tree... Xs>
[[nodiscard]] std::string explain(const Xs&... xs) {
    return plan(xs...).explain();
}

}  // namespace REAM_TARGET
}  // namespace ream
