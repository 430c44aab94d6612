// Spells out the norm of each matrix as elementwise loops and reductions, for a back end that spreads one matrix over
// many threads.
#pragma once

#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rewrites_of<entry_norm_op<T>, Space> {
    static replacement spell_out(const node& n, std::span<const value> inputs) {
        return {norm_by_reductions<T, Space>(inputs[0], n.parameters<entry_norm_op<T>>().axes)};
    }
};

}  // namespace ream::inline REAM_TARGET::detail
