// ream's side of a row: views with run-time extents go in, and a plan's run is timed.
#pragma once

#include <cstddef>
#include <memory>
#include <ream/ream.hpp>
#include <string>
#include <tuple>
#include <vector>

#include "../harness.hpp"

namespace bench {

using lazy = ream::lazy<real>;
using lazies = std::vector<lazy>;
using input_view = ream::view<const real>;

inline input_view input(const job& asked, std::size_t i) {
    const matrices& x = asked.inputs.at(i);
    return {x.data, ream::shape{x.count, x.rows, x.cols}};
}

/// Offers one plan that computes all of `outputs`, each of three axes.
template <class... Outputs>
void offer_plan(job& asked, const Outputs&... outputs) {
    const auto plan =
        std::make_shared<decltype(ream::plan(std::tuple{lazy(outputs)...}))>(std::tuple{lazy(outputs)...});
    const auto describe = [](const auto&... x) {
        return batches{{x.shape()[0], x.shape()[1], x.shape()[2], const_cast<real*>(x.data())}...};
    };
    asked.forms.push_back({"", [plan] { static_cast<void>(plan->run()); }, std::apply(describe, plan->run())});
}

/// Offers the value and gradients of `loss` at `arguments`.
template <class Loss, class... Arguments>
void offer_gradients(job& asked, const Loss& loss, const Arguments&... arguments) {
    const auto offer = [&](const lazy& value, const auto&... gradients) {
        offer_plan(asked, reshape(value, ream::shape{value.shape().size(), 1, 1}), gradients...);
    };
    std::apply(offer, ream::value_and_grad(loss, lazy(arguments)...));
}

/// A function of up to three operands, with up to three results.
using operation = lazies (*)(const lazies&);

/// Offers f for the row `name`. For `name_grad` the inputs after the operands weigh the results of `differentiated`,
/// which is f unless that has free signs.
inline void offer(job& asked, const std::string& name, std::size_t operands, operation f,
                  operation differentiated = nullptr) {
    if (asked.row != name && asked.row != name + "_grad") return;
    lazies x;
    for (std::size_t i = 0; i < operands; ++i) x.emplace_back(input(asked, i));
    if (asked.row == name) {
        const lazies y = f(x);
        if (y.size() == 1) offer_plan(asked, y[0]);
        if (y.size() == 2) offer_plan(asked, y[0], y[1]);
        if (y.size() == 3) offer_plan(asked, y[0], y[1], y[2]);
        return;
    }
    const auto loss = [&](const auto&... arguments) {
        const lazies y = (differentiated != nullptr ? differentiated : f)({arguments...});
        lazy total = sum(input(asked, operands) * y[0]);
        for (std::size_t i = 1; i < y.size(); ++i) total = total + sum(input(asked, operands + i) * y[i]);
        return total;
    };
    if (operands == 1) offer_gradients(asked, loss, x[0]);
    if (operands == 2) offer_gradients(asked, loss, x[0], x[1]);
    if (operands == 3) offer_gradients(asked, loss, x[0], x[1], x[2]);
}

}  // namespace bench
