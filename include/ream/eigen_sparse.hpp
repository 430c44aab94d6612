// An assembled sparse matrix as one of Eigen's, with no copy. See docs/sparse.md.
#pragma once

#include <Eigen/SparseCore>
#include <type_traits>

#include "eigen.hpp"
#include "sparse.hpp"

namespace ream::inline REAM_TARGET {

/// Views a pattern and its evaluated values as a sparse matrix of Eigen's.
///
/// It borrows both, so they must outlive it, and it sees later changes to the values, such as the next run of a plan.
/// @param values A host array or view with one axis of `pattern.entries()` adjacent elements, as from evaluating
/// `pattern.assemble(…)`.
/// @return An `Eigen::Map<const Eigen::SparseMatrix<T>>`, where `T` is the element type of `values`.
/// @throws shape_error If the values have another shape, or are not adjacent.
template <detail::in_memory Values>
[[nodiscard]] auto as_eigen(const sparse_pattern& pattern, Values&& values) {
    detail::require_lasting<Values>();
    detail::require_host<Values>();
    using T = typename std::remove_cvref_t<Values>::value_type;
    if (values.shape() != shape{pattern.entries()} || (pattern.entries() > 1 && detail::stride_of(values, 0) != 1)) {
        detail::fail("as_eigen", "the pattern needs ", pattern.entries(),
                     " adjacent values along one axis, but they have shape ", values.shape());
    }
    return Eigen::Map<const Eigen::SparseMatrix<T>>(pattern.rows(), pattern.cols(), pattern.entries(),
                                                    pattern.column_starts().data(), pattern.row_indices().data(),
                                                    values.data());
}
REAM_REFUSE("ream::as_eigen: this would borrow the memory of a temporary pattern; give it a name first", (class Values),
            detail::in_memory<Values>, void as_eigen(sparse_pattern&&, Values&&));

}  // namespace ream::inline REAM_TARGET
