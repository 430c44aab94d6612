// What all passes share: the facts that they are given about the back end, and `rewriter`, which builds the new graph.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "../graph/dataflow.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

enum class runs : bool { once, repeatedly };

/// A batch of narrow products or solves that could be done as one wide one. The back end says whether that pays.
struct thin_work {
    enum class form : std::uint8_t { product, solve, sum_of_products };

    form what;
    /// The type of the matrix that the items share or, for a sum of products, of the sum.
    const result_type& common;
    /// The columns that each item brings, and the number of items.
    std::int64_t columns, items;
};

using widening_policy = bool (*)(const thin_work& work);

/// What a pass may know of the back end and of the evaluation.
struct pass_target {
    runs how_often;
    widening_policy gains_by_widening;
    /// Whether m x k by k x n products run side by side in SIMD lanes. Null if none do.
    bool (*multiplies_in_lanes)(std::int64_t m, std::int64_t k, std::int64_t n);
    /// A graph that runs once is rewritten only if its nodes average at least this many arithmetic operations.
    double least_work_per_node;
    /// The back end's `reshape_op`.
    const operation* copy;
    value (*allocate)(const result_type& type);
    /// A pass of the back end's own, if it has one. It runs late, so nothing that it builds is shared, folded or
    /// widened.
    std::optional<dataflow> (*own_pass)(const dataflow& flow, const pass_target& target) = nullptr;
};

/// A pass returns no dataflow if it has nothing to change, and it must find that out quickly.
using pass = std::optional<dataflow> (*)(const dataflow& flow, const pass_target& target);

/// Builds a graph again, entry by entry, so that the new nodes keep the order of the old. Aliases are left out.
class rewriter {
public:
    explicit rewriter(const dataflow& flow)
        : flow_(flow),
          values_(static_cast<std::size_t>(flow.value_count())),
          built_(static_cast<std::size_t>(std::ssize(flow.entries()))) {}

    /// Calls `change(rewriter, entry)` for each computing entry. An entry that `change` does not build is kept.
    template <class Change>
    [[nodiscard]] static dataflow rewrite(const dataflow& flow, const Change& change) {
        rewriter r(flow);
        r.build_all(change);
        return r.finish();
    }

    template <class Change>
    void build_all(const Change& change) {
        for (int entry = 0; entry < std::ssize(flow_.entries()); ++entry) {
            if (!computes(flow_.at(entry)) || is_built(entry)) continue;
            const derivative_scope like_the_original(flow_.at(entry).is_derivative());
            change(*this, entry);
            if (!is_built(entry)) keep(entry);
        }
    }

    /// The new graph. Its roots are the old ones, unless others are given.
    [[nodiscard, gnu::noinline]] dataflow finish(pooled_vector<value> roots = {}) {
        for (std::int64_t i = std::ssize(roots); i < flow_.root_count(); ++i) roots.push_back((*this)[flow_.root(i)]);
        return {std::move(roots), duties_, flow_};
    }

    /// The new value in place of the old value `id`, whose producer must have been built.
    [[nodiscard, gnu::noinline]] const value& operator[](int id) {
        const dataflow::value_info& info = flow_[id];
        value &base = values_.data()[info.base], &own = values_.data()[id];
        if (is_memory(flow_.at(info.producer)) && !base) base = value(flow_.at(info.producer), 0);
        if (info.map == nullptr) return base;
        if (!own) own = make_view(base, *info.map, info.type->shape, nullptr);
        return own;
    }

    [[nodiscard, gnu::noinline]] pooled_vector<value> inputs(int entry) {
        pooled_vector<value> all;
        all.reserve(static_cast<std::size_t>(std::ssize(flow_.inputs(entry))));
        for (const int id : flow_.inputs(entry)) all.push_back((*this)[id]);
        return all;
    }

    /// Builds the entry's own operation on the `given` inputs, unless the entry is built already.
    [[gnu::noinline]] void keep_on(int entry, std::span<const value> given) {
        if (is_built(entry)) return;
        const node& n = flow_.at(entry);
        const value made = n.with_shapes(given, n.outputs());
        for (int j = 0; j < std::ssize(n.outputs()); ++j) values_.data()[flow_.output(entry, j)] = made.sibling(j);
        conclude(entry);
    }

    /// Puts `outputs` in place of the entry's outputs. Each must keep its type, unless the pass rebuilds all its
    /// readers.
    [[gnu::noinline]] void replace(int entry, const replacement& outputs) {
        std::copy(outputs.begin(), outputs.end(), values_.begin() + flow_.output(entry, 0));
        conclude(entry);
    }

private:
    [[nodiscard]] bool is_built(int entry) const noexcept { return built_.data()[entry] != 0; }

    [[gnu::noinline]] void keep(int entry) {
        const pooled_vector<value> given = inputs(entry);
        keep_on(entry, given);
    }

    /// Marks the entry as built. If it can fail or throw, it becomes a duty of the new graph.
    void conclude(int entry) {
        built_.data()[entry] = 1;
        const node &n = flow_.at(entry), *named = flow_.reported_as(entry);
        if (named != nullptr || n.kind() == node_kind::indexed || has_own_program(n.kind()))
            duties_.push_back({values_.data()[flow_.output(entry, std::ssize(n.outputs()) - 1)], named});
    }

    const dataflow& flow_;
    pooled_vector<value> values_;
    pooled_vector<char> built_;
    pooled_vector<duty> duties_;
};

/// Whether `test(entry)` holds for any computing entry.
template <class Test>
[[nodiscard]] bool any_entry(const dataflow& flow, const Test& test) {
    for (int entry = 0; entry < std::ssize(flow.entries()); ++entry) {
        if (computes(flow.at(entry)) && test(entry)) return true;
    }
    return false;
}

/// A pass that looks at one entry at a time: `build(rewriter, entry)` replaces each one that is `chosen`.
template <class Test, class Build>
[[nodiscard]] std::optional<dataflow> replace_each(const dataflow& flow, const Test& chosen, const Build& build) {
    if (!any_entry(flow, chosen)) return std::nullopt;
    return rewriter::rewrite(flow, [&](rewriter& r, int entry) {
        if (chosen(entry)) r.replace(entry, build(r, entry));
    });
}

/// x at index 0 of each of `axes`, which stay with extent 1.
[[nodiscard]] inline value first_along(const value& x, axis_set axes) {
    return (axes & long_axes(x.shape())) == 0 ? x : make_view(x, {}, collapsed(x.shape(), axes), nullptr);
}

[[nodiscard]] inline value broadcast_value(const value& x, const shape& s) {
    return x.shape() == s ? x : make_view(x, {}, s, nullptr);
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD
