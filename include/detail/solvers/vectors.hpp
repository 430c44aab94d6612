// The host arithmetic of L-BFGS, which is in double whatever the type of the parameters.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <vector>

#include "../base/target.hpp"

namespace ream::inline REAM_TARGET::detail::vectors {

using vector = std::vector<double>;

inline double dot(const vector& a, const vector& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

inline void add_to(vector& a, double factor, const vector& b) {
    for (std::size_t i = 0; i < a.size(); ++i) a[i] += factor * b[i];
}

inline vector difference(vector a, const vector& b) {
    add_to(a, -1, b);
    return a;
}

inline void divide(vector& a, double divisor) {
    for (double& entry : a) entry /= divisor;
}

/// NaN if any entry is.
inline double largest_magnitude(const vector& a) {
    double largest = 0;
    for (const double x : a) largest = std::isnan(x) ? x : std::max(largest, std::abs(x));
    return largest;
}

/// Euclidean, and free of overflow.
inline double length(vector a) {
    const double largest = largest_magnitude(a);
    divide(a, largest);
    return largest > 0 ? largest * std::sqrt(dot(a, a)) : largest;
}

/// The vector of `entry(i)`.
template <class Entry>
vector tabulate(std::size_t size, const Entry& entry) {
    vector result(size);
    for (std::size_t i = 0; i < size; ++i) result[i] = entry(i);
    return result;
}

}  // namespace ream::inline REAM_TARGET::detail::vectors
