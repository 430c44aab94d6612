// L-BFGS on one reused plan, for one problem or a batch of them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "../../ream/optimise/options.hpp"
#include "fit.hpp"
#include "lbfgs_search.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class Function, expression_tree Parameters>
[[nodiscard]] auto run_lbfgs(Function& f, const Parameters& start, const lbfgs_options& o) {
    using packed = packed_parameters<Parameters>;
    using R = real_t<typename packed::T>;
    using search_type = lbfgs_search<R>;
    using memory = backend<typename packed::space>;
    packed p("lbfgs", start, o.batch_axes);
    const auto [loss, slope] = p.loss_and_gradient(f);
    const masked_traps masked;
    plan evaluate(cast<double>(loss), slope);

    // A complex parameter is two real ones, and its gradient holds their derivatives.
    const std::int64_t problems = p.point.shape()[0], n = p.point.shape()[1] * (is_complex<typename packed::T> ? 2 : 1);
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
        if ((moved && !report_progress(o.progress, now)) || now.unfinished == 0) break;
        move_to(&search_type::trial);
    }
    move_to(&search_type::best);
    std::vector<fit_outcome> outcomes;
    outcomes.reserve(searches.size());
    for (const auto& search : searches) outcomes.push_back(search.outcome());
    return p.result(std::move(outcomes));
}

}  // namespace ream::inline REAM_TARGET::detail
