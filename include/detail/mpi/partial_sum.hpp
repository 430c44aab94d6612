// One rank's share of some sums over a sharded batch. It is computed on the rank's own items, and then added to the
// shares of the other ranks.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "../../ream/core/constants.hpp"
#include "../../ream/core/eval.hpp"
#include "../../ream/core/join.hpp"
#include "../base/traps.hpp"
#include "../expr/tree_paths.hpp"
#include "../host/backend.hpp"
#include "failure_sites.hpp"

namespace ream::inline REAM_TARGET::detail::mpi {

/// A line with the path and shape of each expression in the tree. The ranks' trees can be added if their texts agree.
template <class Tree>
[[nodiscard]] std::string form_of(const char* name, const Tree& tree) {
    const auto paths = paths_of(name, tree);
    const std::string* path = paths.data();
    std::string form;
    for_each_in_tree(tree, [&](const auto& x) { form += text_of(*path++, " of shape ", x.shape(), "\n"); });
    return form;
}

template <class T, class... Rest>
[[nodiscard]] const ream::mpi::partition& partition_of(const ream::mpi::sharded<T>& first, const Rest&... /*rest*/) {
    return first.part;
}

template <class T>
[[nodiscard]] lazy<T> with_one_more_item(const lazy<T>& x) {
    return concat(x, lazy<T>(zeros<T>(with_extent(x.shape(), x.shape().rank() - 1, 1))), 0);
}

class partial_sum {
public:
    /// Collective. `build(jobs, items...)` adds the terms to a job list, and returns their `form_of`. It is called on
    /// the rank's own items, and again on one more item with a list that never runs, for `failure_sites`.
    template <class Build, class... Ts>
    partial_sum(const char* function, Build build, const ream::mpi::sharded<Ts>&... data)
        : ranks_(function, partition_of(data...).communicator) {
        const ream::mpi::partition& part = partition_of(data...);
        std::string form;
        on_all_ranks(ranks_, [&] {
            if (((data.part != part || data.local.shape()[0] != part.count) || ...)) {
                fail(function, "the sharded batches must be divided alike, and keep their numbers of items");
            }
            form = build(jobs_, data.local...);
            job_list larger;
            try {
                (void)build(larger, with_one_more_item(data.local)...);
            } catch (const std::exception&) {
                larger = {};
            }
            schedule(part, std::span(larger.roots));
        });
        require_same(ranks_, form);
    }

    /// Collective. Leaves the sums in the jobs' destinations.
    void run() {
        const masked_traps masked;
        report mine;
        try {
            program_->run();
        } catch (const node_error& e) {
            mine = sites_.report_of(e);
        } catch (...) {
            mine = report_of_exception();
        }
        // The last term counts the ranks that failed, so success costs no second exchange.
        terms_.back() = mine.what.thrown == outcome::kind::success ? 0 : 1;
        if (terms_.back() == 0) for_each_term([](const auto& own, double& term) { term = own; });
        ranks_.sum(terms_);
        if (terms_.back() != 0) agree(ranks_, mine);
        for_each_term([]<class R>(R& own, double term) { own = static_cast<R>(term); });
    }

    [[nodiscard]] std::string explain() const { return text_of(ranks_.size(), " ranks, here ", program_->explain()); }

private:
    void schedule(const ream::mpi::partition& part, std::span<const value> larger) {
        flow_ = std::make_unique<dataflow>(prepare<host_space>(std::span(jobs_.roots), runs::repeatedly));
        program_ = backend<host_space>::compile(*flow_, std::span(jobs_.destinations));
        sites_ = failure_sites(part, std::span(jobs_.roots), larger);
        std::size_t count = 1;
        for (const value& root : jobs_.roots)
            count += bytes_of(root.type()) / static_cast<std::size_t>(root.type().element.real_bytes());
        terms_.resize(count);
    }

    /// Calls `f(own, term)` for each real number of this rank's results and its place in `terms_`.
    template <class Function>
    void for_each_term(Function f) {
        double* term = terms_.data();
        for (std::size_t i = 0; i < jobs_.roots.size(); ++i) {
            const auto visit = [&]<class R>(R* own) {
                for (R* const end = own + bytes_of(jobs_.roots[i].type()) / sizeof(R); own != end;) f(*own++, *term++);
            };
            if (jobs_.roots[i].type().element.is_single_precision()) {
                visit(reinterpret_cast<float*>(jobs_.destinations[i].data()));
            } else {
                visit(reinterpret_cast<double*>(jobs_.destinations[i].data()));
            }
        }
    }

    communicator ranks_;
    job_list jobs_;
    std::unique_ptr<dataflow> flow_;
    std::unique_ptr<program> program_;
    failure_sites sites_;
    std::vector<double> terms_;
};

}  // namespace ream::inline REAM_TARGET::detail::mpi
