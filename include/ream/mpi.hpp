// A batch divided along its first axis among the ranks of MPI, and sums over it, in host memory. Every function is
// collective: all ranks must make the same calls in the same order, between `MPI_Init` and `MPI_Finalize`. An exception
// on one rank is thrown on all. The rules are in docs/mpi.md.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <type_traits>

#include "core.hpp"
#include "io.hpp"
#include "mpi/sharded.hpp"

#include "../detail/mpi/summed_loss.hpp"

namespace ream::mpi::inline REAM_TARGET {

/// Calls `f()` on each rank, and throws on every rank if it throws on any.
///
/// Wrap your own input and output in it, so that no rank waits for one that has given up.
/// @return What `f()` returned on this rank, if anything.
template <class Function>
auto on_all_ranks(Function&& f, MPI_Comm communicator = MPI_COMM_WORLD) {
    const detail::mpi::communicator ranks("mpi::on_all_ranks", communicator);
    if constexpr (std::is_void_v<decltype(f())>) {
        detail::mpi::on_all_ranks(ranks, [&] { f(); });
    } else {
        std::optional<std::remove_cvref_t<decltype(f())>> result;
        detail::mpi::on_all_ranks(ranks, [&] { result.emplace(f()); });
        return std::move(*result);
    }
}

/// Divides the first axis of `x` among the ranks, in order and as evenly as possible.
///
/// Each rank keeps its own slice, and reads no other. With fewer items than ranks, some ranks have none.
/// @throws shape_error If `x` has no axes, or its shape differs between ranks.
template <matrix_expression X>
[[nodiscard]] sharded<typename X::value_type> shard(const X& x, MPI_Comm communicator = MPI_COMM_WORLD) {
    const detail::mpi::communicator ranks("mpi::shard", communicator);
    detail::mpi::require_same(ranks, detail::text_of("shape ", x.shape()));
    if (x.shape().rank() == 0) detail::fail("mpi::shard", "x has rank 0, so there is no axis to divide");
    const std::int64_t total = x.shape()[0], share = total / ranks.size(), rest = total % ranks.size();
    const std::int64_t first = ranks.rank() * share + std::min<std::int64_t>(ranks.rank(), rest);
    const std::int64_t count = share + (ranks.rank() < rest ? 1 : 0);
    return {slice(x, 0, first, first + count), {communicator, first, count, total}};
}

/// Makes one batch of the items that each rank already holds, in the order of the ranks.
/// @param x This rank's items, along the first axis. Their number may differ between ranks.
/// @throws shape_error If `x` has no axes, or its other axes differ between ranks.
template <matrix_expression X>
[[nodiscard]] sharded<typename X::value_type> from_local(const X& x, MPI_Comm communicator = MPI_COMM_WORLD) {
    const detail::mpi::communicator ranks("mpi::from_local", communicator);
    const shape s = x.shape();
    const auto item = [&] { return shape(std::span(s.begin() + 1, s.end())); };
    detail::mpi::require_same(ranks, s.rank() == 0 ? "no axes" : detail::text_of("items of shape ", item()));
    if (s.rank() == 0) detail::fail("mpi::from_local", "x has rank 0, so it has no axis of items");
    const auto counts = ranks.gather(s[0]);
    const auto before = [&](int rank) {
        return std::accumulate(counts.begin(), counts.begin() + rank, std::int64_t{0});
    };
    return {x, {communicator, before(ranks.rank()), s[0], before(ranks.size())}};
}

/// Divides the first axis of a .npy file among the ranks. Each rank maps the file, and reads only its own slice.
///
/// The file must suit `map_npy<T>`, and is divided as by `shard`.
template <detail::file_element T>
[[nodiscard]] sharded<T> shard_npy(const detail::file_path& path, MPI_Comm communicator = MPI_COMM_WORLD) {
    return shard(on_all_ranks([&] { return map_npy<T>(path); }, communicator), communicator);
}

/// Turns a loss for each item into a function of the parameters alone, which gives the total over all items and ranks.
/// @param f Is called as `f(parameters…, items…)`, with a `lazy` of this rank's items for each of `data`. It returns
/// real losses of shape (…, 1, 1). The parameters are arrays, maps or tuples, all of one element type.
/// @param data Batches that are all divided alike.
/// @return A function of the parameters that returns the total as a 1×1 `lazy`. The total has a first derivative, so
/// `grad` and the optimisers take this function. Calling it and evaluating its result are both collective.
template <class Function, class... Ts>
requires(sizeof...(Ts) > 0) [[nodiscard]] auto sum_over_ranks(Function f, const sharded<Ts>&... data) {
    return detail::mpi::summed_loss<Function, Ts...>(std::move(f), data...);
}

/// Evaluates `f(items…)` on each rank, and gives every rank the sum of the ranks' results.
/// @param f Is called with a `lazy` of this rank's items for each of `data`. It returns a real or complex expression,
/// or a tuple or map of them. Their shapes must be the same on all ranks, so `f` itself must sum over its items, as by
/// `batch_sum`.
/// @param data Batches that are all divided alike.
/// @return The evaluated sums, in the form that `f` returns: an array, a tuple or a map.
template <class Function, class... Ts>
requires(sizeof...(Ts) > 0) [[nodiscard]] auto eval_sum(Function&& f, const sharded<Ts>&... data) {
    std::optional<detail::results_t<decltype(f(data.local...))>> sums;
    const auto build = [&](detail::job_list& jobs, const lazy<Ts>&... items) {
        const auto terms = f(items...);
        static_assert(std::is_same_v<detail::tree_space<std::remove_const_t<decltype(terms)>>, host_space>,
                      "ream::mpi: sums are of host memory; use to_host");
        detail::for_each_in_tree(terms, []<class X>(const X& /*x*/) {
            static_assert(detail::is_inexact<typename X::value_type>, "ream::mpi: to sum integers, cast<double> them");
        });
        auto results = jobs.add_results(terms);
        if (!sums) sums.emplace(std::move(results));
        return detail::mpi::form_of("result", terms);
    };
    detail::mpi::partial_sum("mpi::eval_sum", build, data...).run();
    return std::move(*sums);
}

}  // namespace ream::mpi::inline REAM_TARGET
