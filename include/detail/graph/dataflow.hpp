// A graph made ready for any back end: nodes in order, and every view resolved to the value that holds its elements.
#pragma once

#include <cstdint>

#include "leaves.hpp"
#include "walk.hpp"

namespace ream::inline REAM_TARGET::detail {

[[nodiscard]] inline bool is_memory(const node& n) noexcept {
    return n.kind() == node_kind::source || n.kind() == node_kind::literal;
}
[[nodiscard]] inline bool computes(const node& n) noexcept { return n.kind() >= node_kind::map; }

class dataflow {
public:
    struct value_info {
        const result_type* type;
        /// The entry that made this value, or for a view or alias its base.
        int producer;
        /// The value that holds the elements: itself, unless this is a view or an alias.
        int base;
        /// Null if this is all of the base, unchanged.
        const axis_map* map;
        /// More than a status depends on it, so a failure in it is reported.
        bool checked;
        /// A gradient could flow to it from a root.
        bool exposed;
        /// Of a base: the roots and the inputs of computing nodes that read it.
        int readers = 0;
    };

    explicit dataflow(list<const value> roots)
        : roots_(roots.begin(), roots.end()),
          walk_(list_of(roots_), evaluated_inputs),
          values_(memory_.make_list<value_info>(walk_.value_count())) {
        resolve_views();
        mark_uses();
    }

    [[nodiscard]] list<const graph_walk::entry> entries() const noexcept { return walk_.entries(); }
    [[nodiscard]] list<const int> inputs(std::int64_t entry) const noexcept { return walk_.inputs(entries()[entry]); }
    [[nodiscard]] const node& at(std::int64_t entry) const noexcept { return *entries()[entry].n; }
    [[nodiscard]] int output(std::int64_t entry, std::int64_t j) const noexcept {
        return entries()[entry].first_value + static_cast<int>(j);
    }
    [[nodiscard]] int value_count() const noexcept { return walk_.value_count(); }
    [[nodiscard]] const value_info& operator[](int id) const noexcept { return values_[id]; }
    [[nodiscard]] const shape& shape_of(int id) const noexcept { return values_[id].type->shape; }
    [[nodiscard]] std::int64_t root_count() const noexcept { return list_of(roots_).count; }
    [[nodiscard]] int root(std::int64_t i) const noexcept { return walk_.root(i); }
    [[nodiscard]] list<const node* const> sources() const noexcept { return list_of(sources_); }

    /// The layout of a value, given that of its base.
    [[nodiscard]] tensor derive(int id, const tensor& base) const noexcept {
        return values_[id].map == nullptr ? base : values_[id].map->apply(base, shape_of(id));
    }

    /// The strides that a value has in memory, or would have there.
    [[nodiscard]] tensor expected_layout(int id) const noexcept {
        const value_info& info = values_[id];
        if (is_memory(at(info.producer))) return derive(id, at(info.producer).parameters<storage>().layout);
        return derive(id, row_major(nullptr, shape_of(info.base), info.type->element.bytes));
    }

    /// Whether the entry's failures are reported.
    [[nodiscard]] bool reports_failure(std::int64_t entry) const noexcept {
        const node& n = at(entry);
        if (n.kind() != node_kind::matrix || !n.has_status() || n.parameters<failure_label>().silent) return false;
        for (std::int64_t j = 0; j + 1 < n.outputs().count; ++j) {
            if (values_[output(entry, j)].checked) return true;
        }
        return false;
    }

    void require_live_storage() const {
        for (const node* source : sources_) {
            if (source->parameters<storage>().retired) {
                fail("eval", "an array of shape ", source->outputs()[0].shape,
                     " took another shape after this expression was built from it");
            }
        }
    }

