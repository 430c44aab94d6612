// Proves that two traces of one function do the same work, the second on a larger batch. `scan` asks this before it
// broadcasts a carry. The traces can differ: an axis that is counted from the first, as in `sum(x, 1)`, is another axis
// once x has a batch.
#pragma once

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "leaves.hpp"
#include "parameters.hpp"

namespace ream::inline REAM_TARGET::detail {

[[nodiscard]] inline bool lacks_only_batch(const shape& s, const shape& whole) noexcept {
    return broadcasts_to(s, whole) && (differing_axes(s, whole) & matrix_axes) == 0;
}

/// `few` are values of the trace on the smaller batch, and `more` those of the other trace. The constructor takes the
/// placeholders, and assumes that each of `more` is a broadcast of its partner in `few`. `gives` then says whether the
/// same holds for the results. It says false if in doubt.
class same_work {
public:
    same_work(std::span<const value> few, std::span<const value> more) {
        for (std::int64_t i = 0; i < std::ssize(few); ++i) matched_.emplace(&few[i].producer(), &more[i].producer());
    }

    [[nodiscard]] bool gives(std::span<const value> few, std::span<const value> more) {
        if (!expect(few, more)) return false;
        while (!pending_.empty()) {
            const auto [a, b] = pending_.back();
            pending_.pop_back();
            if (&a->op() != &b->op() || !same_parameters(*a, *b) || !expect(a->inputs(), b->inputs())) return false;
        }
        return true;
    }

private:
    [[nodiscard]] bool expect(std::span<const value> few, std::span<const value> more) {
        return std::equal(few.begin(), few.end(), more.begin(), more.end(), [&](const value& x, const value& y) {
            const value &a = unbroadcast(x), &b = unbroadcast(y);
            if (!lacks_only_batch(x.shape(), y.shape()) || !lacks_only_batch(a.shape(), b.shape())) return false;
            const std::pair nodes{&a.producer(), &b.producer()};
            if (a != b && matched_.insert(nodes).second) pending_.push_back(nodes);
            return a.output() == b.output();
        });
    }

    [[nodiscard]] static const value& unbroadcast(const value& x) {
        const node& n = x.producer();
        if (n.kind() != node_kind::view) return x;
        const shape& base = n.inputs()[0].shape();
        const bool moves_nothing =
            broadcasts_to(base, x.shape()) && agree(n.parameters<axis_map>(), {}, long_axes(base));
        return moves_nothing ? unbroadcast(n.inputs()[0]) : x;
    }

    [[nodiscard]] static bool agree(const axis_map& a, const axis_map& b, axis_set axes) noexcept {
        for (int k = 0; k < max_rank; ++k) {
            if (contains(axes, k) && (a.driver[k] != b.driver[k] || a.start[k] != b.start[k] || a.step[k] != b.step[k]))
                return false;
        }
        return true;
    }

    /// The options of a matrix operation do not depend on the batch, so they are not compared.
    [[nodiscard]] static bool same_parameters(const node& a, const node& b) {
        const auto input_axes = [](const node& n) { return long_axes(n.inputs()[0].shape()); };
        const auto folded = [&](const node& n) { return folded_axes(n) & input_axes(n); };
        const auto is_placeholder = [](const node& n) { return n.parameters<variable_state>().stands_for != nullptr; };
        switch (a.kind()) {
            case node_kind::source:
            case node_kind::literal: return same_memory(a, b);
            case node_kind::variable: return !is_placeholder(a) && !is_placeholder(b);
            case node_kind::view: return agree(a.parameters<axis_map>(), b.parameters<axis_map>(), input_axes(a));
            case node_kind::map: return std::memcmp(a.parameter_bytes(), b.parameter_bytes(), a.parameter_size()) == 0;
            case node_kind::reduction:
            case node_kind::sum: return folded(a) == folded(b);
            case node_kind::scatter: return same_places(a, b);
            case node_kind::indexed: return indexed_axis(a) == indexed_axis(b);
            case node_kind::loop:
            case node_kind::opaque: return false;
            default: return true;
        }
    }

    [[nodiscard]] static bool same_memory(const node& a, const node& b) {
        const storage &x = a.parameters<storage>(), &y = b.parameters<storage>();
        const shape &few = a.outputs()[0].shape, &more = b.outputs()[0].shape;
        for (int k = 0; k < more.rank(); ++k) {
            if (extent(more, k) != 1 && y.layout.stride[k] != (extent(few, k) == 1 ? 0 : x.layout.stride[k]))
                return false;
        }
        if (x.layout.offset != y.layout.offset) return false;
        if (a.kind() == node_kind::source) return x.layout.base == y.layout.base;
        return std::equal(x.layout.base, x.layout.base + x.owned_bytes, y.layout.base, y.layout.base + y.owned_bytes);
    }

    [[nodiscard]] static bool same_places(const node& a, const node& b) {
        const shape &few = a.outputs()[0].shape, &more = b.outputs()[0].shape;
        for (std::int64_t i = 0; i < std::min(std::ssize(a.inputs()), std::ssize(b.inputs())); ++i) {
            const axis_map& place = b.parameters<scatter_header>().place(i);
            if (!agree(a.parameters<scatter_header>().place(i), place, long_axes(few)) ||
                !agree(place, {}, differing_axes(few, more)))
                return false;
        }
        return true;
    }

    std::set<std::pair<const node*, const node*>> matched_;
    pooled_vector<std::pair<const node*, const node*>> pending_;
};

}  // namespace ream::inline REAM_TARGET::detail
