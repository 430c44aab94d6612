// All of ream for the host. Add <ream/cuda.hpp> for a GPU.
#pragma once

#include "core.hpp"
#include "io.hpp"
#include "linalg.hpp"
#include "scan.hpp"
