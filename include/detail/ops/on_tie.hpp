// What the derivative of eigenvectors or singular vectors does where two values are equal.
#pragma once

namespace ream {

enum class on_tie {
    /// The matrix fails, unless the loss uses neither vector of the pair.
    fail,
    /// The pair contributes zero. Exact if the loss sees tied vectors only through the subspace they span.
    mask
};

}  // namespace ream
