// The functions of <math.h> that lanes, item programs and generated code call by name.
#pragma once

/// Each list applies the macro `each` to its names, which are functions of one or of two arguments. glibc's libmvec has
/// SIMD versions of the functions in the first two lists.
// clang-format off
#define REAM_VECTOR_FUNCTIONS_OF_ONE(each)                                                      \
    each(exp) each(expm1) each(log) each(log1p) each(log2) each(log10) each(cbrt)               \
    each(sin) each(cos) each(tan) each(asin) each(acos) each(atan)                              \
    each(sinh) each(cosh) each(tanh) each(asinh) each(acosh) each(atanh) each(erf) each(erfc)
#define REAM_VECTOR_FUNCTIONS_OF_TWO(each) each(pow) each(atan2) each(hypot)

#define REAM_FUNCTIONS_OF_ONE(each) REAM_VECTOR_FUNCTIONS_OF_ONE(each) each(lgamma)
#define REAM_FUNCTIONS_OF_TWO(each) REAM_VECTOR_FUNCTIONS_OF_TWO(each) each(fmod)
#define REAM_LIBRARY_FUNCTIONS(each) REAM_FUNCTIONS_OF_ONE(each) REAM_FUNCTIONS_OF_TWO(each)
// clang-format on
