// Assembles a result from pieces, a launch for each, so that pieces which meet are added in order.
#pragma once

#include <algorithm>

#include "../ops/scatter/op.hpp"
#include "copy.hpp"
#include "map.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class T, bool OntoFirst>
struct lowering<scatter_op<T, OntoFirst>> {
    static void run(const scatter_op<T, OntoFirst>& /*op*/, job& j) {
        const node& n = j.source();
        const auto& header = n.parameters<scatter_header>();
        if (header.clears) clear(j, j.output());
        for (index i = 0; i < n.inputs().count; ++i) {
            tensor to = header.place(i).apply(j.output(), n.inputs()[i].shape());
            std::copy_n(j.input(i).extent, max_rank, to.extent);  // a chunk has less than the node's shape
            if (header.adds && i > 0) {
                const tensor operands[] = {to, j.input(i), to};
                run_map(j, map_op<call<lanes::add_fn, T, leaf<T>, leaf<T>>>{}, list_of(operands));
            } else {
                copy(j, j.input(i), to);
            }
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
