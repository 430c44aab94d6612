// A function with a rule of the user's own.
#pragma once

#include <utility>

#include "../../detail/autodiff/custom_function.hpp"
#include "grad.hpp"

namespace ream::inline REAM_TARGET {

/// A function that computes `forward(args…)`, and is differentiated by `backward(cotangent, output, args…)`. That gets
/// a cotangent in the form of the output, must be linear in it, and returns as `grad` does.
template <class Forward, class Backward>
[[nodiscard]] auto custom_vjp(Forward forward, Backward backward) {
    return detail::custom_function<Forward, Backward>(std::move(forward), std::move(backward));
}

}  // namespace ream::inline REAM_TARGET
