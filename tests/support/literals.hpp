// Small arrays written out in a test, and exact comparison.
#pragma once

#include <cstring>
#include <initializer_list>

#include "backend.hpp"

namespace test {

/// On the host: what a test expects.
template <class T = double>
ream::array<T> values(const ream::shape& s, std::initializer_list<std::type_identity_t<T>> entries) {
    return {s, entries};
}

/// On the back end: what a test computes with.
template <class T = double>
array<T> given(const ream::shape& s, std::initializer_list<std::type_identity_t<T>> entries) {
    return place(values<T>(s, entries));
}

template <class T, std::int64_t R, std::int64_t C>
bool same_bits(const ream::array<T, R, C>& a, const ream::array<T, R, C>& b) {
    return a.shape() == b.shape() &&
           (a.size() == 0 || std::memcmp(a.data(), b.data(), static_cast<std::size_t>(a.size()) * sizeof(T)) == 0);
}

}  // namespace test
