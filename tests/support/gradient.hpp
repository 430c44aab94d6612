// Checks derivatives against finite differences.
#pragma once

#include <functional>
#include <vector>

#include "backend.hpp"

namespace test {

template <class T>
using lazies = std::vector<lazy<T>>;

/// The entries of all the arguments, as one list.
template <class T>
ream::array<T> packed(const std::vector<ream::array<T>>& arguments) {
    std::vector<T> flat;
    for (const auto& a : arguments) flat.insert(flat.end(), a.data(), a.data() + a.size());
    return {ream::shape{flat.size()}, flat};
}

/// Cuts such a list into the shapes of the arguments.
template <class U, class T>
lazies<U> unpacked(const lazy<U>& list, const std::vector<ream::array<T>>& arguments) {
    lazies<U> parts;
    std::int64_t start = 0;
    for (const auto& a : arguments) {
        parts.emplace_back(reshape(slice(list, 0, start, start + a.size()), a.shape()));
        start += a.size();
    }
    return parts;
}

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
