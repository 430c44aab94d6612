// Every product, factorisation, solver and matrix function.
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
