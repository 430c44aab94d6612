// The other side and the other triangle of a problem, which are those of its transpose.
#pragma once

#include "../../../ream/core/views.hpp"
#include "../../../ream/options.hpp"
#include "../with_status/op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// X A = B has as many equations on each side, and as many unknowns.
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

/// For a function that reads the diagonal.
[[nodiscard]] inline bool reads_upper(const char* function, triangle_kind triangle) {
    if (triangle.unit) fail(function, "the triangle must be lower or upper, not a unit one");
    return triangle.part == lanes::part::upper;
}

/// A square matrix, or Aᴴ if its upper triangle is the one to read. The result is read in its lower triangle.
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

/// For a function whose first two arguments are a `right_system`. Its other parameters follow the name.
#define REAM_REFUSE_UNLESS_RIGHT_SYSTEM(function, ...)                                                         \
    REAM_REFUSE("ream::" #function ": from the right, the matrix must be square, and b must have its columns", \
                (matrix_expression A, matrix_expression B), (!detail::right_system<A, B>),                     \
                void function(const A&, const B&, __VA_ARGS__))
