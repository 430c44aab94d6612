// Column-major matrices of CUDA's four element types, and the little arithmetic that LAPACK does not do for us.
#pragma once

#include <cuComplex.h>

#include <cmath>
#include <complex>
#include <cstdint>
#include <type_traits>

#include "arena.hpp"
#include "call.hpp"

namespace standin {

template <class T>
constexpr bool is_complex = std::is_same_v<T, cuComplex> || std::is_same_v<T, cuDoubleComplex>;

template <class T>
using real_t = std::conditional_t<std::is_same_v<T, float> || std::is_same_v<T, cuComplex>, float, double>;

template <class T>
using complex_t = std::conditional_t<std::is_same_v<real_t<T>, float>, cuComplex, cuDoubleComplex>;

template <class T>
std::complex<double> widen(T x) {
    if constexpr (is_complex<T>) {
        return {x.x, x.y};
    } else {
        return x;
    }
}

template <class T>
T narrow(std::complex<double> z) {
    if constexpr (is_complex<T>) {
        return {static_cast<real_t<T>>(z.real()), static_cast<real_t<T>>(z.imag())};
    } else {
        return static_cast<T>(z.real());
    }
}

template <class T>
struct matrix {
    T* data;
    int rows;
    int cols;
    int ld;

    T& operator()(std::int64_t i, std::int64_t j) const { return data[i + j * ld]; }
};

/// Addressed through an array of pointers if there is one, and by a stride otherwise.
template <class T>
struct batch {
    matrix<T> first;
    std::int64_t stride = 0;
    T* const* pointers = nullptr;

    matrix<T> operator[](std::int64_t i) const {
        return {pointers != nullptr ? pointers[i] : first.data + i * stride, first.rows, first.cols, first.ld};
    }
};

enum class part { whole, lower, upper, strictly_lower, strictly_upper };

constexpr bool holds(part p, int i, int j) {
    if (i == j) return p != part::strictly_lower && p != part::strictly_upper;
    return p == part::whole || (i > j) == (p == part::lower || p == part::strictly_lower);
}

template <class T>
void poison(matrix<T> a, part p = part::whole) {
    for (int j = 0; j < a.cols; ++j) {
        for (int i = 0; i < a.rows; ++i) {
            if (holds(p, i, j)) poison(&a(i, j), sizeof(T));
        }
    }
}

/// A real factorisation may drop a NaN, call it a success, or fail the whole batch for it.
template <class T>
void require_finite(matrix<T> a, part p = part::whole) {
    for (int j = 0; j < a.cols; ++j) {
        for (int i = 0; i < a.rows; ++i) {
            const auto z = widen(a(i, j));
            require(!holds(p, i, j) || (std::isfinite(z.real()) && std::isfinite(z.imag())), "A", "is not finite");
        }
    }
}

}  // namespace standin
