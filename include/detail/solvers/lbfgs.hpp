// L-BFGS on one reused plan, for one problem or a batch of them.
#pragma once

#include <optional>

#include "lbfgs_search.hpp"

namespace ream {

struct lbfgs_options {
    std::int64_t steps = 1000;
    /// If set, a problem has converged once no magnitude in its gradient is above this. The default test depends on no
    /// units: it compares the gradient with its own change when the parameters are nudged.
    std::optional<double> tolerance{};
    /// How many past steps shape the next.
    std::int64_t memory = 10;
    /// The first axes of every parameter count independent problems, and f returns a loss for each.
    int batch_axes = 0;
    fit_callback progress{};
};

inline namespace REAM_TARGET {

/// Minimises the sum of the 1 x 1 matrices that f returns. The parameters are an array, a map or a tuple.
/// A failed matrix at the start follows the caller's policy; at any later point the line search backs off.
template <class Function, detail::expression_tree Parameters>
[[nodiscard]] auto lbfgs(Function&& f, const Parameters& start, const lbfgs_options& o = {}) {
    using packed = detail::packed_parameters<Parameters>;
    using R = detail::real_t<typename packed::T>;
    using search_type = detail::lbfgs_search<R>;
    using memory = detail::backend<typename packed::space>;
    if (o.memory < 1 || o.steps < 0) detail::fail("lbfgs", "memory must be positive, and steps not negative");
    packed p("lbfgs", start, o.batch_axes);
    const auto [loss, slope] = p.loss_and_gradient(f);
    const detail::masked_traps masked;
    plan evaluate(cast<double>(loss), slope);

    // A complex parameter is two real ones, and its gradient holds their derivatives.
    const std::int64_t problems = p.point.shape()[0],
                       n = p.point.shape()[1] * (detail::is_complex<typename packed::T> ? 2 : 1);
    std::vector<R> flat(static_cast<std::size_t>(problems * n));
    std::vector<double> values(static_cast<std::size_t>(problems)), row;
    const std::size_t bytes = flat.size() * sizeof(R);
    memory::download(flat.data(), p.point.data(), bytes);
    const typename search_type::settings settings{o.steps, o.memory, o.tolerance};
    std::vector<search_type> searches;
    for (std::int64_t i = 0; i < problems; ++i)
        searches.emplace_back(settings, std::vector<double>(flat.data() + i * n, flat.data() + (i + 1) * n));
    const auto move_to = [&](auto point_of) {
        R* next = flat.data();
        for (const auto& search : searches) {
            for (const double x : (search.*point_of)()) *next++ = static_cast<R>(x);
        }
        memory::upload(p.point.data(), flat.data(), bytes);
    };

    for (on_failure policy = errstate::current();; policy = on_failure::nan) {
        {
            const errstate scope(policy);
            const auto& [value, gradient] = evaluate.run();
            memory::download(values.data(), value.data(), values.size() * sizeof(double));
            memory::download(flat.data(), gradient.data(), bytes);
        }
        fit_progress now{};
        bool moved = false;
        for (std::int64_t i = 0; i < problems; ++i) {
            search_type& search = searches.data()[i];
            row.assign(flat.data() + i * n, flat.data() + (i + 1) * n);
            if (!search.finished()) moved = search.tell(values.data()[i], row) || moved;
            const fit_outcome& own = search.outcome();
            now = {std::max(now.step, own.steps), now.value + own.value, std::max(now.gradient, own.gradient),
                   now.unfinished + (search.finished() ? 0 : 1)};
        }
        if ((moved && !detail::report_progress(o.progress, now)) || now.unfinished == 0) break;
        move_to(&search_type::trial);
    }
    move_to(&search_type::best);
    std::vector<fit_outcome> outcomes;
    outcomes.reserve(searches.size());
    for (const auto& search : searches) outcomes.push_back(search.outcome());
    return p.result(std::move(outcomes));
}

}  // namespace REAM_TARGET
}  // namespace ream
