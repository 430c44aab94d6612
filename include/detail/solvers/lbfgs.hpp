// The loop behind `lbfgs`, for one problem or a batch. One plan evaluates the loss and gradient of all problems, and an
// `lbfgs_batch` chooses their next points.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "../../ream/optimise/options.hpp"
#include "fit.hpp"
#include "lbfgs_batch.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class Function, expression_tree Parameters>
[[nodiscard]] auto run_lbfgs(Function& f, const Parameters& start, const lbfgs_options& o) {
    using packed = packed_parameters<Parameters>;
    using R = real_t<typename packed::T>;
    packed p("lbfgs", start, o.batch_axes);
    const auto [loss, slope] = p.loss_and_gradient(f);
    const masked_traps masked;
    plan evaluate(cast<double>(loss), slope);

    // A complex parameter counts as two real ones. The parts of its gradient are the derivatives by those two.
    const std::int64_t n = p.point.shape()[1] * (is_complex<typename packed::T> ? 2 : 1);
    const lbfgs_settings settings{o.steps, o.memory, o.tolerance.has_value(), o.tolerance.value_or(0)};
    auto searches = make_lbfgs_batch<typename packed::space, R>(
        {settings, p.point.shape()[0], n, reinterpret_cast<R*>(p.point.data())});
    // A failure at the start follows the caller's policy. At a trial point it gives NaN, and the search backs off.
    for (on_failure policy = errstate::current();; policy = on_failure::nan) {
        const lbfgs_round now = [&] {
            const errstate scope(policy);
            const auto& results = evaluate.run();
            return searches->tell(std::get<0>(results).data(), reinterpret_cast<const R*>(std::get<1>(results).data()));
        }();
        if ((now.moved && !report_progress(o.progress, now.progress)) || now.progress.unfinished == 0) break;
    }
    std::vector<fit_outcome> outcomes = searches->finish();
    searches.reset();
    return p.result(std::move(outcomes));
}

}  // namespace ream::inline REAM_TARGET::detail
