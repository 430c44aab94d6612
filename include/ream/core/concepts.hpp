// What generic code can ask of an expression's type. A dynamic extent passes, and is checked when the program runs.
#pragma once

#include <complex>
#include <cstdint>
#include <type_traits>

#include "../../detail/expr/expression.hpp"
#include "../../detail/expr/refusal.hpp"

namespace ream::inline REAM_TARGET {

/// Its matrices may be Rows x Cols. Either may be `dynamic`, which asks nothing.
template <class X, std::int64_t Rows, std::int64_t Cols, class E = std::remove_cvref_t<X>>
concept has_extents = matrix_expression<E> &&
    detail::may_equal(E::static_rows, Rows) && detail::may_equal(E::static_cols, Cols);

template <class X>
concept square_matrix = has_extents<X, std::remove_cvref_t<X>::static_cols, dynamic>;

template <class X>
concept column_vector = has_extents<X, dynamic, 1>;

/// Its elements are of type T.
template <class X, class T, class E = std::remove_cvref_t<X>>
concept has_elements = matrix_expression<E> && std::is_same_v<typename E::value_type, T>;

template <class X>
concept real_matrix = has_elements<X, float> || has_elements<X, double>;

template <class X>
concept complex_matrix = has_elements<X, std::complex<float>> || has_elements<X, std::complex<double>>;

namespace detail {

/// A x = B has as many equations on each side.
template <class A, class B>
concept same_rows = matrix_expression<A> && has_extents<B, A::static_rows, dynamic>;

/// And as many unknowns.
template <class A, class B>
concept square_system = square_matrix<A> && same_rows<A, B> && has_extents<B, A::static_cols, dynamic>;

/// Square, and of one order.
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
