// Concepts that constrain a template by the static extents or the element type of an expression. A dynamic extent
// satisfies any constraint on extents, since it can be checked only when the program runs.
#pragma once

#include <complex>
#include <cstdint>
#include <type_traits>

#include "../../detail/expr/expression.hpp"
#include "../../detail/expr/refusal.hpp"

namespace ream::inline REAM_TARGET {

/// An expression whose static extents allow its matrices to be `Rows` × `Cols`. Either may be `dynamic`, which allows
/// any extent.
template <class X, std::int64_t Rows, std::int64_t Cols, class E = std::remove_cvref_t<X>>
concept has_extents = matrix_expression<E> &&
    detail::may_equal(E::static_rows, Rows) && detail::may_equal(E::static_cols, Cols);

/// An expression whose static extents allow its matrices to be square.
template <class X>
concept square_matrix = has_extents<X, std::remove_cvref_t<X>::static_cols, dynamic>;

/// An expression whose static extents allow its matrices to have one column.
template <class X>
concept column_vector = has_extents<X, dynamic, 1>;

/// An expression whose elements are of type `T`.
template <class X, class T, class E = std::remove_cvref_t<X>>
concept has_elements = matrix_expression<E> && std::is_same_v<typename E::value_type, T>;

/// An expression whose elements are `float` or `double`.
template <class X>
concept real_matrix = has_elements<X, float> || has_elements<X, double>;

/// An expression whose elements are `std::complex<float>` or `std::complex<double>`.
template <class X>
concept complex_matrix = has_elements<X, std::complex<float>> || has_elements<X, std::complex<double>>;

namespace detail {

/// The static extents allow A and B to have the same number of rows, as the system A X = B needs.
template <class A, class B>
concept same_rows = matrix_expression<A> && has_extents<B, A::static_rows, dynamic>;

/// The static extents allow A to be square, and B to have as many rows as A.
template <class A, class B>
concept square_system = square_matrix<A> && same_rows<A, B> && has_extents<B, A::static_cols, dynamic>;

/// The static extents allow A and B to be square matrices of the same size.
template <class A, class B>
concept square_pair = square_system<A, B> && square_system<B, A>;

}  // namespace detail
}  // namespace ream::inline REAM_TARGET

/// For a function whose first argument is a `square_matrix`.
#define REAM_REFUSE_UNLESS_SQUARE(function)                                                                  \
    REAM_REFUSE("ream::" #function ": a must be square; take a square block of it, or use svd, qr or lstsq", \
                (matrix_expression A, class... Options), !square_matrix<A>,                                  \
                void function(const A&, const Options&...))

/// For a function whose first two arguments are a `square_system`.
#define REAM_REFUSE_UNLESS_SYSTEM(function)                                                                            \
    REAM_REFUSE("ream::" #function ": the matrix must be square, and b must have its rows; transpose b, or use lstsq", \
                (matrix_expression A, matrix_expression B, class... Options), (!detail::square_system<A, B>),          \
                void function(const A&, const B&, const Options&...))
