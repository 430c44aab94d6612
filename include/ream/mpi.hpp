// A batch divided among the ranks of MPI, and sums over it. Every rank must make each call, in the same order.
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

/// Gives f(). If that throws on any rank, this throws on all.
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

/// Each rank keeps its own slice of x, in order and as evenly as can be, and reads no other.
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

/// The batch of the items that each rank already holds, in the order of the ranks.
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

/// Each rank maps the file, and reads only its own slice.
template <detail::file_element T>
[[nodiscard]] sharded<T> shard_npy(const detail::file_path& path, MPI_Comm communicator = MPI_COMM_WORLD) {
    return shard(on_all_ranks([&] { return map_npy<T>(path); }, communicator), communicator);
}

/// From f(parameters…, items…), which gives 1 x 1 losses, the function of the parameters alone that gives their total
/// over all ranks. That is lazy and differentiable, so `grad` and the optimisers take it.
template <class Function, class... Ts>
requires(sizeof...(Ts) > 0) [[nodiscard]] auto sum_over_ranks(Function f, const sharded<Ts>&... data) {
    return detail::mpi::summed_loss<Function, Ts...>(std::move(f), data...);
}

/// Evaluates f(items…) on each rank, and gives all of them the sum: an array, a tuple or a map, as f returns.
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
