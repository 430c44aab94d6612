// Includes all of ream for the CPU. The headers that need another library are separate: `<ream/cuda.hpp>` for a GPU,
// `<ream/eigen.hpp>`, `<ream/eigen_sparse.hpp>`, `<ream/dlpack.hpp>` and `<ream/mpi.hpp>`.
#pragma once

#include "batched.hpp"
#include "core.hpp"
#include "export.hpp"
#include "inspect.hpp"
#include "io.hpp"
#include "least_squares.hpp"
#include "linalg.hpp"
#include "motions.hpp"
#include "npz.hpp"
#include "optimise.hpp"
#include "random.hpp"
#include "rnn_layout.hpp"
#include "scan.hpp"
#include "span.hpp"
#include "sparse.hpp"
#include "tensor.hpp"
#include "tensor_map.hpp"
