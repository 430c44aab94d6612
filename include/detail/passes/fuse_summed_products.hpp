// The pass that makes one node of a batch of small products, any zero guard on them, and their sum over the batch. That
// node multiplies across the items of a tile. So the gradient of a small shared matrix stays in its stage, and no
// item's product is stored.
#pragma once

#include <optional>

#include "rewriter.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// The entries of the product and of the zero guard that feed a sum. Either is -1 if it is not there.
struct product_under_sum {
    int product = -1, guard = -1;
};

/// Whether a sum over `axes` is worth fusing. Lanes run along the longest axis of the batch, so the sum must cover that
/// axis, and the axis must be long enough.
[[nodiscard]] inline bool sums_the_long_way(const shape& s, axis_set axes) noexcept {
    const axis_set batch = long_axes(s) & ~matrix_axes;
    if ((axes & matrix_axes) != 0 || s.size() == 0) return false;
    if (axes == batch) return batch_size(s) >= 4;
    const int longest = longest_batch_axis(s);
    return contains(axes, longest) && extent(s, longest) >= 16;
}

[[nodiscard]] inline product_under_sum find_product_under(const dataflow& flow, int sum, const pass_target& target) {
    const node& n = flow.at(sum);
    if (n.kind() != node_kind::sum) return {};
    product_under_sum found{flow.sole_supplier(flow.inputs(sum)[0])};
    if (found.product >= 0 && flow.at(found.product).op().role == node_role::zero_guard &&
        std::ssize(flow.inputs(found.product)) == 2)
        found = {flow.sole_supplier(flow.inputs(found.product)[0]), found.product};
    if (found.product < 0 || offers(flow.at(found.product)).multiply_and_sum == nullptr) return {};
    const node& product = flow.at(found.product);
    const shape& terms = n.inputs()[0].shape();
    const bool suits = product.outputs()[0].shape == terms && sums_the_long_way(terms, folded_axes(n)) &&
                       target.multiplies_in_lanes(rows(terms), cols(product.inputs()[0].shape()), cols(terms));
    return suits ? found : product_under_sum();
}

[[nodiscard]] inline std::optional<dataflow> fuse_summed_products(const dataflow& flow, const pass_target& target) {
    if (target.multiplies_in_lanes == nullptr || !flow.has(node_kind::sum)) return std::nullopt;
    return replace_each(
        flow, [&](int entry) { return find_product_under(flow, entry, target).product >= 0; },
        [&](rewriter& r, int entry) {
            const auto [product, guard] = find_product_under(flow, entry, target);
            pooled_vector<value> inputs = r.inputs(product);
            if (guard >= 0) inputs.push_back(r[flow.inputs(guard)[1]]);
            const summed_terms terms{folded_axes(flow.at(entry)), flow.at(entry).inputs()[0].shape()};
            return replacement{offers(flow.at(product)).multiply_and_sum(flow.at(product), inputs, terms)};
        });
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD
