// Checks derivatives against finite differences.
#pragma once

#include <functional>
#include <vector>

#include "backend.hpp"

namespace test {

template <class T>
using lazies = std::vector<lazy<T>>;

struct derivative_errors {
    double first, second;
};

/// The worst relative errors of f's first and second derivatives along random directions, with a random cotangent for
/// every output. The first includes forward mode, and the second the Hessian where every cotangent is exactly zero.
/// T is double or cdouble; a real output or argument of a complex function converts to or from T.
template <class T>
derivative_errors check_derivatives(const std::function<lazies<T>(const lazies<T>&)>& f,
                                    const std::vector<ream::array<T>>& arguments, bool second_order = true);

}  // namespace test
