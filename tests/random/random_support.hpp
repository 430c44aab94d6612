// What the tests of random programs share: their settings, and the bridge between ream and the naive evaluator.
#pragma once

#include <cstdlib>
#include <string>
#include <vector>

#include "../support/backend.hpp"
#include "../support/dice.hpp"

namespace test {

inline unsigned setting(const char* name, unsigned otherwise) {
    const char* text = std::getenv(name);
    return text == nullptr ? otherwise : static_cast<unsigned>(std::stoul(text));
}

template <class T>
array<T> place_as(const naive::array& x) {
    ream::array<T> converted(x.shape());
    for (std::int64_t i = 0; i < x.size(); ++i) {
        if constexpr (ream::detail::is_complex<T>) {
            converted.data()[i] = static_cast<T>(x[i]);
        } else {
            converted.data()[i] = static_cast<T>(x[i].real());
        }
    }
    return place(converted);
}

/// X is a `lazy`, or `naive::array`.
template <class X>
X constant_as(const naive::array& x) {
    if constexpr (std::is_same_v<X, naive::array>) {
        return x;
    } else {
        return place_as<typename X::value_type>(x);
    }
}

template <class T>
naive::array fetch_naive(const array<T>& x) {
    std::vector<T> elements(static_cast<std::size_t>(x.size()));
    ream::detail::backend<space>::download(elements.data(), x.data(), elements.size() * sizeof(T));
    naive::array fetched(x.shape());
    std::copy(elements.begin(), elements.end(), fetched.elements.begin());
    return fetched;
}

/// Σ Re(ā b), leaving out NaN in b.
inline double inner_product(const naive::array& a, const naive::array& b) {
    double total = 0;
    for (std::int64_t i = 0; i < a.size(); ++i) total += naive::is_nan(b[i]) ? 0 : (std::conj(a[i]) * b[i]).real();
    return total;
}

}  // namespace test
