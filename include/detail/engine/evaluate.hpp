// The way from `eval` and assignment to a back end: runs the passes on a graph, and computes its roots into memory.
#pragma once

#include "../passes/pipeline.hpp"
#include "aliasing.hpp"
#include "program.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class Space>
struct evaluator {
    /// The destinations must not overlap any input.
    static void into_fresh(std::span<const value> roots, std::span<const strided_layout> destinations);
    /// The destinations may overlap the inputs: they are filled as if every root had been computed first. A failure
    /// that throws leaves them untouched.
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
