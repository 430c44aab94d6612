// Along Hermitian changes of X, mirroring it changes nothing: X̄ = herm(Ȳ).
#pragma once

#include "op.hpp"
#include "../../autodiff/rule.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<mirror_lower_op<T>, Space> {
    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        b.add(0, hermitian_part(b.cotangent()));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
