// Cuts a dataflow into stages that become generated kernels, and the nodes between them, which run by their own
// lowerings.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>

#include "kernel.hpp"
#include "known_constants.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

[[nodiscard]] inline bool may_generate(const ream::cuda::context_settings& settings) {
    return settings.compiles != ream::cuda::compilation::never && has_nvrtc();
}

[[nodiscard]] inline bool may_generate(const dataflow& flow, const ream::cuda::context_settings& settings) {
    return flow.computing_entries() > 0 && flow.computing_entries() <= most_generated_nodes && may_generate(settings);
}

/// Whether generating kernels pays. A long graph takes seconds to compile, and even tracing it takes as long as
/// launching it node by node, so it must have much work to do.
[[nodiscard]] inline bool repays_generating(const dataflow& flow, const ream::cuda::context_settings& settings) {
    if (!may_generate(flow, settings)) return false;
    if (settings.compiles == ream::cuda::compilation::always || flow.computing_entries() <= most_nodes_of_a_short_graph)
        return true;
    return any_entry(flow, [&](int entry) { return has_much_work(flow.at(entry), flow.expected_runs); });
}

class stage_list final : stage_surroundings {
public:
    /// What is queued as one step: a generated kernel with all its nodes, or a single node.
    struct unit {
        std::span<const int> entries;
        const generated_kernel* kernel = nullptr;
        /// Completes "not compiled: ...", if a kernel was tried.
        const char* why_not = nullptr;
    };

    /// In an order in which they can run.
    pooled_vector<unit> units;

    stage_list(const dataflow& flow, std::span<const strided_layout> destinations, context& on, bool generates,
               const pass_target& passes)
        : flow_(flow),
          destinations_(destinations),
          on_(on),
          passes_(passes),
          constants_(flow.constants, passes_),
          unit_of_(memory_.make_span<int>(std::ssize(flow.entries()))) {
        const auto joins = memory_.make_span<bool>(std::ssize(unit_of_)),
                   stays_whole = memory_.make_span<bool>(std::ssize(unit_of_));
        for (int entry = 0; entry < std::ssize(joins); ++entry) {
            joins[entry] = generates && computes(flow.at(entry)) && may_join(flow.at(entry));
            stays_whole[entry] = !joins[entry];
        }
        joins_ = joins;
        const auto order = plan_.emplace(flow, joins, stays_whole, memory_).order();
        note_readers();
        for (index begin = 0, end = 0; begin < std::ssize(order); begin = end) {
            end = plan_->end_of_run(begin);
            const index items = (*plan_)[order[begin]].items;
            items > 0 ? add(begin, end, items) : add_whole(begin, end);
        }
    }

    [[nodiscard]] const generated_kernel* kernel_of(int entry) const noexcept {
        return computes(flow_.at(entry)) ? units.data()[unit_of_[entry]].kernel : nullptr;
    }

    /// Whether a value that is not a view is computed and read only inside one kernel, and so needs no memory.
    [[nodiscard]] bool stays_in_kernel(int id) const noexcept {
        const int producer = flow_[id].producer;
        return kernel_of(producer) != nullptr && !readers_[id].is_root &&
               (readers_[id].last < 0 || unit_of_[plan_->order()[readers_[id].last]] == unit_of_[producer]);
    }

    /// Whether `axis` is the outermost lane axis of every node, so that a range along it is a range of the kernel's
    /// items.
    [[nodiscard]] bool counts_items_along(const unit& u, int axis) const noexcept {
        return std::all_of(u.entries.begin(), u.entries.end(),
                           [&](int entry) { return (*plan_)[entry].lanes >> axis == 1; });
    }

private:
    struct readers {
        /// The position of the value's last reader in the order of the nodes, or -1.
        index last = -1;
        bool is_root = false, overwrites_input = false;
    };

