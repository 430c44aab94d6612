// The adjoint of a scatter: each piece gets the part of the cotangent where that piece was placed.
#pragma once

#include <cstdint>

#include "../../autodiff/rule.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, bool OntoFirst, class Space>
struct rule<scatter_op<T, OntoFirst>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        const auto& header = step.n.parameters<scatter_header>();
        for (std::int64_t i = 0; i < std::ssize(step.sums); ++i) {
            if (!step.wants(i)) continue;
            const view_recipe part{header.place(i), step.input(i).shape()};
            step.sums[i]->add(cotangents_of<T, Space>::algebra, view_value<T, Space, true>(step.cotangents[0], part));
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail
