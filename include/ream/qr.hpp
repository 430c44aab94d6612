// The QR factorisation.
#pragma once

#include "cholesky.hpp"

#include "../detail/adjoint/qr.hpp"
#include "../detail/host/lapack/qr.hpp"
