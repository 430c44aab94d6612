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

/// A node of a rewritten graph that must run even if nothing reads it, since it can fail.
struct duty {
    /// An output of the node, or a view of such an output.
    value made;
    /// The node of the original graph whose failures are reported through this one. Null for a node that throws by
    /// itself, such as a `take` or a loop.
    const node* reported_as;
};

/// Values that no run changes. A back end computes them once, into memory that the rest of the graph reads.
struct folded_constants {
    /// The values, and the places that they are written to.
    pooled_vector<value> roots;
    pooled_vector<strided_layout> destinations;
    /// Keeps the destinations alive, since a rewrite may drop all that reads one.
    pooled_vector<value> memory;
};

/// Nodes are addressed by `entry`, their position in the order of creation. Values are addressed by `id`, which counts
/// the outputs of all the nodes in that order.
class dataflow {
public:
    /// A contiguous part of a base's memory, read as a row-major array of another shape.
    struct window {
        const shape* extents;
        std::int64_t offset;
    };

    struct value_info {
        const result_type* type;
        /// The entry that made the base.
        int producer;
        /// The id of the value that holds the elements. That is this value itself, unless it is a view or an alias.
        int base;
        /// If set, `map` applies to this window of the base, and the base must be stored in memory.
        const window* recast;
        /// How the value views its base or window. Null if the value is the whole base or window, unchanged.
        const axis_map* map;
        /// A root depends on this value other than through a status, so a failure in it is reported.
        bool checked;
        /// A gradient could flow to this value from a root.
        bool exposed;
        /// Of a base: how many roots and inputs of computing nodes read it.
        int readers = 0;
        /// Of a base: something reads it through a window, so it must be row-major.
        bool has_window = false;

        [[nodiscard]] bool is_whole() const noexcept { return map == nullptr && recast == nullptr; }
    };

    folded_constants constants;
    /// How often the dataflow will run, as far as is known.
    double expected_runs = 1;

    explicit dataflow(std::span<const value> roots)
        : dataflow(pooled_vector<value>(roots.begin(), roots.end()), std::ssize(roots)) {
        mark_uses();
    }

    /// For the graph that a pass has made from `before`. It fails where `before` would, and with the same messages.
    dataflow(pooled_vector<value> roots, std::span<const duty> duties, const dataflow& before)
        : dataflow(with_duties(std::move(roots), duties), before.root_count_) {
        constants = before.constants;
        original_roots_ = before.original_roots_.empty() ? before.roots_ : before.original_roots_;
        sources_ = before.sources_;
        reported_as_ = memory_.make_span<const node*>(std::ssize(entries()));
        for (std::int64_t i = 0; i < std::ssize(duties); ++i) {
            const node* offered = duties[i].reported_as;
            const node*& chosen = reported_as_[values_[walk_.root(root_count_ + i)].producer];
            if (offered != nullptr && (chosen == nullptr || offered->birth() < chosen->birth())) chosen = offered;
        }
    }

    [[nodiscard]] std::span<const graph_walk::entry> entries() const noexcept { return walk_.entries(); }
    [[nodiscard]] std::span<const int> inputs(std::int64_t entry) const noexcept {
        return walk_.inputs(entries()[entry]);
    }
    [[nodiscard]] const node& at(std::int64_t entry) const noexcept { return *entries()[entry].n; }
    [[nodiscard]] int output(std::int64_t entry, std::int64_t j) const noexcept {
        return entries()[entry].first_value + static_cast<int>(j);
    }
    [[nodiscard]] int computing_entries() const noexcept { return computing_entries_; }
    /// Lets a pass see at once that it has nothing to do.
    [[nodiscard]] bool has(node_kind kind) const noexcept { return (kinds_ >> static_cast<int>(kind) & 1) != 0; }
    [[nodiscard]] bool has(node_role role) const noexcept { return (roles_ >> static_cast<int>(role) & 1) != 0; }
    [[nodiscard]] int value_count() const noexcept { return walk_.value_count(); }
    [[nodiscard]] const value_info& operator[](int id) const noexcept { return values_[id]; }
    [[nodiscard]] const shape& shape_of(int id) const noexcept { return values_[id].type->shape; }
    [[nodiscard]] std::int64_t root_count() const noexcept { return root_count_; }
    [[nodiscard]] int root(std::int64_t i) const noexcept { return walk_.root(i); }
    [[nodiscard]] std::span<const node* const> sources() const noexcept { return std::span(sources_); }

    /// The layout of a value, given that of its base.
    [[nodiscard]] strided_layout derive(int id, const strided_layout& base) const noexcept {
        return values_[id].is_whole() ? base : derive_part(values_[id], base);
    }

    /// The strides that a value has in memory, or would have there.
    [[nodiscard]] strided_layout expected_layout(int id) const noexcept {
        const value_info& info = values_[id];
        if (is_memory(at(info.producer))) return derive(id, at(info.producer).parameters<storage>().layout);
        return derive(id, row_major(nullptr, shape_of(info.base), info.type->element.bytes));
    }

    /// The node, as the user built it, whose failures the entry reports. Null if it reports none.
    [[nodiscard]] const node* reported_as(std::int64_t entry) const noexcept {
        if (!original_roots_.empty()) return reported_as_[entry];
        const node& n = at(entry);
        if (n.kind() != node_kind::matrix || !n.has_status() || n.parameters<failure_label>().silent) return nullptr;
        for (std::int64_t j = 0; j < std::ssize(n.results()); ++j) {
            if (values_[output(entry, j)].checked) return &n;
        }
        return nullptr;
    }
    [[nodiscard]] bool reports_failure(std::int64_t entry) const noexcept { return reported_as(entry) != nullptr; }