    /// Whether a node may be part of a generated kernel.
    [[nodiscard]] bool may_join(const node& n) const {
        // A long vector would be all the work of one thread here, but the node's own lowering spreads it over many.
        const index longest = std::min(on_.settings().largest_small, most_elements_of_an_item);
        const auto is_small = [&](const shape& s) {
            // Empty matrices are allowed, because a kernel may be given an empty operand, or leave an output empty.
            if (works_on_matrices(n)) return batch_size(s) > 0 && has_small_matrices(s, on_.settings());
            return s.size() > 0 && rows(s) * cols(s) <= longest * longest;
        };
        if (n.kind() == node_kind::loop) return n.parameters<loop_op>().body->carries > 0 && is_small(loop_shape(n));
        const bool only_moves = n.kind() == node_kind::scatter || n.kind() == node_kind::reshape;
        return (only_moves || n.op().trace != nullptr) && !n.inputs().empty() && n.inputs()[0].shape().size() > 0 &&
               !is_left_to_library(n) &&
               std::all_of(n.inputs().begin(), n.inputs().end(), [&](const value& x) { return is_small(x.shape()); }) &&
               std::all_of(n.outputs().begin(), n.outputs().end(),
                           [&](const result_type& t) { return is_small(t.shape); });
    }

    [[nodiscard]] bool is_left_to_library(const node& n) const {
        if (n.kind() != node_kind::matrix || on_.settings().small_matrices == ream::cuda::strategy::threads)
            return false;
        return probe(n, on_).split != nullptr;
    }

    void admit(const node& n) override {
        if (is_left_to_library(n)) refuse("a decomposition is left to the libraries");
        // A complex product is four real ones.
        const bool is_complex = works_on_matrices(n) && n.inputs()[0].type().element.kind == element_kind::complex;
        if (is_complex && 4 * operations_of(n, ~matrix_axes) > most_traced_for_a_matrix)
            refuse("its matrices are too large");
    }

    void note_readers() {
        readers_ = memory_.make_span<readers>(flow_.value_count());
        position_of_ = memory_.make_span<index>(std::ssize(unit_of_));
        zeros_ = memory_.make_span<int>(flow_.value_count());
        for (index k = 0; k < std::ssize(plan_->order()); ++k) {
            position_of_[plan_->order()[k]] = k;
            for (const int input : flow_.inputs(plan_->order()[k])) readers_[flow_[input].base].last = k;
        }
        for (index i = 0; i < std::ssize(destinations_); ++i) {
            readers& r = readers_[flow_[flow_.root(i)].base];
            r.is_root = true;
            for (const node* source : flow_.sources())
                r.overwrites_input =
                    r.overwrites_input || overlap(destinations_[i], source->parameters<storage>().layout);
        }
    }

    /// Where a value lies, as seen from the stage that is being traced. Every computed value in memory is row-major.
    [[nodiscard]] location home_of(int id) override {
        const node& producer = flow_.at(flow_[id].producer);
        if (is_memory(producer)) {
            strided_layout layout = producer.parameters<storage>().layout;
            char* const known = producer.kind() == node_kind::literal ? layout.base : constants_.copy_of(layout);
            if (known != nullptr) layout.base = known;
            return location::of_array(known != nullptr ? location::kind::constant : location::kind::memory,
                                      flow_[id].type->element, layout);
        }
        const readers& r = readers_[id];
        if (position_of_[flow_[id].producer] < traced_begin_) return unplaced_home(flow_, id);
        // The careful program may run an item again, and would then read an input that was already overwritten.
        if (r.overwrites_input) refuse("it updates an array in place");
        return r.is_root || r.last >= traced_end_ ? unplaced_home(flow_, id) : location{};
    }

