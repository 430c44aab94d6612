// Every product, factorisation and solver.
#pragma once

#include "cholesky.hpp"
#include "eigh.hpp"
#include "lu.hpp"
#include "svd.hpp"
