// All of ream for the host. Add <ream/cuda.hpp> for a GPU, and eigen, span, dlpack or mpi for those bridges.
#pragma once

#include "core.hpp"
#include "inspect.hpp"
#include "io.hpp"
#include "linalg.hpp"
#include "npz.hpp"
#include "optimise.hpp"
#include "random.hpp"
#include "rnn_layout.hpp"
#include "scan.hpp"
#include "tensor.hpp"
#include "tensor_map.hpp"
