// Arrays in device memory, on which every function runs through cuSOLVER, cuBLAS and Thrust. Compile with nvcc.
#pragma once

#include "../detail/ops/lu/singular_cuda.hpp"
#include "core.hpp"
#include "linalg.hpp"
#include "scan.hpp"
#include "tensor.hpp"
#include "tensor_map.hpp"

#include "../detail/cuda/backend.hpp"
#include "../detail/cuda/loop.hpp"
#include "../detail/cuda/map.hpp"
#include "../detail/device_solvers/lbfgs.hpp"
#include "../detail/ops/balanced_lu/cuda.hpp"
#include "../detail/ops/cholesky/cuda.hpp"
#include "../detail/ops/cumprod/cuda.hpp"
#include "../detail/ops/cumsum/cuda.hpp"
#include "../detail/ops/eig/cuda.hpp"
#include "../detail/ops/eigh/cuda.hpp"
#include "../detail/ops/guards/cuda.hpp"
#include "../detail/ops/ldl/cuda.hpp"
#include "../detail/ops/library_call/cuda.hpp"
#include "../detail/ops/lstsq/cuda.hpp"
#include "../detail/ops/lu/cuda.hpp"
#include "../detail/ops/lu/unpack_cuda.hpp"
#include "../detail/ops/matmul/cuda.hpp"
#include "../detail/ops/qr/cuda.hpp"
#include "../detail/ops/reduce/cuda.hpp"
#include "../detail/ops/row_swaps/cuda.hpp"
#include "../detail/ops/scatter/cuda.hpp"
#include "../detail/ops/solve_triangular/cuda.hpp"
#include "../detail/ops/sort/cuda.hpp"
#include "../detail/ops/svd/cuda.hpp"
#include "../detail/ops/take/cuda.hpp"
#include "../detail/ops/take_along/cuda.hpp"
#include "../detail/ops/triangle/cuda.hpp"
#include "cuda/transfer.hpp"

namespace ream::cuda {

template <class T, std::int64_t Rows = dynamic, std::int64_t Cols = dynamic>
using array = ream::array<T, Rows, Cols, device_space>;

template <class T, std::int64_t Rows = dynamic, std::int64_t Cols = dynamic>
using view = ream::view<T, Rows, Cols, device_space>;

template <class T, std::int64_t Rows = dynamic, std::int64_t Cols = dynamic>
using lazy = ream::lazy<T, Rows, Cols, device_space>;

template <class T, class Key = std::string>
using tensor_map = ream::tensor_map<T, Key, device_space>;

}  // namespace ream::cuda
