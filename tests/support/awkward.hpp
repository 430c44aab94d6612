// Arguments at which elementwise functions go wrong, and their comparison with long double.
#pragma once

#include <cmath>
#include <functional>
#include <sstream>
#include <vector>

#include "test.hpp"

namespace test::awkward {

using wide = long double;
using cwide = std::complex<wide>;
using real_types = std::tuple<float, double>;
using complex_types = std::tuple<cfloat, cdouble>;

template <class T>
ream::array<T> listed(const ream::shape& s, const std::vector<T>& entries) {
    return {s, entries};
}

template <class T>
std::vector<T> awkward_reals() {
    using limits = std::numeric_limits<T>;
    std::vector<T> all{limits::quiet_NaN()};
    for (const T x : {T(0), limits::denorm_min(), limits::min(), T(1e-20), T(1e-4), T(0.5), T(1), T(1.5), T(2), T(3),
                      T(20), T(88), T(100), T(709), T(750), T(1e10), limits::max(), limits::infinity()}) {
        all.insert(all.end(), {x, -x});
    }
    return all;
}

/// Both axes and both sides of each branch cut, from tiny to large.
template <class T>
std::vector<T> awkward_complexes(std::initializer_list<wide> sizes) {
    std::vector<T> all;
    for (const wide re : sizes) {
        for (const wide im : sizes) {
            for (const cwide z : {cwide(re, im), cwide(-re, im), cwide(re, -im), cwide(-re, -im)}) all.emplace_back(z);
        }
    }
    return all;
}

/// Within `ulps` relative to the modulus. What is not finite must match, and so must the sign of a real zero.
template <class T>
bool agrees(T got, cwide exact, double ulps) {
    using R = ream::detail::real_t<T>;
    const cwide x(got), y(static_cast<R>(exact.real()), static_cast<R>(exact.imag()));
    if (y != y) return x != x;
    if (!std::isfinite(std::abs(y))) return ream::detail::is_complex<T> ? !std::isfinite(std::abs(x)) : x == y;
    if (ream::detail::is_real<T> && exact.real() == 0)
        return x == y && std::signbit(x.real()) == std::signbit(y.real());
    return std::abs(x - y) <= ulps * (epsilon<T> * std::abs(y) + std::numeric_limits<R>::denorm_min());
}

/// Lists the arguments at which a result is wrong. `got` runs over all pairs (a, b), or over a alone.
template <class U, class T>
std::string faults(const ream::array<U>& got, const std::vector<T>& points, double ulps,
                   const std::function<cwide(T, T)>& exact) {
    std::ostringstream text;
    const auto count = std::ssize(points);
    for (std::int64_t i = 0; i < got.size(); ++i) {
        const T a = points.data()[i % count], b = points.data()[i / count];
        if (agrees(got.data()[i], exact(a, b), ulps) || text.tellp() > 300) continue;
        text << " at " << a << ", " << b << ": " << got.data()[i] << " for " << exact(a, b) << ';';
    }
    return text.str();
}

}  // namespace test::awkward

/// x and y are expressions over `points`, and a and b their entries in long double.
#define CHECK_FUNCTION(formula, ulps, ...)                                                                            \
    {                                                                                                                 \
        const auto wrong = faults(                                                                                    \
            fetch(formula), points, ulps, std::function([](T first, T second) -> cwide {                              \
                [[maybe_unused]] const std::conditional_t<ream::detail::is_real<T>, wide, cwide> a(first), b(second); \
                return __VA_ARGS__;                                                                                   \
            }));                                                                                                      \
        BOOST_CHECK_MESSAGE(wrong.empty(), #formula + wrong);                                                         \
    }
