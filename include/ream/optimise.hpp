// Minimising a loss by Adam or L-BFGS, on the host or a device. The loss is traced once, on parameters that have no
// values, so it cannot evaluate anything that depends on them. When each method stops is in docs/optimisers.md.
#pragma once

#include "../detail/solvers/adam.hpp"
#include "../detail/solvers/lbfgs.hpp"
#include "core.hpp"
#include "optimise/options.hpp"
#include "optimise/reports.hpp"

namespace ream::inline REAM_TARGET {

/// Minimises a loss by Adam (Kingma and Ba, 2015). It runs at once, and is not lazy.
///
/// A matrix that fails, at any step, follows the caller's failure policy.
/// @param f Takes parameters in the form of `start`, and returns an expression of shape (…, 1, 1). The loss is the sum
/// over that batch.
/// @param start The first guess: an array, a map or a tuple, with one real or complex element type.
/// @return A @ref ream::fit_result with one outcome, whose parameters are evaluated and have the form of `start`.
/// @throws shape_error If an option is out of range, or the matrices that `f` returns are not 1×1.
template <class Function, detail::expression_tree Parameters>
[[nodiscard]] auto adam(Function&& f, const Parameters& start, const adam_options& o = {}) {
    if (!(o.rate > 0 && o.epsilon > 0 && o.beta1 >= 0 && o.beta1 < 1 && o.beta2 >= 0 && o.beta2 < 1) || o.steps < 0) {
        detail::fail("adam", "rate and epsilon must be positive, the betas in [0, 1), and steps not negative");
    }
    return detail::run_adam(f, start, o);
}

/// Minimises a loss by L-BFGS, for one problem or a batch of independent ones. It runs at once, and is not lazy.
///
/// A matrix that fails at the start follows the caller's failure policy. If one fails at a later point, or the loss is
/// not finite there, the line search tries a shorter step.
/// @param f Takes parameters in the form of `start`, and returns an expression of shape (…, 1, 1). For one problem, the
/// loss is the sum over that batch. With `batch_axes`, it must hold one loss for each problem.
/// @param start The first guess: an array, a map or a tuple, with one real or complex element type.
/// @return A @ref ream::fit_result, whose parameters are evaluated and have the form of `start`.
/// @throws shape_error If an option is out of range, the parameters do not all start with the same `batch_axes`
/// extents, or `f` returns another shape.
template <class Function, detail::expression_tree Parameters>
[[nodiscard]] auto lbfgs(Function&& f, const Parameters& start, const lbfgs_options& o = {}) {
    if (o.memory < 1 || o.steps < 0) detail::fail("lbfgs", "memory must be positive, and steps not negative");
    return detail::run_lbfgs(f, start, o);
}

}  // namespace ream::inline REAM_TARGET
