// Eigen's side of a row: a loop over the batch around a kernel for one matrix of fixed size.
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
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "../harness.hpp"

namespace bench {

/// Column-major, which Eigen's decompositions prefer. Inputs and outputs are row-major all the same.
template <class T, int Rows, int Cols = Rows>
using matrix = Eigen::Matrix<T, Rows, Cols>;

template <class... Matrices>
struct in {};

template <class... Matrices>
struct out {};

template <class M>
using row_major = Eigen::Matrix<typename M::Scalar, M::RowsAtCompileTime, M::ColsAtCompileTime,
                                M::ColsAtCompileTime == 1 ? Eigen::ColMajor : Eigen::RowMajor>;

/// Measures `kernel(inputs..., outputs...)`, whose arguments are maps of one matrix each.
template <class T, class... In, class... Out, class Kernel>
void measure(const job<T>& job, in<In...> /*inputs*/, out<Out...> /*outputs*/, Kernel kernel,
             const std::string& form = "") {
    const std::int64_t count = job.inputs[0].count;
    std::vector<matrices<T>> outputs{
        {count, Out::RowsAtCompileTime, Out::ColsAtCompileTime, std::vector<T>(count * Out::SizeAtCompileTime)}...};

    const auto loop = [&]<std::size_t... I, std::size_t... O>(std::index_sequence<I...>, std::index_sequence<O...>) {
        const T* const from[] = {job.inputs.at(I).values.data()...};
        T* const to[] = {outputs[O].values.data()...};
        for (std::int64_t i = 0; i < count; ++i) {
            kernel(Eigen::Map<const row_major<In>>(from[I] + i * In::SizeAtCompileTime)...,
                   Eigen::Map<row_major<Out>>(to[O] + i * Out::SizeAtCompileTime)...);
        }
    };
    const auto collect = [&] {
        results all;
        for (const auto& x : outputs) all.push_back({x.count, x.rows, x.cols, {x.values.begin(), x.values.end()}});
        return all;
    };
    job.measure(
        form, [&] { loop(std::index_sequence_for<In...>{}, std::index_sequence_for<Out...>{}); }, collect);
}

/// The body of `main`: calls `rows<N>(job)` if N, the columns of the first input, is among `Sizes`.
template <int First, int... Sizes, class Rows>
int run_fixed(int argc, char** argv, Rows rows) {
    return run(argc, argv, [&](const auto& job) {
        const auto at = [&]<int N>(std::integral_constant<int, N> /*size*/) {
            if (job.inputs[0].cols == N) rows.template operator()<N>(job);
        };
        at(std::integral_constant<int, First>{});
#ifndef REAM_BENCH_LINT
        (at(std::integral_constant<int, Sizes>{}), ...);
#endif
    });
}

}  // namespace bench
