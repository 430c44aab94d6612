// Least squares, of any shape and rank.
#pragma once

#include "qr.hpp"

#include "../detail/ops/lstsq/adjoint.hpp"
#include "../detail/ops/lstsq/lapack.hpp"
