// What the optimisers share: calling the progress callback, and packing a tree of parameters into one array.
#pragma once

#include <cstdint>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "../../ream/core/eval.hpp"
#include "../../ream/core/grad.hpp"
#include "../../ream/optimise/reports.hpp"
#include "../base/traps.hpp"
#include "../ops/scatter/op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Calls the callback, and returns whether the fit may go on. It runs with the user's own floating-point traps.
[[nodiscard]] inline bool report_progress(const fit_callback& callback, const fit_progress& now) {
    const callers_traps restored;
    return !callback || callback(now);
}

template <class Parameters>
struct element_in_tree {
    using type = typename Parameters::value_type;
};
template <class Parameters>
requires requires { typename Parameters::mapped_type; }
struct element_in_tree<Parameters> : element_in_tree<typename Parameters::mapped_type> {};
template <class First, class... Rest>
struct element_in_tree<std::tuple<First, Rest...>> : element_in_tree<First> {};

/// The shape of the batch of problems: the first `batch_axes` extents, which every parameter must share.
template <class Parameters>
[[nodiscard]] shape batch_of_problems(const char* function, const Parameters& start, int batch_axes) {
    using T = typename element_in_tree<Parameters>::type;
    static_assert(is_inexact<T>, "ream: the parameters of a fit must be float, double or complex");
    shape batch;
    bool is_first = true;
    for_each_in_tree(start, [&]<class X>(const X& x) {
        static_assert(std::is_same_v<typename X::value_type, T>,
                      "ream: the parameters of a fit share one element type");
        const shape s = x.shape();
        if (batch_axes < 0 || batch_axes > s.rank())
            fail(function, "a parameter of shape ", s, " has no ", batch_axes, " batch axes");
        const shape own(std::span(s.begin(), s.begin() + batch_axes));
        if (!std::exchange(is_first, false) && own != batch)
            fail(function, "the parameters' batches ", batch, " and ", own, " differ");
        batch = own;
    });
    if (is_first) fail(function, "there are no parameters");
    return batch;
}

/// All parameters side by side in one array, with a row for each problem.
template <class Parameters>
class packed_parameters {
public:
    using T = typename element_in_tree<Parameters>::type;
    using space = tree_space<Parameters>;
    using flat = lazy<T, dynamic, dynamic, space>;

    /// The first `batch_axes` axes of every parameter count the problems.
    packed_parameters(const char* function, const Parameters& start, int batch_axes)
        : function_(function), form_(start) {
        std::vector<flat> rows;
        const std::int64_t problems = batch_of_problems(function, start, batch_axes).size();
        for_each_in_tree(start, [&](const auto& x) {
            widths_.push_back(size_along(x.shape(), only(x.shape().rank() - batch_axes) - 1));
            rows.emplace_back(reshape(x, shape{problems, widths_.back()}));
        });
        point = concat(rows, 1);
    }

    /// Of shape (problems, parameters of one problem).
    array<T, dynamic, dynamic, space> point;

    /// A tree like the start, whose members are slices of `packed`.
    [[nodiscard]] auto unpack(const flat& packed) const {
        const std::int64_t* width = widths_.data();
        std::int64_t end = 0;
        return map_tree(form_, [&]<class X>(const X& like) {
            const std::int64_t begin = std::exchange(end, end + *width++);
            return lazy_for<space, X>(reshape(slice(packed, 1, begin, end), like.shape()));
        });
    }

    /// The loss of each problem, and the gradient, both at `point`.
    template <class Function>
    [[nodiscard]] auto loss_and_gradient(Function& f) const {
        const std::int64_t problems = point.shape()[0];
        return value_and_grad(
            [&](const flat& packed) {
                const stand_in_scope traced(value_as<T, space>(packed),
                                            "the parameters of a fit, whose loss is traced once for all steps; the "
                                            "callback and the result have their values");
                auto parameters = unpack(packed);
                const auto loss = f(parameters);
                const shape s = loss.shape();
                if (rows(s) != 1 || cols(s) != 1 || (problems != 1 && s.size() != problems)) {
                    fail(function_, "f must return 1 x 1 matrices, one for each of ", problems,
                         " problems, but gave shape ", s);
                }
                const lazy_like<decltype(loss)> each = loss;
                return reshape(problems == 1 ? lazy_like<decltype(loss)>(batch_sum(each)) : each,
                               shape{problems, 1, 1});
            },
            point);
    }

    [[nodiscard]] auto result(std::vector<fit_outcome> outcomes) const {
        auto parameters = eval(unpack(point));
        return fit_result<decltype(parameters)>{std::move(parameters), std::move(outcomes)};
    }

private:
    const char* function_;
    const Parameters& form_;
    std::vector<std::int64_t> widths_;
};

}  // namespace ream::inline REAM_TARGET::detail
