// Eigen's side of a row: a loop over the batch around a kernel for one matrix, of fixed size where that is small.
#pragma once

// With AVX-512, GCC 12 warns inside Eigen about registers left undefined on purpose, and loops that never run.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "../harness.hpp"

namespace bench::eigen {

using Eigen::Dynamic;

/// Column-major, which Eigen's decompositions prefer. Inputs and outputs are row-major all the same.
template <int Rows, int Cols = Rows>
using matrix = Eigen::Matrix<real, Rows, Cols>;
using num = matrix<1>;

/// The sizes of the rows that are measured on a sparse grid.
template <int N>
constexpr bool on_sparse_grid = N == 3 || N == 8 || N == Dynamic;

template <class... Matrices>
struct in {};

template <class... Matrices>
struct out {};

template <class M>
using row_major = Eigen::Matrix<real, M::RowsAtCompileTime, M::ColsAtCompileTime,
                                M::ColsAtCompileTime == 1 ? Eigen::ColMajor : Eigen::RowMajor>;

template <class Mapped>
Eigen::Map<Mapped> map_of(const matrices& x, std::int64_t i) {
    constexpr int size = Mapped::SizeAtCompileTime;
    return {size == Dynamic ? x[i] : x.data + i * size, x.rows, x.cols};
}

/// Offers `kernel(inputs..., outputs...)`, whose arguments are maps of one matrix each, if the job is for `row`.
template <class... In, class... Out, class Kernel>
void offer(job& asked, const char* row, in<In...> /*inputs*/, out<Out...> /*outputs*/, Kernel kernel,
           const char* name = "") {
    if (asked.row != row) return;
    const auto extent = [&](int fixed) { return fixed == Dynamic ? asked.n() : fixed; };
    const auto run = [kernel](const batches& inputs, const batches& outputs) {
        [&]<std::size_t... I, std::size_t... O>(std::index_sequence<I...>, std::index_sequence<O...>) {
            const matrices from[] = {inputs[I]...}, to[] = {outputs[O]...};
            for (std::int64_t i = 0; i < from[0].count; ++i) {
                kernel(map_of<const row_major<In>>(from[I], i)..., map_of<row_major<Out>>(to[O], i)...);
            }
        }
        (std::index_sequence_for<In...>{}, std::index_sequence_for<Out...>{});
    };
    asked.offer(name, {extents{extent(Out::RowsAtCompileTime), extent(Out::ColsAtCompileTime)}...}, run);
}

/// Calls `rows<N>()` with the job's size if that is among `Sizes`, and otherwise with `Dynamic`.
template <int... Sizes, class Rows>
void at_size([[maybe_unused]] const job& asked, Rows rows) {
#ifdef REAM_BENCH_LINT
    rows.template operator()<3>();
#else
    if (!((asked.n() == Sizes && (rows.template operator()<Sizes>(), true)) || ...))
        rows.template operator()<Dynamic>();
#endif
}

/// The faster of Eigen's two products: by coefficients at fixed sizes, and blocked otherwise.
template <class A, class B>
auto times(const A& a, const B& b) {
    matrix<A::RowsAtCompileTime, B::ColsAtCompileTime> product;
    if constexpr (A::RowsAtCompileTime == Dynamic) {
        product.noalias() = a * b;
    } else {
        product = a.lazyProduct(b);
    }
    return product;
}

/// Eigen unrolls a triangular solve only for one vector, and only up to 8 rows.
template <class Triangle, int N>
void solve_in_place(const Triangle& t, matrix<N>& x) {
    if constexpr (N != Dynamic && N <= 8) {
        for (int j = 0; j < N; ++j) t.solveInPlace(x.col(j));
    } else {
        t.solveInPlace(x);
    }
}

/// The loss of a gradient row, for one result.
template <class Weights, class X>
real weigh(const Weights& weights, const X& x) {
    return weights.cwiseProduct(x).sum();
}

}  // namespace bench::eigen
