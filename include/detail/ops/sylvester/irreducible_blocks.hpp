// Permutes the rows and columns (the "states") of one matrix so that it is block upper triangular, with diagonal blocks
// that no permutation can split. The blocks are the strongly connected components of the matrix's graph, found by
// Kosaraju's two searches.
#pragma once

#include <cstdint>

#include "../../lanes/matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

using index_column = matrix<std::int32_t>;

/// Where the block that starts at `begin` ends. Positions of one block have the same label.
REAM_INLINE index end_of_block(index_column labels, index begin) {
    index end = begin + 1;
    while (end < labels.rows && labels(end, 0) == labels(begin, 0)) ++end;
    return end;
}

/// Searches depth first from `root`, through the states whose entry in `parents` is still -1. Appends each state to
/// `finished` on leaving it, and returns the new `count` of that list.
template <class V>
REAM_PORTABLE index search_states(matrix<V> a, index root, index_column parents, index_column finished, index count) {
    parents.set(root, 0, static_cast<std::int32_t>(root));
    for (index at = root, next = 0;;) {
        while (next < a.rows && (parents(next, 0) >= 0 || a(at, next) == V(0))) ++next;
        if (next < a.rows) {
            parents.set(next, 0, static_cast<std::int32_t>(at));
            at = next;
            next = 0;
            continue;
        }
        finished.set(count++, 0, static_cast<std::int32_t>(at));
        if (at == root) return count;
        next = at + 1;
        at = parents(at, 0);
    }
}

/// Writes, for each position in the new order, the original index (`states`) and the label of its block. `work` has two
/// columns.
template <class V>
REAM_PORTABLE void find_irreducible_blocks(matrix<V> a, index_column states, index_column labels, index_column work) {
    const index n = a.rows;
    bool through_first = true;
    for (index i = 0; i < n; ++i) {
        states.set(i, 0, static_cast<std::int32_t>(i));
        labels.set(i, 0, 0);
        through_first = through_first && (i == 0 || (a(0, i) != V(0) && a(i, 0) != V(0)));
    }
    // If state 0 is coupled both ways to every other state, the whole matrix is one block.
    if (through_first) return;

    const index_column parents = work.block(0, 0, n, 1), finished = work.block(0, 1, n, 1);
    for (index i = 0; i < n; ++i) parents.set(i, 0, -1);
    for (index i = 0, count = 0; i < n; ++i) {
        if (parents(i, 0) < 0) count = search_states(a, i, parents, finished, count);
    }
    for (index i = 0; i < n; ++i) parents.set(i, 0, -1);
    const auto placed = static_cast<std::int32_t>(n);
    for (index k = n - 1, count = 0; k >= 0; --k) {
        if (parents(finished(k, 0), 0) >= 0) continue;
        (void)search_states(a.transposed(), finished(k, 0), parents, states, count);
        // Within a block the states keep their order, and so a Hessenberg matrix keeps its form.
        for (index i = 0; i < n; ++i) {
            if (parents(i, 0) < 0 || parents(i, 0) == placed) continue;
            parents.set(i, 0, placed);
            states.set(count, 0, static_cast<std::int32_t>(i));
            labels.set(count++, 0, static_cast<std::int32_t>(k));
        }
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
