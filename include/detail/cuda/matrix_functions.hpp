// What matrix functions and equations do beyond cuSOLVER's decompositions and cuBLAS's products, a thread per matrix.
#pragma once

#include "../ops/expm/op.hpp"
#include "../ops/funmh/op.hpp"
#include "../../ream/polar.hpp"
#include "../ops/sylvester.hpp"
#include "per_matrix.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class T>
struct lowering<mirror_lower_op<T>> : thread_per_matrix {};
template <class T>
struct lowering<map_eigenvalues_op<T>> : thread_per_matrix {};
template <class T>
struct lowering<divided_differences_op<T>> : thread_per_matrix {};
template <class T>
struct lowering<difference_weights_op<T>> : thread_per_matrix {};
template <class T>
struct lowering<weigh_op<T>> : thread_per_matrix {};
template <class T>
struct lowering<weigh_pair_op<T>> : thread_per_matrix {};
template <class T>
struct lowering<orient_op<T>> : thread_per_matrix {};
template <class T>
struct lowering<polar_weights_op<T>> : thread_per_matrix {};
template <class T>
struct lowering<expm_op<T>> : thread_per_matrix {};
template <class T>
struct lowering<schur_op<T>> : thread_per_matrix {};
template <class T>
struct lowering<sylvester_singularity_op<T>> : thread_per_matrix {};
template <class T>
struct lowering<triangular_sylvester_op<T>> : thread_per_matrix {};
template <class T>
struct lowering<refine_sylvester_op<T>> : thread_per_matrix {};

}  // namespace ream::inline REAM_TARGET::detail::cuda
