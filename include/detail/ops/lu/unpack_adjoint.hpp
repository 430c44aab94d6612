// Unpacking: the packed cotangent is stril(L̄) + triu(Ū), each padded with zeros.
#pragma once

#include "../lu.hpp"
#include "../triangle/op.hpp"
#include "../../autodiff/rule.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<lu_unpack_op<T>, Space> {
    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const shape packed = step.input(0).shape();
        const auto add = [&](const term<T, Space, true>& part) {
            const shape s = part.shape();
            const std::int64_t more_rows = rows(packed) - rows(s), more_cols = cols(packed) - cols(s);
            if (more_rows == 0 && more_cols == 0) return b.add(0, part);
            const shape gap = more_rows > 0 ? with_matrix(s, more_rows, cols(s)) : with_matrix(s, rows(s), more_cols);
            b.add(0, concat(part, zeros<T>(gap), more_rows > 0 ? -2 : -1));
        };
        if (b.has_cotangent(0)) add(tril(b.cotangent(0), -1));
        if (b.has_cotangent(1)) add(triu(b.cotangent(1)));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
