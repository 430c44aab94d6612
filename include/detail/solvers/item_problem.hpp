// The function that is given to a lazy solver such as `find_root`. It is traced once, and reshaped so that it takes a
// column of unknowns to a column of results for each item of the batch.
#pragma once

#include <cstdint>
#include <memory>
#include <type_traits>

#include "../../ream/core/grad.hpp"
#include "../graph/subgraph.hpp"
#include "../ops/with_status/adjoint.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class R, class Space>
class item_problem {
public:
    using columns = lazy<R, dynamic, dynamic, Space>;

    /// If the result of f has a larger batch than the start, the start is broadcast to that batch and f is traced
    /// again.
    template <class Function, class Start>
    item_problem(const char* function, Function& f, const Start& start) : shape_(start.shape()) {
        static_assert(is_real<typename Start::value_type>, "ream: the start must be float or double");
        require_matrices(function, "the start", shape_);
        if (rows(shape_) * cols(shape_) == 0) fail(function, "a start of shape ", shape_, " has no unknowns");
        value y;
        for (shape traced; traced != shape_;) {
            traced = shape_;
            unknown_ = make_placeholder(result<R>(as_columns(shape_)),
                                        "the unknown of a solver, whose function is traced once for all steps");
            auto x = lazy_for<Space, Start>(reshape(columns(unknown_), shape_));
            const auto returned = f(x);
            using Y = std::remove_const_t<decltype(returned)>;
            static_assert(matrix_expression<Y>, "ream: the function must return one expression; concat joins several");
            static_assert(std::is_same_v<typename Y::value_type, R>, "ream: the function must keep the start's type");
            y = value_as<R, Space>(returned);
            shape_ = broadcast(function, shape_, with_matrix(y.shape(), 1, 1));
        }
        const columns whole = broadcast_to(columns(y), with_matrix(shape_, rows(y.shape()), cols(y.shape())));
        result_ = to_value<Space>(reshape(whole, as_columns(whole.shape())));
        graph_ =
            std::make_shared<const subgraph>(std::span<const value>{&unknown_, 1}, std::span<const value>{&result_, 1});
        start_ = column_of(function, "the start", start);
    }

    [[nodiscard]] const value& start() const noexcept { return start_; }
    [[nodiscard]] const value& unknown() const noexcept { return unknown_; }
    [[nodiscard]] std::int64_t result_count() const noexcept { return rows(result_.shape()); }
    [[nodiscard]] const std::shared_ptr<const subgraph>& graph() const noexcept { return graph_; }

    [[nodiscard]] columns operator()(const columns& x) const {
        return columns(graph_->call({value_as<R, Space>(x)})[0]);
    }

    /// The function for trial points: a matrix that fails in it turns NaN and raises no error, so the search backs off.
    [[nodiscard]] columns silently(const columns& x) const {
        pooled_vector<value> arguments{value_as<R, Space>(x)};
        arguments.insert(arguments.end(), graph_->captures().begin(), graph_->captures().end());
        const auto build = [](const node& n, std::span<const value> inputs, pooled_vector<value>& slots) {
            const value made = n.with_inputs(inputs);
            if (n.kind() == node_kind::matrix) made.producer().template parameters<failure_label>().silent = true;
            for (int j = 0; j < std::ssize(n.outputs()); ++j) slots.push_back(made.sibling(j));
        };
        return columns(graph_->template replay<value>(arguments, build)[0]);
    }

    /// Broadcasts x to the shape of the unknowns, and reshapes it to columns. `name` is for the error message.
    template <class X>
    [[nodiscard]] value column_of(const char* function, const char* name, const X& x) const {
        const value given = value_as<R, Space>(x);
        if (!broadcasts_to(given.shape(), shape_))
            fail(function, name, " of shape ", given.shape(), " does not fit unknowns of shape ", shape_);
        return to_value<Space>(reshape(broadcast_to(columns(given), shape_), as_columns(shape_)));
    }

    /// Reshapes the columns x to matrices like the start, and gives them the status of `checked`.
    [[nodiscard]] value as_matrices(const value& x, const value& checked) const {
        return with_status(reshape(columns(x), shape_), status_value(checked));
    }

private:
    [[nodiscard]] static shape as_columns(const shape& s) { return with_matrix(s, rows(s) * cols(s), 1); }

    shape shape_;
    value unknown_, result_, start_;
    std::shared_ptr<const subgraph> graph_;
};

}  // namespace ream::inline REAM_TARGET::detail
