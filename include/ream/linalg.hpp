// Every product, factorisation and solver.
#pragma once

#include "cholesky.hpp"
#include "eig.hpp"
#include "eigh.hpp"
#include "ldl.hpp"
#include "lstsq.hpp"
#include "lu.hpp"
#include "qr.hpp"
#include "svd.hpp"
