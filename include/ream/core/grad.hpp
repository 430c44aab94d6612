// Reverse-mode differentiation. Each function here calls `f` once, with a `lazy` for each argument, and returns
// expressions, so derivatives can be nested and planned. An argument is an expression of a floating or complex type, or
// a tuple, a result struct or a `tensor_map` of them. The conventions, and where derivatives exist, are in
// docs/gradients.md.
#pragma once

#include <algorithm>
#include <tuple>
#include <utility>

#include "../../detail/autodiff/hidden_failure.hpp"
#include "../../detail/autodiff/kinks.hpp"
#include "../../detail/expr/tree.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

/// The variables of one differentiation, which stay open while it lives.
class variable_scope {
public:
    variable_scope() = default;
    variable_scope(const variable_scope&) = delete;
    variable_scope& operator=(const variable_scope&) = delete;
    ~variable_scope() {
        for (const value& v : variables_) state_of(v).open = false;
    }

    template <class Space, class X>
    [[nodiscard]] auto open(const X& x) {
        using T = typename X::value_type;
        static_assert(is_inexact<T>, "ream: integers and masks have no gradient; use cast<double>(x), or capture x");
        variables_.push_back(make_variable(value_as<T, Space>(x), &identity_rule<T, Space>::apply));
        return lazy<T, X::static_rows, X::static_cols, working_space<Space, typename X::space_type>>(variables_.back());
    }

private:
    pooled_vector<value> variables_;
};

/// The lazy with the element type and static extents of X.
template <class Space, class X>
using lazy_for = lazy<typename X::value_type, X::static_rows, X::static_cols, Space>;

/// References to the expressions and maps inside nested tuples and result structs, in order. No array is copied, so
/// evaluation reads the user's own.
template <class X>
[[nodiscard]] auto flatten(const X& x) {
    if constexpr (operand<X> || requires { typename X::mapped_type; }) {
        return std::tuple<const X&>(x);
    } else if constexpr (requires { x.members(); }) {
        return flatten(x.members());
    } else {
        return std::apply([](const auto&... member) { return std::tuple_cat(flatten(member)...); }, x);
    }
}

/// Calls f on each expression of `form` with its counterpart in `given`. A key that a given map lacks is passed over.
template <class Form, class Given, class Function>
void for_each_pair(const Form& form, const Given& given, const Function& f) {
    const auto xs = flatten(form);
    const auto ys = flatten(given);
    constexpr auto count = std::tuple_size_v<decltype(xs)>;
    static_assert(count == std::tuple_size_v<decltype(ys)>,
                  "ream: give one cotangent per output, and one tangent or gradient per argument");
    const auto visit = [&]<class X>(const X& x, const auto& y) {
        if constexpr (matrix_expression<X>) {
            f(x, y);
        } else {
            y.for_each([&](const auto& key, const auto& entry) { f(x.lookup(key), entry); });
        }
    };
    [&]<std::size_t... I>(std::index_sequence<I...>) { (visit(std::get<I>(xs), std::get<I>(ys)), ...); }
    (std::make_index_sequence<count>{});
}

template <class Space, class Form>
[[nodiscard]] pooled_vector<value> values_in(const Form& form) {
    pooled_vector<value> values;
    for_each_in_tree(form, [&]<class X>(const X& x) { values.push_back(value_as<typename X::value_type, Space>(x)); });
    return values;
}

/// The words that an error message uses for the function, for the cotangent or tangent, and for what it belongs to.
struct seed_names {
    const char *function, *given, *target;
};

/// Seeds each expression of `form` with its counterpart in `given`, broadcast to its shape.
template <class Space, class Form, class Given>
[[nodiscard]] pooled_vector<seed> seeds_for(const seed_names& names, const Form& form, const Given& given) {
    pooled_vector<seed> seeds;
    for_each_pair(form, given, [&]<class X, class G>(const X& x, const G& cotangent) {
        using T = typename X::value_type;
        if constexpr (is_inexact<T>) {
            static_assert(is_complex<T> || !is_complex<typename operand_traits<G>::value_type>,
                          "ream: a real value takes a real cotangent or tangent");
            value g = value_as<T, Space>(cotangent);
            const shape s = x.shape();
            if (broadcast_operands(names.function, s, g.shape()) != s) {
                fail(names.function, "a ", names.given, " of shape ", g.shape(), " does not fit an ", names.target,
                     " of shape ", s);
            }
            if (g.shape() != s) g = view_value<T, Space, true>(g, {{}, s});
            seeds.push_back({value_as<T, Space>(x), g, &cotangents_of<T, Space>::algebra});
        }
    });
    return seeds;
}

/// The gradient that a sweep found for the lazy x, or zeros if it found none.
template <class X>
[[nodiscard]] X or_zeros(const value& found, const X& x) {
    return found ? X(found) : X(zeros<typename X::value_type>(x.shape()));
}

/// Maps the cotangents of a function's outputs to those of its arguments.
template <class Space, class Outputs, class... Variables>
class pullback {
public:
    pullback(Outputs outputs, std::tuple<Variables...> variables)
        : outputs_(std::move(outputs)), variables_(std::move(variables)) {}

    /// Takes a cotangent per output, in order. Each broadcasts to its output's shape.
    template <expression_tree... Cotangents>
    [[nodiscard]] auto operator()(const Cotangents&... cotangents) const {
        static_assert(std::is_same_v<working_space<Space, typename tree<Cotangents>::space...>, Space>);
        return pull(seeds_for<Space>({"pullback", "cotangent", "output"}, outputs_, std::tie(cotangents...)));
    }

