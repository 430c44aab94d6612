// Arrays in device memory, on which every function runs through cuSOLVER, cuBLAS and Thrust. Compile with nvcc.
#pragma once

#include "core.hpp"
#include "linalg.hpp"
#include "scan.hpp"
#include "tensor.hpp"
#include "tensor_map.hpp"

#include "../detail/cuda/backend.hpp"
#include "../detail/cuda/balanced_lu.hpp"
#include "../detail/cuda/cholesky.hpp"
#include "../detail/cuda/cumsum.hpp"
#include "../detail/cuda/det.hpp"
#include "../detail/cuda/eig.hpp"
#include "../detail/cuda/eigh.hpp"
#include "../detail/cuda/guard_adjoint.hpp"
#include "../detail/cuda/guards.hpp"
#include "../detail/cuda/ldl.hpp"
#include "../detail/cuda/ldl_solve.hpp"
#include "../detail/cuda/lstsq.hpp"
#include "../detail/cuda/lu.hpp"
#include "../detail/cuda/lu_factor.hpp"
#include "../detail/cuda/map.hpp"
#include "../detail/cuda/matmul.hpp"
#include "../detail/cuda/matrix_functions.hpp"
#include "../detail/cuda/qr.hpp"
#include "../detail/cuda/reduce.hpp"
#include "../detail/cuda/row_swaps.hpp"
#include "../detail/cuda/scan.hpp"
#include "../detail/cuda/scatter.hpp"
#include "../detail/cuda/solve_triangular.hpp"
#include "../detail/cuda/svd.hpp"
#include "../detail/cuda/take.hpp"
#include "../detail/cuda/transfer.hpp"
#include "../detail/cuda/triangle.hpp"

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
