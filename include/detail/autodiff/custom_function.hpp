// The implementation of `custom_vjp`. The user's backward function is traced as soon as the forward one is called, so
// it may capture local variables.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include "../../ream/core/grad.hpp"
#include "../graph/subgraph.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The user's backward function as a graph. It maps the cotangents, the outputs and the arguments to the gradients of
/// some of the arguments.
struct traced_rule {
    subgraph graph;
    /// For each result of the graph, the position of the argument whose gradient it is, and that argument's algebra.
    pooled_vector<std::pair<int, const cotangent_algebra*>> receivers;
};

/// An alias of the forward function's outputs. Its further inputs are the arguments, then the backward function's
/// captures.
struct custom_op {
    std::shared_ptr<const traced_rule> traced;

    static void destroy(void* parameters) { static_cast<custom_op*>(parameters)->~custom_op(); }
    static void copy(void* to, const void* from) { new (to) custom_op(*static_cast<const custom_op*>(from)); }

    [[gnu::noinline]] static void apply(backward_step& step) {
        const traced_rule& rule = *step.n.parameters<custom_op>().traced;
        pooled_vector<value> given;
        for (int j = 0; j < std::ssize(step.cotangents); ++j) {
            given.push_back(step.cotangents[j] ? step.cotangents[j] : make_zeros(step.n.outputs()[j]));
        }
        for (int j = 0; j < std::ssize(step.cotangents); ++j) given.emplace_back(step.n, j);
        for (std::int64_t i = 0; i < std::ssize(step.sums); ++i) given.push_back(step.input(i));
        const auto gradients = rule.graph(given);
        for (std::size_t k = 0; k < gradients.size(); ++k) {
            const auto [argument, algebra] = rule.receivers[k];
            if (step.wants(argument)) step.sums[argument]->add(*algebra, gradients[k]);
        }
    }
};

inline constexpr operation custom_operation{
    .name = "custom_vjp", .kind = node_kind::alias, .destroy = &custom_op::destroy, .copy = &custom_op::copy};

inline void require_no_open_variable(const char* which, std::span<const value> roots) {
    for (const value& root : roots) {
        if (!root.producer().follows_open_variable()) continue;
        fail<error>("custom_vjp", "the ", which,
                    " function captures an argument of grad or scan, whose gradient would be cut; pass it as an "
                    "argument, or capture stop_gradient(x)");
    }
}

template <class Forward, class Backward>
class custom_function {
public:
    custom_function(Forward forward, Backward backward)
        : forward_(std::move(forward)), backward_(std::move(backward)) {}

    template <expression_tree... Arguments>
    requires(sizeof...(Arguments) > 0) [[nodiscard]] auto operator()(const Arguments&... arguments) const {
        using space = tree_space<Arguments...>;
        const value* next = nullptr;
        const auto take_next = [&]<class X>(const X& /*like*/) { return lazy_for<space, X>(*next++); };
        const pooled_vector<value> given = values_in<space>(std::tie(arguments...));
        pooled_vector<value> constants;
        for (const value& v : given) constants.push_back(make_constant(v, hidden_argument_operation));
        next = constants.data();
        auto handed = map_tree(std::tie(arguments...), take_next);
        auto outputs =
            map_tree(std::apply(forward_, handed), []<class X>(const X& x) { return lazy_for<space, X>(x); });

        pooled_vector<value> inputs = values_in<space>(outputs);
        if (inputs.empty()) return outputs;
        require_no_open_variable("forward", inputs);
        pooled_vector<result_type> types;
        for (const value& v : inputs) types.push_back(v.type());
        inputs.insert(inputs.end(), given.begin(), given.end());

        custom_op op;
        if (const nesting level; level.depth <= deepest_nesting) {
            pooled_vector<value> placeholders;
            const char* role = "an argument of a custom_vjp's backward, which is traced before any has a value";
            for (const result_type& type : types) placeholders.push_back(make_placeholder(type, role));
            for (const value& v : inputs) placeholders.push_back(make_placeholder(v.type(), role));
            next = placeholders.data();
            const auto cotangents = map_tree(outputs, take_next);
            const auto results = map_tree(outputs, take_next);
            op.traced = trace<space>(placeholders, cotangents, results, map_tree(std::tie(arguments...), take_next));
            inputs.insert(inputs.end(), op.traced->graph.captures().begin(), op.traced->graph.captures().end());
        }
        const value made =
            node::make(custom_operation, op.traced ? &custom_op::apply : nullptr, inputs, types, &op, sizeof op);
        int output = 0;
        return map_tree(outputs, [&]<class Y>(const Y& /*like*/) { return Y(made.sibling(output++)); });
    }

private:
    /// A backward function may call its own custom function, as that of a linear solver does. Tracing would then never
    /// end, so it stops at this depth. Each level gives one more order of derivative.
    static constexpr int deepest_nesting = 4;

    struct nesting {
        static int& open() noexcept {
            thread_local int count = 0;
            return count;
        }
        int depth = ++open();
        nesting() = default;
        nesting(const nesting&) = delete;
        nesting& operator=(const nesting&) = delete;
        ~nesting() { --open(); }
    };

    template <class Space, class Outputs, class Arguments>
    [[nodiscard]] std::shared_ptr<const traced_rule> trace(const pooled_vector<value>& placeholders, Outputs cotangents,
                                                           Outputs outputs, const Arguments& arguments) const {
        auto handed = arguments;
        const auto returned = std::apply([&](auto&... x) { return backward_(cotangents, outputs, x...); }, handed);
        static_assert(
            std::is_same_v<working_space<Space, typename tree<std::decay_t<decltype(returned)>>::space>, Space>);
        const pooled_vector<value> own = values_in<Space>(arguments);
        pooled_vector<value> gradients;
        pooled_vector<std::pair<int, const cotangent_algebra*>> receivers;
        for_each_pair(arguments, returned, [&]<class X, class G>(const X& x, const G& gradient) {
            using T = typename X::value_type;
            if constexpr (is_inexact<T>) {
                static_assert(is_complex<T> || !is_complex<typename operand_traits<G>::value_type>,
                              "ream::custom_vjp: a real argument has a real gradient; use real(x)");
                value g = value_as<T, Space>(gradient);
                if (g.shape().rank() == 0) g = view_value<T, Space, true>(g, {{}, x.shape()});
                if (broadcast_operands("custom_vjp", x.shape(), g.shape()) != g.shape()) {
                    fail("custom_vjp", "a gradient of shape ", g.shape(), " does not fit an argument of shape ",
                         x.shape());
                }
                const auto position = std::find(own.begin(), own.end(), value_as<T, Space>(x)) - own.begin();
                gradients.push_back(g);
                receivers.emplace_back(static_cast<int>(position), &cotangents_of<T, Space>::algebra);
            }
        });
        auto traced = std::make_shared<const traced_rule>(traced_rule{{placeholders, gradients}, receivers});
        require_no_open_variable("backward", traced->graph.captures());
        return traced;
    }

    Forward forward_;
    Backward backward_;
};

}  // namespace ream::inline REAM_TARGET::detail
