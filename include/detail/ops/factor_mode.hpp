// How much of a QR or singular value decomposition is formed.
#pragma once

namespace ream {

enum class factor_mode { reduced, complete };

/// The factors that A needs: with k = min(m, n), k columns of Q or U, and k rows of R or Vᴴ.
inline constexpr factor_mode reduced = factor_mode::reduced;
/// Square unitary factors.
inline constexpr factor_mode complete = factor_mode::complete;

}  // namespace ream
