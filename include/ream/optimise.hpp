// Adam and L-BFGS.
#pragma once

#include "../detail/solvers/adam.hpp"
#include "../detail/solvers/lbfgs.hpp"
#include "core.hpp"
#include "optimise/options.hpp"
#include "optimise/reports.hpp"

namespace ream::inline REAM_TARGET {

/// Minimises by Adam the sum of the 1 x 1 matrices that f returns. The parameters are an array, a map or a tuple.
template <class Function, detail::expression_tree Parameters>
[[nodiscard]] auto adam(Function&& f, const Parameters& start, const adam_options& o = {}) {
    if (!(o.rate > 0 && o.epsilon > 0 && o.beta1 >= 0 && o.beta1 < 1 && o.beta2 >= 0 && o.beta2 < 1) || o.steps < 0) {
        detail::fail("adam", "rate and epsilon must be positive, the betas in [0, 1), and steps not negative");
    }
    return detail::run_adam(f, start, o);
}

/// Minimises by L-BFGS the sum of the 1 x 1 matrices that f returns. The parameters are an array, a map or a tuple.
/// A failed matrix at the start follows the caller's policy; at any later point the line search backs off.
template <class Function, detail::expression_tree Parameters>
[[nodiscard]] auto lbfgs(Function&& f, const Parameters& start, const lbfgs_options& o = {}) {
    if (o.memory < 1 || o.steps < 0) detail::fail("lbfgs", "memory must be positive, and steps not negative");
    return detail::run_lbfgs(f, start, o);
}

}  // namespace ream::inline REAM_TARGET
