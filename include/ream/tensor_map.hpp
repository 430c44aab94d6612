// Differentiable maps of named values.
#pragma once

#include "core.hpp"

#include "../detail/ops/tensor_map.hpp"
