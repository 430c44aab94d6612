// The pass that turns a sum of large products over a batch into one product: Σ Aᵢ Bᵢ = [A₁ A₂ …] [B₁; B₂; …]. The
// gradient of a shared matrix is such a sum. No item's own product is then stored.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "stacking.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// Moves a sum over the batch down to the products, through the additions, triangles and zero guards between them.
class summed_products {
public:
    summed_products(const dataflow& flow, const pass_target& target)
        : flow_(flow), target_(target), leads_to_product_(static_cast<std::size_t>(std::ssize(flow.entries()))) {
        for (int entry = 0; entry < std::ssize(flow.entries()); ++entry) {
            bool leads = is_large_product(flow.at(entry), target);
            for (int i = 0; i < linear_inputs(flow.at(entry)); ++i) leads = leads || supplier(entry, i) >= 0;
            leads_to_product_.data()[entry] = leads ? 1 : 0;
        }
    }

    [[nodiscard]] static bool is_large_product(const node& n, const pass_target& target) {
        if (n.op().role != node_role::product) return false;
        const result_type& type = n.outputs()[0];
        const thin_work work{thin_work::form::sum_of_products, type, cols(n.inputs()[0].shape()),
                             batch_size(type.shape)};
        return work.columns > 0 && work.items > 1 && type.shape.size() > 0 && target.gains_by_widening(work);
    }

    [[nodiscard]] bool is_sum_of_products(int entry) const {
        const node& n = flow_.at(entry);
        return n.kind() == node_kind::sum && (folded_axes(n) & matrix_axes) == 0 && supplier(entry, 0) >= 0;
    }

    [[nodiscard]] value build(rewriter& r, int sum) const {
        // List the terms with each after the term that it is a part of, then sum them in reverse. Recursion would
        // overflow the stack on a long chain of additions.
        pooled_vector<term> terms{{flow_.inputs(sum)[0], supplier(sum, 0), -1}};
        for (int k = 0; k < std::ssize(terms); ++k) {
            const term whole = terms.data()[k];
            if (whole.entry < 0) continue;
            const node& n = flow_.at(whole.entry);
            terms.data()[k].first_part = static_cast<int>(terms.size());
            const int guard = n.op().role == node_role::zero_guard ? k : whole.guard;
            for (int i = 0; i < linear_inputs(n); ++i)
                terms.push_back({flow_.inputs(whole.entry)[i], supplier(whole.entry, i), guard});
        }
        for (auto t = terms.rbegin(); t != terms.rend(); ++t) t->summed = sum_of(r, flow_.at(sum), *t, terms);
        return terms[0].summed;
    }

private:
    struct term {
        int id;
        /// The entry that computes the term, if the sum moves on into that entry; otherwise -1.
        int entry;
        /// The position of the nearest zero guard between this term and the sum, or -1.
        int guard;
        int first_part = 0;
        value summed{};
    };

    /// How many of a node's first inputs it is linear in, so that a sum over the batch can move to them.
    [[nodiscard]] static int linear_inputs(const node& n) noexcept {
        const node_role role = n.op().role;
        return role == node_role::addition ? 2 : role == node_role::linear || role == node_role::zero_guard ? 1 : 0;
    }

    /// The entry that computes input i, if nothing else reads it and it leads to a large product; otherwise -1.
    [[nodiscard]] int supplier(int entry, int i) const {
        const int id = flow_.inputs(entry)[i], found = flow_.sole_supplier(id);
        const node& n = flow_.at(entry);
        const bool is_broadcast = n.kind() != node_kind::sum && flow_.shape_of(id) != n.outputs()[0].shape;
        return found >= 0 && leads_to_product_.data()[found] != 0 && !is_broadcast ? found : -1;
    }

    [[nodiscard]] value sum_of(rewriter& r, const node& sum, const term& t, std::span<const term> terms) const {
        const shape& whole = sum.inputs()[0].shape();
        if (t.entry < 0) {
            const value x = guarded(r, t.id, broadcast_value(r[t.id], whole), whole, t, terms);
            return sum.with_shapes({&x, 1}, sum.outputs());
        }
        const node& n = flow_.at(t.entry);
        if (n.op().role == node_role::zero_guard) return terms[t.first_part].summed;
        if (n.op().role == node_role::product) {
            const stacking stack(whole, folded_axes(sum), target_);
            const auto factors = flow_.inputs(t.entry);
            const value left = stack.stacked(guarded(r, factors[0], transposed_value(r[factors[0]]), whole, t, terms));
            const value right = stack.stacked(guarded(r, factors[1], r[factors[1]], whole, t, terms));
            return offers(n).multiply(n, transposed_value(left), right, sum.outputs()[0].shape);
        }
        pooled_vector<value> parts;
        for (int i = 0; i < linear_inputs(n); ++i) parts.push_back(terms[t.first_part + i].summed);
        return n.with_shapes(parts, sum.outputs());
    }

    /// Wraps x, the new form of the value `id`, in every zero guard between the term and the sum. Both factors of a
    /// product need the guards, since 0 × NaN is NaN. A factor that is itself a guard's cotangent skips that guard.
    [[nodiscard]] value guarded(rewriter& r, int id, value x, const shape& whole, const term& t,
                                std::span<const term> terms) const {
        const result_type type{with_matrix(whole, rows(x.shape()), cols(x.shape())), x.type().element};
        for (int k = t.guard; k >= 0; k = terms[k].guard) {
            const auto read = flow_.inputs(terms[k].entry);
            if (std::ssize(read) == 2 && read[1] == id) continue;
            pooled_vector<value> inputs = r.inputs(terms[k].entry);
            inputs[0] = x;
            x = flow_.at(terms[k].entry).with_shapes(inputs, {&type, 1});
        }
        return x;
    }

    const dataflow& flow_;
    const pass_target& target_;
    pooled_vector<char> leads_to_product_;
};

[[nodiscard]] inline std::optional<dataflow> widen_summed_products(const dataflow& flow, const pass_target& target) {
    const auto is_large = [&](int entry) { return summed_products::is_large_product(flow.at(entry), target); };
    if (!flow.has(node_kind::sum) || !any_entry(flow, is_large)) return std::nullopt;
    const summed_products sums(flow, target);
    return replace_each(
        flow, [&](int entry) { return sums.is_sum_of_products(entry); },
        [&](rewriter& r, int entry) { return replacement{sums.build(r, entry)}; });
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD
