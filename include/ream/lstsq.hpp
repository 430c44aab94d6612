// Least squares, of any shape and rank.
#pragma once

#include "qr.hpp"

#include "../detail/adjoint/lstsq.hpp"
#include "../detail/host/lapack/lstsq.hpp"
