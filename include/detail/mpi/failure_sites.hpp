// Translates the index of a failed matrix on one rank to its index in the whole batch.
// That needs the axis along which the operation is sharded. It is found by building the same function on one more item,
// and seeing which axis grows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "../../ream/mpi/sharded.hpp"
#include "../engine/failure.hpp"
#include "../graph/loop.hpp"
#include "agreement.hpp"

namespace ream::inline REAM_TARGET::detail::mpi {

class failure_sites {
public:
    failure_sites() = default;

    /// `grown` are the roots of the function on one more item, and empty if it could not be built. The nodes under
    /// `roots` must outlive this object.
    failure_sites(const ream::mpi::partition& part, std::span<const value> roots, std::span<const value> grown)
        : part_(part) {
        const auto own = fallible_nodes(roots), larger = fallible_nodes(grown);
        bool alike = true;
        for (std::size_t i = 0; i < own.size(); ++i) {
            alike = alike && i < larger.size() && &own[i]->op() == &larger[i]->op();
            sites_.push_back({own[i], alike ? growing_axis(statuses_of(*own[i]), statuses_of(*larger[i])) : unknown});
        }
    }

    /// To be called while `e` is being handled.
    [[nodiscard]] report report_of(const node_error& e) const {
        report told = report_of_exception();
        const auto [position, axis] = find(*e.culprit);
        told.what.operation = position;
        if (axis == replicated) told.what.index = e.index();
        if (axis < 0) return told;

        const shape& local = statuses_of(*e.culprit);
        const std::int64_t inner = size_along(local, only(axis) - 1), outer = e.index() / inner / part_.count;
        told.what.index = e.index() + (outer * (part_.total - part_.count) + part_.first) * inner;
        told.what.is_sharded = 1;
        const result_type whole{with_extent(local, axis, part_.total), element_of<std::int32_t>};
        told.message = [whole, label = e.culprit->parameters<failure_label>(), first = told.what.index,
                        status = e.status](std::int64_t count) {
            return message_for(whole, label, first, count, status);
        };
        return told;
    }

private:
    /// In place of an axis: every rank has the same matrices, or the sharded axis could not be found.
    static constexpr int replicated = -1, unknown = -2;

    struct site {
        const node* n;
        int axis;
    };

    [[nodiscard]] static const shape& statuses_of(const node& n) noexcept { return n.outputs().end()[-1].shape; }

    /// The nodes that can fail, including those in the bodies of loops, in the order that they were built.
    [[nodiscard]] static std::vector<const node*> fallible_nodes(std::span<const value> results) {
        pooled_vector<value> roots(results.begin(), results.end());
        for (std::vector<const node*> opened, found;; found.clear()) {
            const pooled_vector<value> walked = roots;
            const graph_walk walk(walked, evaluated_inputs);
            for (const auto& entry : walk.entries()) {
                const node& n = *entry.n;
                if (n.kind() == node_kind::matrix && n.has_status()) found.push_back(&n);
                if (n.kind() != node_kind::loop || std::count(opened.begin(), opened.end(), &n) > 0) continue;
                opened.push_back(&n);
                for (const value& result : n.parameters<loop_op>().body->graph.results()) roots.push_back(result);
            }
            if (roots.size() == walked.size()) return found;
        }
    }

    [[nodiscard]] int growing_axis(const shape& own, const shape& larger) const {
        if (own == larger) return replicated;
        for (int axis = first_batch_axis; axis < own.rank(); ++axis) {
            if (extent(own, axis) == part_.count && with_extent(own, axis, part_.count + 1) == larger) return axis;
        }
        return unknown;
    }

    /// The position and sharded axis of the culprit's site. A loop runs copies of its body's nodes, which can be
    /// matched only by their operation and shape.
    [[nodiscard]] std::pair<std::int64_t, int> find(const node& culprit) const {
        std::pair<std::int64_t, int> found{-1, unknown};
        for (std::int64_t i = 0; i < std::ssize(sites_); ++i) {
            const auto& [n, axis] = sites_.data()[i];
            if (n == &culprit) return {i, axis};
            if (&n->op() != &culprit.op() || statuses_of(*n) != statuses_of(culprit)) continue;
            found =
                found.first < 0 ? std::pair{i, axis} : std::pair{found.first, found.second == axis ? axis : unknown};
        }
        return found;
    }

    /// The message that a single rank holding the whole batch would have given.
    [[nodiscard]] static std::string message_for(const result_type& statuses, const failure_label& label,
                                                 std::int64_t first, std::int64_t count, int status) {
        static constexpr operation unevaluated{};
        const value whole = node::make(unevaluated, nullptr, {}, {&statuses, 1}, &label, sizeof label);
        try {
            failure{&whole.producer(), first, count, status}.raise();
        } catch (const linalg_error& e) {
            return e.what();
        }
    }

    ream::mpi::partition part_{};
    std::vector<site> sites_;
};

}  // namespace ream::inline REAM_TARGET::detail::mpi
