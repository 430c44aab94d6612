// The adjoint of `elementwise<Function>`. It uses the derivatives that the user's struct supplies, and any higher order
// throws.
#pragma once

#include <type_traits>

#include "adjoint.hpp"
#include "user_function_kernel.hpp"

namespace ream::inline REAM_TARGET::detail {
namespace calculus {

template <class Function, int Order>
struct not_supplied {};

template <class Function, int Order>
inline constexpr bool supplies = Order == 1 || (Order == 2 && requires { Function::second_derivative(0.0F); });

template <class Function, int Order, bool Complex>
struct partials<lanes::user_fn<Function, Order>, Complex>
    : are<std::conditional_t<supplies<Function, Order + 1>, times<of<lanes::user_fn<Function, Order + 1>, a>>,
                             not_supplied<Function, Order + 1>>> {};

}  // namespace calculus

template <class Function, int Order, class Space, class... Ts>
struct partial_nodes<calculus::not_supplied<Function, Order>, Space, Ts...> {
    static value make(const value* /*given*/) {
        fail<error>("grad", lanes::name_of_user_function<Function>(), " has no derivative of order ", Order,
                    Order == 2 ? "; give its struct a second_derivative(x)" : "");
    }
};

}  // namespace ream::inline REAM_TARGET::detail
