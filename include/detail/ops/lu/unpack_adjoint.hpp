// The adjoint of unpacking LU factors. The cotangent of the packed matrix is tril(L̄, -1) + triu(Ū), with each term
// padded with zeros to the packed shape.
#pragma once

#include "../../autodiff/rule.hpp"
#include "../triangle/op.hpp"
#include "unpack_op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<lu_unpack_op<T>, Space> {
    using op = lu_unpack_op<T>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const shape packed = step.input(op::lu).shape();
        const auto add = [&](const term<T, Space, true>& part) {
            const shape s = part.shape();
            const std::int64_t more_rows = rows(packed) - rows(s), more_cols = cols(packed) - cols(s);
            if (more_rows == 0 && more_cols == 0) return b.add(op::lu, part);
            const shape gap = more_rows > 0 ? with_matrix(s, more_rows, cols(s)) : with_matrix(s, rows(s), more_cols);
            b.add(op::lu, concat(part, zeros<T>(gap), more_rows > 0 ? -2 : -1));
        };
        if (b.has_cotangent(op::l)) add(tril(b.cotangent(op::l), -1));
        if (b.has_cotangent(op::u)) add(triu(b.cotangent(op::u)));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
