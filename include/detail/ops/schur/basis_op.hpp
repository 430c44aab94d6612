// Takes a matrix to the basis of a Schur form, or back.
#pragma once

#include "../../../ream/core/matmul.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A product that attaches no rules: for the inside of a composite.
template <class T, class Space>
[[nodiscard]] value product_between(const value& left, const value& middle, const value& right) {
    using matrices = term<T, Space, false>;
    return to_value<Space>(matmul(matrices(left), matrices(middle), matrices(right)));
}

}  // namespace ream::inline REAM_TARGET::detail
