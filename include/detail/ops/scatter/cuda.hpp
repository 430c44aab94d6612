// Assembles a result from pieces on CUDA. Pieces whose layouts differ only in where they start share a launch.
// Overlapping pieces are added in order.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../../cuda/copy.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// Thread i copies or adds element i of every piece in the launch.
template <class T>
struct scatter_thread {
    static constexpr int most_pieces = 16;

    /// The destination and the source of the first piece. `to` and `from` hold each piece's byte offsets from those.
    strided<2> first;
    bool adds;
    int pieces = 0;
    index to[most_pieces] = {}, from[most_pieces] = {};

    REAM_INLINE void operator()(index i) const {
        using V = lanes::lane<T, 1>;
        char* at[2];
        first.locate(i, at);
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
        for (int p = 0; p < most_pieces; ++p) {
            if (p >= pieces) return;
            const V x = lanes::load<V>(at[1] + from[p]);
            lanes::store(at[0] + to[p], adds ? lanes::add_fn::apply(lanes::load<V>(at[0] + to[p]), x) : x);
        }
    }
};

template <class T, bool OntoFirst>
struct lowering<scatter_op<T, OntoFirst>> {
    static void run(const scatter_op<T, OntoFirst>& /*op*/, job& j) {
        const auto& header = j.source().parameters<scatter_header>();
        const index count = std::ssize(j.source().inputs());
        if (header.clears) clear(j, j.output());
        for (index begin = 0, end = 0; begin < count; begin = end) {
            const strided_layout to = place_of(j, begin), &from = j.input(begin);
            strided_layout ends[] = {to, from};
            order_for_coalescing(ends);
            scatter_thread<T> body{strided<2>(ends), header.adds && (header.clears || begin > 0)};
            // If the first piece is copied and the later pieces are added, the first needs a launch of its own.
            const index most = body.adds == header.adds ? scatter_thread<T>::most_pieces : 1;
            for (; end < count && body.pieces < most && lie_alike(j, begin, end); ++end, ++body.pieces) {
                body.to[body.pieces] = place_of(j, end).offset - to.offset;
                body.from[body.pieces] = address_of(j.input(end)) - address_of(from);
            }
            j.launch(to.size(), body);
        }
    }

private:
    [[nodiscard]] static index address_of(const strided_layout& t) noexcept {
        return reinterpret_cast<std::intptr_t>(t.data());
    }

    [[nodiscard]] static strided_layout place_of(const job& j, index i) {
        const node& n = j.source();
        strided_layout to = n.parameters<scatter_header>().place(i).apply(j.output(), n.inputs()[i].shape());
        std::copy_n(j.input(i).extent, max_rank, to.extent);  // a chunk has less than the node's shape
        return to;
    }

    /// Whether two pieces can share a launch. They must differ only in where they start, and any element that both add
    /// to must belong to the same thread.
    [[nodiscard]] static bool lie_alike(const job& j, index a, index b) {
        const auto& header = j.source().parameters<scatter_header>();
        const strided_layout &x = j.input(a), &y = j.input(b);
        const axis_map &p = header.place(a), &q = header.place(b);
        for (int axis = 0; axis < max_rank; ++axis) {
            if (x.extent[axis] != y.extent[axis] || x.stride[axis] != y.stride[axis] ||
                p.driver[axis] != q.driver[axis])
                return false;
            if (p.driver[axis] == axis_map::fixed) continue;
            if (p.step[axis] != q.step[axis] || (header.adds && p.start[axis] != q.start[axis])) return false;
        }
        return true;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
