// The kernel of `elementwise<Function>`. It calls the user's function, or one of its derivatives, on each lane in turn.
#pragma once

#include "../../lanes/elementwise.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class Function>
constexpr const char* name_of_user_function() {
    if constexpr (requires { Function::name; }) {
        return Function::name;
    } else {
        return "elementwise";
    }
}

template <class Function, int Order>
struct user_fn : costly {
    static constexpr const char* name = name_of_user_function<Function>();

    template <class V>
    REAM_INLINE static V apply(V a) {
        using T = scalar_of<V>;
        T each[width_of<V>];
        store(each, a);
        for (T& x : each) {
            if constexpr (Order == 0) x = static_cast<T>(Function::value(x));
            if constexpr (Order == 1) x = static_cast<T>(Function::derivative(x));
            if constexpr (Order == 2) x = static_cast<T>(Function::second_derivative(x));
        }
        // The function may end in a product, which the compiler must not fuse with a later addition into an FMA.
        return rounded_product(load<V>(each), V(1));
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes
