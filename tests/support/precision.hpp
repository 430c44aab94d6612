// Checks derivatives in single precision against those in double, which finite differences can confirm.
#pragma once

#include <functional>
#include <vector>

#include "gradient.hpp"

namespace test {

template <class T>
using single = std::conditional_t<std::is_same_v<T, double>, float, cfloat>;

/// The worst error in single precision of a gradient, a tangent and a product with the Hessian. Each error is
/// relative to the largest entry of that result and those before it, since a Hessian may be zero. T is double or
/// cdouble.
template <class T>
double single_precision_error(const std::function<lazies<T>(const lazies<T>&)>& in_double,
                              const std::function<lazies<single<T>>(const lazies<single<T>>&)>& in_single,
                              const std::vector<ream::array<T>>& arguments);

/// f takes both precisions.
template <class T, class Function>
double single_precision_error(const Function& f, const std::vector<ream::array<T>>& arguments) {
    return single_precision_error<T>(f, f, arguments);
}

}  // namespace test
