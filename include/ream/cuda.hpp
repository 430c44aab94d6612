// The CUDA back end: arrays in a GPU's memory, on which ream's functions run as they do on the host. Compile with nvcc,
// and link cuSOLVER and cuBLAS. One expression cannot mix host and device arrays. See docs/cuda.md.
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

/// An array that owns device memory. `item()` copies its one element to the host, and `a(i, j)` does not compile.
template <class T, std::int64_t Rows = dynamic, std::int64_t Cols = dynamic>
using array = ream::array<T, Rows, Cols, device_space>;

/// A view that borrows device memory, with any strides. Keep the memory until the device has finished with it.
template <class T, std::int64_t Rows = dynamic, std::int64_t Cols = dynamic>
using view = ream::view<T, Rows, Cols, device_space>;

/// A `lazy` that holds any device expression with elements of type `T`.
template <class T, std::int64_t Rows = dynamic, std::int64_t Cols = dynamic>
using lazy = ream::lazy<T, Rows, Cols, device_space>;

/// A map of device expressions.
template <class T, class Key = std::string>
using tensor_map = ream::tensor_map<T, Key, device_space>;

}  // namespace ream::cuda
