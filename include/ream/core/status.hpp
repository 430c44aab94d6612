// What became of each matrix in a factorisation or a solver.
#pragma once

#include <cstdint>
#include <tuple>

#include "../../detail/ops/matrix_op.hpp"

namespace ream::inline REAM_TARGET {

/// An integer, 1 x 1 per matrix: 0 for success, k > 0 for a bad pivot k, -1 for NaN or infinity in the input, -2 for
/// no convergence, -4 for a result that overflows, -5 for one that is undefined, and -6 at the limit of a `while_loop`.
/// Evaluated alone it never throws, unless a step of a loop fails.
template <matrix_expression X>
[[nodiscard]] auto status(const X& x) {
    using space = detail::space_of<X>;
    return detail::term<std::int32_t, space, X::tracked, 1, 1>(
        detail::status_value(detail::value_as<typename X::value_type, space>(x)));
}

template <class Result>
requires requires(const Result& result) { result.members(); }
[[nodiscard]] auto status(const Result& result) { return status(std::get<0>(result.members())); }

}  // namespace ream::inline REAM_TARGET
