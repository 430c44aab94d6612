// ream's side of a row: views with run-time extents go in, and a plan's run is timed.
#pragma once

#include <cstddef>
#include <ream/ream.hpp>
#include <tuple>

#include "../harness.hpp"

namespace bench {

template <class T>
ream::view<const T> input(const job<T>& job, std::size_t i) {
    const matrices<T>& x = job.inputs.at(i);
    return ream::view<const T>(x.values.data(), ream::shape{x.count, x.rows, x.cols});
}

/// Measures one plan that computes all of `outputs`.
template <class T, class... Outputs>
void measure(const job<T>& job, const Outputs&... outputs) {
    ream::plan plan(outputs...);
    const auto copy = [](const auto&... x) {
        return results{matrices<double>{x.shape()[0], x.shape()[1], x.shape()[2], {x.data(), x.data() + x.size()}}...};
    };
    const auto collect = [&] {
        if constexpr (sizeof...(Outputs) == 1) {
            return copy(plan.run());
        } else {
            return std::apply(copy, plan.run());
        }
    };
    job.measure(
        "", [&] { static_cast<void>(plan.run()); }, collect);
}

}  // namespace bench
