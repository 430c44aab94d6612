// Takes a matrix to the basis of a Schur form, or back.
#pragma once

#include "../../../ream/core/matmul.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The product of three matrices, untracked. It is for use inside a composite operation, which has its own adjoint.
template <class T, class Space>
[[nodiscard]] value product_between(const value& left, const value& middle, const value& right) {
    using matrices = term<T, Space, false>;
    return to_value<Space>(matmul(matrices(left), matrices(middle), matrices(right)));
}

}  // namespace ream::inline REAM_TARGET::detail
