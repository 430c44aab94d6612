// Computes graph values into memory, on any back end.
#pragma once

#include "../passes/pipeline.hpp"
#include "aliasing.hpp"
#include "program.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class Space>
struct evaluator {
    /// Fills memory that no input shares.
    static void into_fresh(std::span<const value> roots, std::span<const strided_layout> destinations);
    /// Fills any memory as if every root were finished first; a failure leaves it untouched.
    static void into_existing(std::span<const value> roots, std::span<const strided_layout> destinations);
};

template <class Space>
void evaluator<Space>::into_fresh(std::span<const value> roots, std::span<const strided_layout> destinations) {
    const dataflow flow = prepare<Space>(roots, runs::once);
    backend<Space>::run_once(flow, destinations);
}

template <class Space>
void evaluator<Space>::into_existing(std::span<const value> roots, std::span<const strided_layout> destinations) {
    const dataflow flow = prepare<Space>(roots, runs::once);
    if (may_write_directly(flow, destinations, errstate::current())) {
        return backend<Space>::run_once(flow, destinations);
    }
    pooled_vector<value> staged;
    pooled_vector<strided_layout> layouts;
    for (const value& root : roots) {
        staged.push_back(make_owned<Space>(root.type()));
        layouts.push_back(storage_of(staged.back()).layout);
    }
    backend<Space>::run_once(flow, layouts);
    into_fresh(staged, destinations);
}

}  // namespace ream::inline REAM_TARGET::detail
