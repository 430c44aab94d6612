// Evaluation: once, into existing memory, or repeatedly through a plan.
#pragma once

#include <memory>
#include <string>
#include <tuple>

#include "../../detail/engine/input_watch.hpp"
#include "../../detail/expr/tree.hpp"
#include "array.hpp"

namespace ream {
inline namespace REAM_TARGET {
namespace detail {

/// Values to compute, and where each goes.
struct job_list {
    pooled_vector<value> roots;
    pooled_vector<tensor> destinations;

    [[gnu::noinline]] void add(value root, const tensor& destination) {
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

struct plan_access;

template <class... Xs>
using results_t = decltype(std::declval<job_list&>().add_results(std::declval<const Xs&>()...));

}  // namespace detail

/// Computes expressions, tuples or result structs in one pass, and gives arrays in the same form.
template <detail::expression_tree... Xs>
requires(sizeof...(Xs) > 0) [[nodiscard]] auto eval(const Xs&... xs) {
    detail::job_list jobs;
    auto results = jobs.add_results(xs...);
    detail::evaluator<detail::tree_space<Xs...>>::into_fresh(list_of(jobs.roots), list_of(jobs.destinations));
    return results;
}

/// Writes x, broadcast to the view's shape, as if x were finished first.
template <class T, std::int64_t R, std::int64_t C, class Space, operand X>
void assign(const view<T, R, C, Space>& destination, const X& x) {
    using element = std::remove_const_t<T>;
    static_assert(!std::is_const_v<T>, "ream: a view of const elements cannot be written; make it view<T>");
    static_assert(detail::fits<X, element>, "ream: the destination's element type is too narrow; use cast<T>(x)");
    const shape extents = destination.shape();
    detail::value root = detail::value_as<element, detail::space_of<view<T, R, C, Space>, X>>(x);
    if (detail::broadcast_operands("assign", extents, root.shape()) != extents) {
        detail::fail("assign", "shape ", root.shape(), " does not fit a destination of shape ", extents);
    }
    const detail::tensor& layout = destination.layout();
    for (int axis = 0; axis < extents.rank() && extents.size() > 0; ++axis) {
        if (layout.extent[axis] > 1 && layout.stride[axis] == 0) {
            detail::fail("assign", "the destination of shape ", extents, " has a stride of 0, so it repeats elements");
        }
    }
    if (root.shape() != extents) root = detail::make_view(root, {}, extents, nullptr);
    detail::evaluator<Space>::into_existing({&root, 1}, {&layout, 1});
}

/// Updates several arrays from their old values: `assign(std::tie(a, b), b, a + b)`.
template <class... Arrays, matrix_expression... Xs>
void assign(const std::tuple<Arrays&...>& destinations, const Xs&... xs) {
    static_assert(sizeof...(Arrays) == sizeof...(Xs), "ream: assign needs one expression for each array");
    std::apply(
        [&](Arrays&... arrays) {
            if (((arrays.size() > 0 && arrays.shape() == xs.shape()) && ...)) {
                detail::job_list jobs;
                (jobs.add(detail::array_access::root_for<Arrays>(xs), detail::array_access::layout(arrays)), ...);
                detail::evaluator<detail::space_of<Arrays...>>::into_existing(list_of(jobs.roots),
                                                                              list_of(jobs.destinations));
                (detail::array_access::note_assigned(arrays), ...);
            } else {
                auto results = eval(std::make_tuple(
                    detail::term<typename Arrays::value_type, typename Arrays::space_type, false, Arrays::static_rows,
                                 Arrays::static_cols>(detail::array_access::root_for<Arrays>(xs))...));
                std::apply([&](auto&... result) { ((arrays = std::move(result)), ...); }, results);
            }
        },
        destinations);
}

}  // namespace REAM_TARGET

/// A schedule made once. Each `run()` rereads the inputs and allocates nothing. It serves one thread at a time.
template <class Results, class Space>
class plan {
public:
    template <detail::expression_tree... Xs>
    requires(sizeof...(Xs) > 0) REAM_PER_TARGET explicit plan(const Xs&... xs)
        : plan(std::in_place, detail::job_list(), xs...) {}

    REAM_PER_TARGET plan(plan&&) noexcept = default;
    REAM_PER_TARGET plan& operator=(plan&& other) noexcept {
        if (this == &other) return *this;
        // Assigning the arrays would copy their elements, and the program writes to the other plan's storage.
        std::destroy_at(this);
        return *std::construct_at(this, std::move(other));
    }
    REAM_PER_TARGET ~plan() = default;

    /// The results stay the plan's own, and the next run overwrites them.
    REAM_PER_TARGET const Results& run() {
        inputs_.require_unswapped(this);
        program_->run();
        return results_;
    }

    [[nodiscard]] REAM_PER_TARGET std::string explain() const { return program_->explain(); }

private:
    friend detail::plan_access;

    template <class... Xs>
    REAM_PER_TARGET plan(std::in_place_t /*tag*/, detail::job_list jobs, const Xs&... xs)
        : results_(jobs.add_results(xs...)),
          flow_(std::make_unique<detail::dataflow>(
              detail::prepare<Space>(list_of(jobs.roots), detail::runs::repeatedly))),
          program_(detail::backend<Space>::compile(*flow_, list_of(jobs.destinations))),
          inputs_(*flow_, this) {}

    Results results_;
    std::unique_ptr<detail::dataflow> flow_;
    std::unique_ptr<detail::program> program_;
    detail::input_watch inputs_;
};

template <detail::expression_tree... Xs>
plan(const Xs&...) -> plan<detail::results_t<Xs...>, detail::tree_space<Xs...>>;

inline namespace REAM_TARGET {

/// The schedule as text: stages, fused kernels, library calls and scratch bytes.
template <detail::expression_tree... Xs>
[[nodiscard]] std::string explain(const Xs&... xs) {
    return plan(xs...).explain();
}

}  // namespace REAM_TARGET
}  // namespace ream