    /// Whether results may go straight to these places: nothing throws, and no element is written before it is read.
    [[nodiscard]] bool may_write_directly(list<const tensor> destinations, on_failure policy) const noexcept {
        bool only_maps = true;
        for (std::int64_t entry = 0; entry < entries().count; ++entry) {
            only_maps = only_maps && (!computes(at(entry)) || at(entry).kind() == node_kind::map);
            if (at(entry).kind() == node_kind::indexed || at(entry).kind() == node_kind::loop) return false;
            if (policy == on_failure::raise && reports_failure(entry)) return false;
        }
        for (const tensor& destination : destinations) {
            for (const node* source : sources_) {
                if (!overlap(destination, source->parameters<storage>().layout)) continue;
                return destinations.count == 1 && only_maps && is_read_in_place(destination);
            }
        }
        return true;
    }

private:
    [[nodiscard]] bool is_read_in_place(const tensor& destination) const noexcept {
        const value_info& result = values_[root(0)];
        if (result.map != nullptr || at(result.producer).kind() != node_kind::map) return false;
        for (std::int64_t entry = 0; entry < entries().count; ++entry) {
            for (const int input : inputs(entry)) {
                if (!computes(at(entry)) || !is_memory(at(values_[input].producer))) continue;
                const tensor read = expected_layout(input);
                if (read != destination && overlap(read, destination)) return false;
            }
        }
        return true;
    }

    static void require_value(const variable_state& variable) {
        const char* role = variable.stands_for;
        if (role == nullptr) return;
        fail<error>("eval", "this expression depends on ", role,
                    ". Keep it lazy: branch with where(mask, a, b), index with take(x, indices, axis), and apply a "
                    "function of your own with elementwise<Function>(x)");
    }

    void resolve_views() {
        for (std::int64_t entry = 0; entry < entries().count; ++entry) {
            const node& n = at(entry);
            if (n.kind() == node_kind::source) sources_.push_back(&n);
            if (n.kind() == node_kind::variable) require_value(n.parameters<variable_state>());
            for (std::int64_t j = 0; j < n.outputs().count; ++j) {
                const int id = output(entry, j);
                value_info& info = values_[id];
                info = is_memory(n) || computes(n)
                           ? value_info{nullptr, static_cast<int>(entry), id, nullptr, false, false}
                           : values_[inputs(entry)[j]];
                info.type = &n.outputs()[j];
                if (n.kind() != node_kind::view) continue;
                const axis_map& map = n.parameters<axis_map>();
                info.map = info.map == nullptr ? &map : memory_.make<axis_map>(info.map->then(map));
            }
        }
    }

    void mark_uses() {
        for (std::int64_t i = 0; i < root_count(); ++i) {
            values_[root(i)].checked = values_[root(i)].exposed = true;
            ++values_[values_[root(i)].base].readers;
        }
        for (std::int64_t entry = entries().count - 1; entry >= 0; --entry) {
            const node& n = at(entry);
            bool checked = false, exposed = false;
            for (std::int64_t j = 0; j < n.outputs().count; ++j) {
                const bool is_status = n.has_status() && j + 1 == n.outputs().count;
                checked = checked || (values_[output(entry, j)].checked && !is_status);
                exposed = exposed || values_[output(entry, j)].exposed;
            }
            if (exposed && n.kind() == node_kind::variable && n.parameters<variable_state>().open) {
                fail<error>("eval",
                            "this expression depends on an argument of grad, and evaluating it would cut the "
                            "gradient; keep it lazy, or evaluate stop_gradient(x)");
            }
            for (const int input : inputs(entry)) {
                values_[values_[input].base].readers += computes(n) ? 1 : 0;
                values_[input].checked = values_[input].checked || checked;
                values_[input].exposed = values_[input].exposed || (exposed && n.kind() != node_kind::constant);
            }
        }
    }

    pooled_vector<value> roots_;
    graph_walk walk_;
    arena memory_;
    list<value_info> values_;
    pooled_vector<const node*> sources_;
};

}  // namespace ream::inline REAM_TARGET::detail
