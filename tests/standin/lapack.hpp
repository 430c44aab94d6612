// LAPACK over CUDA's element types. Its `_work` functions are used because the others scan unread entries for NaN.
#pragma once

#include <cuComplex.h>

#include <cstddef>
#include <type_traits>
#include <vector>

#define lapack_complex_float cuComplex
#define lapack_complex_double cuDoubleComplex
#include <lapacke.h>

namespace standin {

/// Of four functions in LAPACK's order of types, the one for T.
template <class T>
constexpr auto for_type(auto s, auto d, auto c, auto z) {
    if constexpr (std::is_same_v<T, float>) {
        return s;
    } else if constexpr (std::is_same_v<T, double>) {
        return d;
    } else if constexpr (std::is_same_v<T, cuComplex>) {
        return c;
    } else {
        return z;
    }
}

/// Enough workspace for any routine used here on an m x n matrix.
template <class T>
struct lapack_work {
    lapack_work(int m, int n) : size(16 * (m + n)), storage(static_cast<std::size_t>(size)) {}
    T* data() { return storage.data(); }

    int size;
    std::vector<T> storage;
};

}  // namespace standin

#define STANDIN_LAPACK_PAIR(real, complex)                                                          \
    standin::for_type<T>(LAPACKE_s##real##_work, LAPACKE_d##real##_work, LAPACKE_c##complex##_work, \
                         LAPACKE_z##complex##_work)
#define STANDIN_LAPACK(name) STANDIN_LAPACK_PAIR(name, name)
