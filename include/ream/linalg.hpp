// Every product, factorisation, solver and matrix function. This header only includes the others, and these conventions
// hold in all of them.
// In a shape such as (…, m, n), the dots are the batch axes. The batches of the operands broadcast. Every operand needs
// two axes or more, so a right-hand side is always a matrix: `as_vectors` turns vectors into columns. Integers are
// converted to `double`. A shape that does not fit throws `shape_error` at the call, or does not compile if its extents
// are static.
// A matrix "fails" when the operation has no answer for it. Evaluation then throws `linalg_error`. Under
// `on_failure::nan` the results of that matrix are NaN instead, and the other matrices are not disturbed. `status`
// gives the reason as a number for each matrix. ε is the machine epsilon of the element type, and Aᴴ is the conjugate
// transpose of A.
#pragma once

#include "cholesky.hpp"
#include "eig.hpp"
#include "eigh.hpp"
#include "ldl.hpp"
#include "lstsq.hpp"
#include "lu.hpp"
#include "matrix_functions.hpp"
#include "multi_dot.hpp"
#include "qr.hpp"
#include "svd.hpp"
#include "sylvester.hpp"

#ifdef REAM_WITH_PREBUILT
REAM_PREBUILT_LINALG(float)
REAM_PREBUILT_LINALG(double)
#endif
