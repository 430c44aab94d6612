// Helpers that turn a solve from the right, or a function of the upper triangle, into the transposed problem.
#pragma once

#include "../../../ream/core/views.hpp"
#include "../../../ream/options.hpp"
#include "../with_status/op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The static extents allow X A = B: A can be square, and B can have as many columns as A.
template <class A, class B>
concept right_system = square_matrix<A> && has_extents<B, dynamic, known_of(A::static_rows, A::static_cols)>;

/// Checks X A = B before it is transposed, so that an error shows the caller's shapes.
inline void require_right_system(const char* function, const char* name, const shape& a, const shape& b) {
    require_square(function, name, a);
    require_matrices(function, "b", b);
    if (cols(b) != cols(a)) {
        fail(function, "from the right, b must have ", cols(a), " columns to match ", name, " ", a, ", but has shape ",
             b);
    }
    (void)common_batch(function, a, b, rows(b), cols(b));
}

/// The transpose of a result, with its status.
template <class X>
[[nodiscard]] auto transposed_result(const X& x) {
    return decltype(transpose(x))(with_status(transpose(x), status_value(to_value<space_of<X>>(x))));
}

/// Whether `triangle` is the upper one. A unit triangle is refused, since the caller reads the diagonal.
[[nodiscard]] inline bool reads_upper(const char* function, triangle_kind triangle) {
    if (triangle.unit) fail(function, "the triangle must be lower or upper, not a unit one");
    return triangle.part == lanes::part::upper;
}

/// Returns the square matrix A, or Aᴴ if the user chose the upper triangle, so that the caller can always read the
/// lower triangle.
template <class A>
[[nodiscard]] auto as_lower(const char* function, const char* name, const A& a, triangle_kind triangle) {
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    constexpr auto n = known_of(A::static_rows, A::static_cols);
    using square = term<T, space, A::tracked, n, n>;
    require_square(function, name, a.shape());
    const square given(value_as<T, space>(a));
    return reads_upper(function, triangle) ? square(to_value<space>(conj_transpose(given))) : given;
}

}  // namespace ream::inline REAM_TARGET::detail

/// Declares the overload of `function` that gives a clear compile error if its first two arguments are not a
/// `right_system`. The function's other parameters follow its name.
#define REAM_REFUSE_UNLESS_RIGHT_SYSTEM(function, ...)                                                         \
    REAM_REFUSE("ream::" #function ": from the right, the matrix must be square, and b must have its columns", \
                (matrix_expression A, matrix_expression B), (!detail::right_system<A, B>),                     \
                void function(const A&, const B&, __VA_ARGS__))
