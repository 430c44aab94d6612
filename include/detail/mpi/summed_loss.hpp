// `mpi::sum_over_ranks`: a loss summed over the ranks, as one node that gives its value and its gradient.
// Everything that depends on a rank's own items is inside that node. So the graph around it is the same on every rank,
// and all ranks reach the node's one exchange together.
#pragma once

#include <cstring>
#include <memory>
#include <tuple>
#include <vector>

#include "../graph/subgraph.hpp"
#include "../host/loop.hpp"
#include "../solvers/fit.hpp"
#include "partial_sum.hpp"

namespace ream::inline REAM_TARGET::detail::mpi {

struct loss_state {
    /// In order: the parameters packed into one row, the loss, and the gradient if it is wanted.
    std::vector<value> arrays;
    std::unique_ptr<partial_sum> sum;
};

struct summed_loss_op {
    std::shared_ptr<loss_state> state;

    static void destroy(void* parameters) { static_cast<summed_loss_op*>(parameters)->~summed_loss_op(); }
    static void copy(void* to, const void* from) { new (to) summed_loss_op(*static_cast<const summed_loss_op*>(from)); }
};

class summed_loss_program final : public program {
public:
    summed_loss_program(const node& n, std::span<const strided_layout> operands)
        : state_(*n.parameters<summed_loss_op>().state), operands_(operands.begin(), operands.end()) {}

    void run() override {
        const strided_layout& given = operands_[0];
        const auto size = static_cast<std::size_t>(given.element_bytes);
        char* next = storage_of(state_.arrays[0]).layout.base;
        for (std::int64_t i = 0, count = given.size(); i < count; ++i, next += size) {
            std::memcpy(next, given.data() + i * given.stride[column_axis], size);
        }
        state_.sum->run();
        for (std::size_t j = 1; j < operands_.size(); ++j) {
            const storage& sum = storage_of(state_.arrays[j]);
            backend<host_space>::copy(operands_[j].data(), sum.layout.base, sum.owned_bytes);
        }
    }

    [[nodiscard]] std::string explain() const override { return state_.sum->explain(); }

private:
    loss_state& state_;
    std::vector<strided_layout> operands_;
};

inline void bind_summed_loss(void* binding) {
    auto& b = *static_cast<host::binding*>(binding);
    b.nested = std::make_unique<summed_loss_program>(b.n, b.operands);
    b.emit<host::loop_step>(*b.nested);
}

inline constexpr operation summed_loss_operation{.name = "sum_over_ranks",
                                                 .kind = node_kind::opaque,
                                                 .bind = bind_summed_loss,
                                                 .destroy = summed_loss_op::destroy,
                                                 .copy = summed_loss_op::copy};

template <class T, class Loss>
void summed_loss_rule(backward_step& step) {
    const backward<T, host_space> b(step);
    if (std::ssize(step.n.outputs()) < 2 || b.has_cotangent(1)) {
        fail<error>("mpi::sum_over_ranks", "the sum has only a first derivative; differentiate inside f");
    }
    b.add(0, scaled(lazy<T>(cast<T>(b.template cotangent<Loss>())), b.output(1)));
}

template <class Function, class... Ts>
class summed_loss {
public:
    explicit summed_loss(Function f, const ream::mpi::sharded<Ts>&... data) : f_(std::move(f)), data_(data...) {}

    template <expression_tree... Parameters>
    requires(sizeof...(Parameters) > 0) [[nodiscard]] auto operator()(const Parameters&... parameters) const {
        using T = typename element_in_tree<std::tuple<Parameters...>>::type;
        static_assert(is_inexact<T>, "ream: integers and masks have no gradient; use cast<double>(x), or capture x");
        static_assert(std::is_same_v<tree_space<Parameters...>, host_space>,
                      "ream::mpi: parameters must be in host memory; use to_host");
        const auto form = std::tie(parameters...);
        using Loss = typename decltype(local_loss(form, lazy<T>(), lazy<Ts>()...))::value_type;

        const auto state = std::make_shared<loss_state>();
        value packed;
        const auto build = [&](job_list& jobs, const lazy<Ts>&... items) {
            const bool is_own = !packed;
            if (is_own) packed = pack<T>(form);
            const array<T> point(packed.shape());
            const auto loss = [&](const lazy<T>& row) { return local_loss(form, row, items...); };
            const auto keep = [&](const auto& a) {
                if (is_own) state->arrays.push_back(to_value<host_space>(a.as_expression()));
            };
            keep(point);
            if (!depends_on_variable(packed)) {
                keep(jobs.add_results(loss(point)));
                return form_of("parameters", form);
            }
            const auto [total, gradient] = value_and_grad(loss, point);
            keep(jobs.add_results(total));
            keep(jobs.add_results(gradient));
            return form_of("parameters", form) + "a gradient\n";
        };
        state->sum =
            std::apply([&](const auto&... data) { return std::make_unique<partial_sum>(name, build, data...); }, data_);

        std::vector<result_type> outputs;
        for (std::size_t j = 1; j < state->arrays.size(); ++j) outputs.push_back(state->arrays[j].type());
        const summed_loss_op op{state};
        return lazy<Loss, 1, 1>(
            node::make(summed_loss_operation, &summed_loss_rule<T, Loss>, {&packed, 1}, outputs, &op, sizeof op));
    }

private:
    static constexpr const char* name = "mpi::sum_over_ranks";

    template <class T, class Tree>
    [[nodiscard]] static value pack(const Tree& form) {
        std::vector<lazy<T>> parts;
        for_each_in_tree(form, [&]<class X>(const X& x) {
            static_assert(std::is_same_v<typename X::value_type, T>,
                          "ream::mpi: the parameters share one element type; use cast<T>(x), or capture x");
            parts.emplace_back(reshape(lazy<T>(x), shape{1, x.shape().size()}));
        });
        if (parts.empty()) fail(name, "there are no parameters");
        return value_as<T, host_space>(concat(parts, 1));
    }

    template <class Tree, class T>
    [[nodiscard]] auto local_loss(const Tree& form, const lazy<T>& point, const lazy<Ts>&... items) const {
        const value variable = make_variable(value_as<T, host_space>(point), &identity_rule<T, host_space>::apply);
        state_of(variable).open = false;
        const stand_in_scope traced(variable, "the parameters of mpi::sum_over_ranks, which are traced without values");
        const lazy<T> row(variable);
        std::int64_t end = 0;
        auto parameters = map_tree(form, [&]<class X>(const X& like) {
            const std::int64_t begin = std::exchange(end, end + like.shape().size());
            return lazy_for<host_space, X>(reshape(slice(row, 1, begin, end), like.shape()));
        });
        const auto loss = std::apply([&](auto&... p) { return f_(p..., items...); }, parameters);
        using each = lazy_like<decltype(loss)>;
        static_assert(is_real<typename each::value_type>, "ream::mpi::sum_over_ranks: f must return float or double");
        if (rows(loss.shape()) != 1 || cols(loss.shape()) != 1) {
            fail(name, "f must return 1 x 1 matrices, but gave shape ", loss.shape(), "; reduce them with sum(x)");
        }
        return each(reshape(batch_sum(each(loss)), shape{1, 1}));
    }

    Function f_;
    std::tuple<ream::mpi::sharded<Ts>...> data_;
};

}  // namespace ream::inline REAM_TARGET::detail::mpi
