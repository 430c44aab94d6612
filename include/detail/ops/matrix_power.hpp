// Whole powers of a square matrix.
#pragma once

#include <concepts>
#include <cstdint>
#include <utility>

#include "inv/op.hpp"
#include "matmul/op.hpp"

namespace ream::inline REAM_TARGET {

/// Aᵏ by repeated squaring: the identity for k = 0, and a power of the inverse for k < 0.
/// Its gradient is that of its products, which holds for every matrix.
template <matrix_expression A, std::integral Exponent>
auto matrix_power(const A& a, Exponent k) {
    using namespace detail;
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    using matrices = term<T, space, A::tracked>;
    static_assert(may_equal(A::static_rows, A::static_cols), "ream::matrix_power: a must be square");
    constexpr auto n = known_of(A::static_rows, A::static_cols);
    using power = term<T, space, A::tracked, n, n>;
    require_square("matrix_power", "a", a.shape());
    if (k == 0) return power(value_as<T, space>(broadcast_to(eye<T>(rows(a.shape())), a.shape())));
    const bool inverse = std::cmp_less(+k, 0);
    const auto bits = static_cast<std::uint64_t>(k);
    value square = value_as<T, space>(a), total;
    if (inverse) square = to_value<space>(invert_as({"matrix_power", "is singular"}, matrices(square)));
    for (std::uint64_t left = inverse ? 0 - bits : bits;;) {
        if (left % 2 == 1) total = total ? to_value<space>(matmul(matrices(total), matrices(square))) : square;
        if ((left /= 2) == 0) return power(total);
        square = to_value<space>(matmul(matrices(square), matrices(square)));
    }
}

}  // namespace ream::inline REAM_TARGET
