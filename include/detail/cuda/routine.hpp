// The routines of cuBLAS and cuSOLVER, chosen by element type, and the types of their arguments.
#pragma once

#include <complex>
#include <limits>
#include <type_traits>
#include <utility>

#include "../base/element.hpp"
#include "check.hpp"

/// A routine that has one name for all element types, as in cuSOLVER's 64-bit interface.
#define REAM_CUDA_ROUTINE(function) ::ream::detail::cuda::routine_of(#function, function)

/// The routine for T, where real and complex names differ: `REAM_CUDA_PAIR(T, cusolverDn, orgqr, ungqr)`.
#define REAM_CUDA_PAIR(T, library, real, complex)                                                               \
    ::ream::detail::cuda::for_type<T>(REAM_CUDA_ROUTINE(library##S##real), REAM_CUDA_ROUTINE(library##D##real), \
                                      REAM_CUDA_ROUTINE(library##C##complex), REAM_CUDA_ROUTINE(library##Z##complex))

/// The routine for T: `REAM_CUDA_TYPED(T, cublas, gemm)`.
#define REAM_CUDA_TYPED(T, library, name) REAM_CUDA_PAIR(T, library, name, name)

namespace ream::inline REAM_TARGET::detail::cuda {

template <class Status, class Handle, class... Parameters>
struct routine {
    const char* name;
    Status (*function)(Handle, Parameters...);
};

template <class Status, class Handle, class... Parameters>
[[nodiscard]] routine<Status, Handle, Parameters...> routine_of(const char* name,
                                                                Status (*function)(Handle, Parameters...)) noexcept {
    return {name, function};
}

/// Chooses the argument that belongs to T. They are in LAPACK's order: float, double, complex float, complex double.
template <class T, class S, class D, class C, class Z>
[[nodiscard]] constexpr auto for_type([[maybe_unused]] S s, [[maybe_unused]] D d, [[maybe_unused]] C c,
                                      [[maybe_unused]] Z z) noexcept {
    static_assert(is_inexact<T>);
    if constexpr (std::is_same_v<T, float>) {
        return s;
    } else if constexpr (std::is_same_v<T, double>) {
        return d;
    } else if constexpr (std::is_same_v<T, std::complex<float>>) {
        return c;
    } else {
        return z;
    }
}

/// T as the libraries spell it. Their complex types are aligned to their whole size, and std::complex is not.
template <class T>
using native_t = std::conditional_t<is_complex<T>, std::conditional_t<sizeof(T) == 8, cuComplex, cuDoubleComplex>, T>;

template <class T>
inline constexpr cudaDataType data_type = for_type<T>(CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F);

/// A real number as the libraries' type, for the factors alpha and beta of BLAS.
template <class T>
[[nodiscard]] native_t<T> native_number(real_t<T> x) noexcept {
    if constexpr (is_complex<T>) {
        return {x, 0};
    } else {
        return x;
    }
}

/// Converts an argument to its parameter's type. An integer must fit.
template <class Parameter, class Argument>
[[nodiscard]] Parameter argument_as(const char* call, Argument x) {
    if constexpr (std::is_integral_v<Parameter> && std::is_integral_v<Argument>) {
        if (!std::in_range<Parameter>(+x)) fail("cuda", "the size ", +x, " is too large for ", call);
        return static_cast<Parameter>(x);
    } else {
        return x;
    }
}

}  // namespace ream::inline REAM_TARGET::detail::cuda
