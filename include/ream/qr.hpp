// The QR factorisation.
#pragma once

#include "cholesky.hpp"

#include "../detail/ops/qr/adjoint.hpp"
#include "../detail/ops/qr/lapack.hpp"