    /// Adds nodes that have no batch. Consecutive small ones become a kernel of one item.
    void add_whole(index begin, index end) {
        const auto is_small = [&](int entry) {
            const node& n = flow_.at(entry);
            const auto is_window = [&](int id) {
                return flow_[id].recast != nullptr && computes(flow_.at(flow_[id].producer));
            };
            const bool is_short = n.kind() == node_kind::loop || operations_of(n, 0) <= most_traced_for_a_matrix;
            return joins_[entry] && is_short && loop_shape(n).size() <= most_elements_of_an_item &&
                   std::none_of(flow_.inputs(entry).begin(), flow_.inputs(entry).end(), is_window);
        };
        while (begin < end) {
            index last = begin;
            while (last < end && is_small(plan_->order()[last])) ++last;
            last > begin ? add(begin, last, 1) : add_unit({entries_in(begin, ++last)});
            begin = last;
        }
    }

    /// Adds the nodes [begin, end) as one kernel or several. A stage that is refused is cut before the node that was at
    /// fault, or in half if no single node was.
    void add(index begin, index end, index items) {
        // After a stage was halved, the next kernel will be about as long, so tracing all the remaining nodes again
        // would be wasted.
        for (index longest = end - begin; begin < end;) {
            index last = std::min(end, begin + longest);
            bool was_halved = false;
            while (!try_to_add(begin, last, items, was_halved)) {
            }
            longest = was_halved ? 2 * (last - begin) : std::min(end - begin, 2 * longest);
            begin = last;
        }
    }

    /// Adds the nodes [begin, end), perhaps after lowering `end`. Returns false if it has only lowered `end`, and must
    /// be called again.
    [[nodiscard]] bool try_to_add(index begin, index& end, index items, bool& was_halved) {
        const std::span<const int> entries = entries_in(begin, end);
        if (!gains_from_kernel(entries, items)) return add_each(entries, nullptr);
        traced_begin_ = begin;
        traced_end_ = end;
        try {
            auto made = std::make_unique<generated_kernel>(stage_source{flow_, *plan_, entries, passes_, zeros_},
                                                           static_cast<stage_surroundings&>(*this), items);
            if (!made->load(on_.device())) return add_each(entries, "NVRTC refused it");
            made->number = std::ssize(kernels_) + 1;
            add_unit({entries, kernels_.emplace_back(std::move(made)).get()});
            return true;
        } catch (const refusal& refused) {
            if (std::ssize(entries) > 1 && refused.position != 0) {
                was_halved = was_halved || refused.position < 0;
                end = begin + (refused.position > 0 ? refused.position : std::ssize(entries) / 2);
                return false;
            }
            end = begin + 1;
            add_unit({entries_in(begin, end), nullptr, refused.reason});
            return true;
        }
    }

    /// The lowerings of elementwise work have a thread for each element. They beat a generated kernel on a single node,
    /// and on items with many elements.
    [[nodiscard]] bool gains_from_kernel(std::span<const int> entries, index items) const noexcept {
        index longest = 0;
        for (const int entry : entries) {
            const node& n = flow_.at(entry);
            if (works_on_matrices(n) || n.kind() == node_kind::loop) return true;
            longest = std::max(longest, loop_shape(n).size() / items);
        }
        return std::ssize(entries) > 1 && longest <= longest_elementwise_item;
    }

    bool add_each(std::span<const int> entries, const char* why_not) {
        for (const int& entry : entries) add_unit({{&entry, 1}, nullptr, why_not});
        return true;
    }

    [[nodiscard]] std::span<const int> entries_in(index begin, index end) const noexcept {
        return plan_->order().subspan(begin, end - begin);
    }

    void add_unit(const unit& made) {
        for (const int entry : made.entries) unit_of_[entry] = static_cast<int>(units.size());
        units.push_back(made);
    }

    const dataflow& flow_;
    std::span<const strided_layout> destinations_;
    context& on_;
    const pass_target passes_;
    arena memory_;
    known_constants constants_;
    std::optional<lane_plan> plan_;
    /// By entry.
    std::span<int> unit_of_;
    std::span<index> position_of_;
    std::span<const bool> joins_;
    /// By value.
    std::span<readers> readers_;
    std::span<int> zeros_;
    index traced_begin_ = 0, traced_end_ = 0;
    pooled_vector<std::unique_ptr<generated_kernel>> kernels_;
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
