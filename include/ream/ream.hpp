// All of ream for the host. Add <ream/cuda.hpp> for a GPU, and eigen, dlpack or mpi for those bridges.
#pragma once

#include "batched.hpp"
#include "core.hpp"
#include "export.hpp"
#include "inspect.hpp"
#include "io.hpp"
#include "linalg.hpp"
#include "npz.hpp"
#include "optimise.hpp"
#include "random.hpp"
#include "rnn_layout.hpp"
#include "scan.hpp"
#include "span.hpp"
#include "tensor.hpp"
#include "tensor_map.hpp"
