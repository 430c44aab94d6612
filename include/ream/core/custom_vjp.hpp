// Gives a function a reverse-mode rule of your own. docs/gradients.md has an example.
#pragma once

#include <utility>

#include "../../detail/autodiff/custom_function.hpp"
#include "grad.hpp"

namespace ream::inline REAM_TARGET {

/// Makes a function that computes `forward(args…)`, and whose gradient is `backward(cotangent, output, args…)`.
///
/// Both `forward` and `backward` run when the returned function is called, so they may capture local variables.
/// Capturing an argument of an enclosing `grad` or `scan` throws `error`, except through `stop_gradient`.
///
/// `forward` may evaluate its arguments, even under `grad`, to call code of your own. Its result is then a fixed array,
/// which a plan does not compute again. In the body of a `scan` or the loss of an optimiser, such an evaluation throws:
/// keep `forward` lazy there, or use `elementwise`.
///
/// The rules for `backward` are:
/// - The cotangent has the form of the output, with zeros for any output that the loss does not use.
/// - It returns one gradient, or a tuple of them for several arguments. A gradient has the shape of its argument, or a
///   shape that the argument broadcasts to, which is then summed. A number, such as 0, stands for every entry.
/// - It must be linear in the cotangent, and may only build expressions. Its arguments have no values yet, and
///   evaluating one throws.
/// - `jvp` and higher derivatives differentiate it. It may call the custom function itself, which then has derivatives
///   up to the fourth.
/// - Its result is used as it is, so a zero cotangent times an infinite derivative gives NaN.
///   `where(cotangent == 0, 0, …)` avoids that, but hides the second derivative at those entries.
///
/// @return A function object that takes the arguments of `forward`, and returns its outputs as lazies.
template <class Forward, class Backward>
[[nodiscard]] auto custom_vjp(Forward forward, Backward backward) {
    return detail::custom_function<Forward, Backward>(std::move(forward), std::move(backward));
}

}  // namespace ream::inline REAM_TARGET