    [[nodiscard]] auto pull(const pooled_vector<seed>& seeds) const {
        return in_form_of_arguments(sweep(seeds).joined());
    }

    [[nodiscard]] sided_derivatives sweep(const pooled_vector<seed>& seeds) const {
        const pooled_vector<value> all = variables();
        const bool has_next_order = std::any_of(
            seeds.begin(), seeds.end(), [](const seed& s) { return s.output.producer().follows_open_variable(); });
        return sided_derivatives::of(seeds, all, has_next_order);
    }

    [[nodiscard]] auto in_form_of_arguments(const pooled_vector<value>& gradients) const {
        const value* next = gradients.data();
        const auto gradient_of = [&](const auto& x) { return or_zeros(*next++, x); };
        return std::apply([&](const auto&... x) { return map_tree(bundle(x...), gradient_of); }, variables_);
    }

    /// Wraps the derivative of the output `given[0]`. If that output is itself a derivative, a matrix fails where the
    /// result holds NaN that did not come from the `given` values.
    template <class X>
    [[nodiscard]] X reporting_hidden_failure(const char* function, const X& derivative,
                                             const pooled_vector<value>& given) const {
        using T = typename X::value_type;
        if constexpr (is_inexact<T>) {
            const pooled_vector<value> all = variables();
            if (!all.empty() && has_rule_with_poles(given[0], first_birth(all)))
                return X(reporting_nan<T, Space>(function, value_as<T, Space>(derivative), given));
        }
        return derivative;
    }

private:
    [[nodiscard]] pooled_vector<value> variables() const { return values_in<Space>(variables_); }

    Outputs outputs_;
    std::tuple<Variables...> variables_;
};

}  // namespace detail

/// The outputs of f, and a function that gives vector–Jacobian products: `auto [outputs, pullback] = vjp(f, x, y)`.
///
/// `pullback` takes a cotangent for each output, in order, and returns the gradients of the arguments in the form that
/// `grad` does. It may be called many times. Each cotangent broadcasts to the shape of its output, and a key that a
/// `tensor_map` of cotangents lacks counts as zero.
/// @param f Returns an expression, or a tuple, a result struct or a `tensor_map` of expressions.
/// @return A `std::pair` of what f returned, with each expression as a `lazy`, and the pullback.
template <class Function, detail::expression_tree... Arguments>
requires(sizeof...(Arguments) > 0) [[nodiscard]] auto vjp(Function&& f, const Arguments&... arguments) {
    using space = detail::tree_space<Arguments...>;
    detail::variable_scope scope;
    const auto variables =
        detail::map_tree(std::tie(arguments...), [&](const auto& x) { return scope.open<space>(x); });
    // f gets copies, so it may take references and even assign to them.
    auto handed = variables;
    const auto outputs =
        detail::map_tree(std::apply(f, handed), []<class X>(const X& x) { return detail::lazy_for<space, X>(x); });
    return std::apply(
        [&]<class... Variables>(const Variables&... /*variable*/) {
            using outputs_type = std::remove_const_t<decltype(outputs)>;
            return std::pair{outputs, detail::pullback<space, outputs_type, Variables...>(outputs, variables)};
        },
        variables);
}

/// The value of f together with its gradients, which share their work if they are evaluated together. f and the
/// gradients are as for `grad`.
/// @return The tuple (value, gradients…) of lazies, with one gradient for each argument.
template <class Function, detail::expression_tree... Arguments>
requires(sizeof...(Arguments) > 0) [[nodiscard]] auto value_and_grad(Function&& f, const Arguments&... arguments) {
    const auto [loss, pull] = vjp(std::forward<Function>(f), arguments...);
    using loss_type = std::remove_const_t<decltype(loss)>;
    static_assert(matrix_expression<loss_type>, "ream::grad: f must return one expression; vjp takes several");
    static_assert(detail::is_real<typename loss_type::value_type>, "ream::grad: f must return float or double");
    static_assert(detail::may_equal(loss_type::static_rows, 1) && detail::may_equal(loss_type::static_cols, 1),
                  "ream::grad: f must return 1 x 1 matrices; reduce them with sum(x)");
    if (detail::rows(loss.shape()) != 1 || detail::cols(loss.shape()) != 1) {
        detail::fail("grad", "f must return 1 x 1 matrices, but gave shape ", loss.shape(),
                     "; for grad and hessian, reduce them with sum(x)");
    }
    const auto gradients = pull(full<typename loss_type::value_type>(loss.shape(), 1));
    if constexpr (sizeof...(Arguments) == 1) {
        return std::tuple{loss, gradients};
    } else {
        return std::tuple_cat(std::tuple{loss}, gradients);
    }
}

/// The gradient of f with respect to each of its arguments.
///
/// If f returns a batch of values, this is the gradient of their sum. So an argument that has the batch gets a gradient
/// for each item, and an argument that the batch shares gets the total. An argument that f does not use gets zeros.
/// @param f Returns one expression of `float` or `double`, of shape (…, 1, 1).
/// @return For one argument, a `lazy` with its shape and element type, or the same kind of tuple, struct or map of
/// lazies. For several arguments, a tuple of those.
/// @throws shape_error if the matrices that f returns are not 1 × 1.
template <class Function, detail::expression_tree... Arguments>
requires(sizeof...(Arguments) > 0) [[nodiscard]] auto grad(Function&& f, const Arguments&... arguments) {
    return std::apply(
        [](const auto& /*loss*/, const auto&... gradients) {
            return detail::map_tree(detail::bundle(gradients...), [](const auto& gradient) { return gradient; });
        },
        value_and_grad(std::forward<Function>(f), arguments...));
}

}  // namespace ream::inline REAM_TARGET