    /// The entry that computes a value, if the value is a whole output with just one reader; otherwise -1.
    [[nodiscard]] int sole_supplier(int id) const noexcept {
        const value_info& info = values_[id];
        return info.is_whole() && values_[info.base].readers == 1 && computes(at(info.producer)) ? info.producer : -1;
    }

    void require_live_storage() const {
        for (const node* source : sources_) {
            if (source->parameters<storage>().retired) {
                fail("eval", "an array of shape ", source->outputs()[0].shape,
                     " took another shape after this expression was built from it");
            }
        }
    }

private:
    dataflow(pooled_vector<value> walked, std::int64_t root_count)
        : roots_(std::move(walked)),
          root_count_(root_count),
          walk_(roots_, evaluated_inputs),
          values_(memory_.make_span<value_info>(walk_.value_count())) {
        resolve_views();
        for (std::int64_t i = 0; i < root_count; ++i) ++values_[values_[root(i)].base].readers;
    }

    [[nodiscard]] static pooled_vector<value> with_duties(pooled_vector<value> roots, std::span<const duty> duties) {
        for (const duty& d : duties) roots.push_back(d.made);
        return roots;
    }

    [[nodiscard, gnu::noinline]] static strided_layout derive_part(const value_info& info,
                                                                   const strided_layout& base) noexcept {
        if (info.recast == nullptr) return info.map->apply(base, info.type->shape);
        strided_layout run = row_major(base.base, *info.recast->extents, base.element_bytes);
        run.offset = base.offset + info.recast->offset;
        return info.map == nullptr ? run : info.map->apply(run, info.type->shape);
    }

    static void require_value(const variable_state& variable) {
        const char* role = variable.stands_for;
        if (role == nullptr) return;
        fail<error>("eval", "this expression depends on ", role,
                    ". Keep it lazy: branch with where(mask, a, b), index with take(x, indices, axis), and apply a "
                    "function of your own with elementwise<Function>(x)");
    }

    void resolve_views() {
        sources_.reserve(8);
        for (std::int64_t entry = 0; entry < std::ssize(entries()); ++entry) {
            const node& n = at(entry);

            kinds_ |= 1U << static_cast<int>(n.kind());
            roles_ |= 1U << static_cast<int>(n.op().role);
            if (n.kind() == node_kind::source) sources_.push_back(&n);
            if (n.kind() == node_kind::variable) require_value(n.parameters<variable_state>());
            if (computes(n)) {
                ++computing_entries_;
                for (const int input : inputs(entry)) ++values_[values_[input].base].readers;
            }
            for (std::int64_t j = 0; j < std::ssize(n.outputs()); ++j) {
                const int id = output(entry, j);
                value_info& info = values_[id];
                info = is_memory(n) || computes(n)
                           ? value_info{nullptr, static_cast<int>(entry), id, nullptr, nullptr, false, false}
                           : values_[inputs(entry)[j]];
                info.type = &n.outputs()[j];
                if (n.kind() == node_kind::recast) open_window(info, inputs(entry)[0]);
                if (n.kind() != node_kind::view) continue;
                const axis_map& map = n.parameters<axis_map>();
                info.map = info.map == nullptr ? &map : memory_.make<axis_map>(info.map->then(map));
            }
        }
    }

    void open_window(value_info& info, int input) {
        const std::int64_t offset = expected_layout(input).offset - expected_layout(info.base).offset;
        info.recast = memory_.make<window>(window{&info.type->shape, offset});
        info.map = nullptr;
        values_[info.base].has_window = true;
    }

    /// Sets `checked` and `exposed`, from the roots back. Throws if evaluation would cut the gradient of an open
    /// variable.
    void mark_uses() {
        for (std::int64_t i = 0; i < root_count(); ++i) values_[root(i)].checked = values_[root(i)].exposed = true;
        for (std::int64_t entry = std::ssize(entries()) - 1; entry >= 0; --entry) {
            const node& n = at(entry);
            bool checked = false, exposed = false;
            for (std::int64_t j = 0; j < std::ssize(n.outputs()); ++j) {
                const bool is_status = n.has_status() && j + 1 == std::ssize(n.outputs());
                checked = checked || (values_[output(entry, j)].checked && !is_status);
                exposed = exposed || values_[output(entry, j)].exposed;
            }
            if (exposed && n.kind() == node_kind::variable && n.parameters<variable_state>().open) {
                fail<error>("eval",
                            "this expression depends on an argument of grad, and evaluating it would cut the "
                            "gradient; keep it lazy, or evaluate stop_gradient(x)");
            }
            for (const int input : inputs(entry)) {
                values_[input].checked = values_[input].checked || checked;
                values_[input].exposed = values_[input].exposed || (exposed && n.kind() != node_kind::constant);
            }
        }
    }

    /// The roots, then one value for each duty.
    pooled_vector<value> roots_;
    std::int64_t root_count_;
    graph_walk walk_;
    arena memory_;
    std::span<value_info> values_;
    int computing_entries_ = 0;
    unsigned kinds_ = 0, roles_ = 0;
    pooled_vector<const node*> sources_;
    /// Set in a rewritten graph. It keeps the original nodes alive, since errors name them.
    pooled_vector<value> original_roots_;
    std::span<const node*> reported_as_;
};

}  // namespace ream::inline REAM_TARGET::detail
