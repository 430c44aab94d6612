// Spells out the shortcut for a product as elementwise loops and reductions, which a device can share among many
// threads.
#pragma once

#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rewrites_of<entry_product_op<T>, Space> {
    static replacement spell_out(const node& n, std::span<const value> inputs) {
        return {product_by_halves<T, Space>(inputs[0], n.parameters<entry_product_op<T>>().axes)};
    }
};

}  // namespace ream::inline REAM_TARGET::detail
