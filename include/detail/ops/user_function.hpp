// A user's own function of one number, as one more elementwise operation.
#pragma once

#include "elementwise/user_function_kernel.hpp"
#include "../../ream/core/elementwise.hpp"

namespace ream::inline REAM_TARGET {

/// Applies `Function::value` to each element, in the loop of the operations around it. `Function` is a struct whose
/// static members `value`, `derivative` and, optionally, `second_derivative` each map a real number to another.
template <class Function, matrix_expression X>
auto elementwise(const X& x) {
    detail::require_ordered<X>();
    using T = detail::real_t<detail::inexact_t<typename X::value_type>>;
    constexpr bool is_complete = requires(T number) { Function::value(number) + Function::derivative(number); };
    static_assert(is_complete, "ream::elementwise: the struct needs static members value(x) and derivative(x)");
    return detail::apply_inexact<detail::lanes::user_fn<Function, 0>>(x);
}

}  // namespace ream::inline REAM_TARGET
