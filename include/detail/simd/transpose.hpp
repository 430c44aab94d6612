// Moves elements between items in memory and the lanes of a tile, transposing them in registers.
#pragma once

#include <cstdint>
#include <utility>

#include "pack.hpp"

#if !defined(__CUDA_ARCH__) && __has_builtin(__builtin_shufflevector)
#define REAM_HAS_TRANSPOSE 1

namespace ream::inline REAM_TARGET::detail::lanes {

/// Transposes a run of Block consecutive elements from each of `Width` items. T only gives the element's size. Register
/// r holds the runs of items r, r + Block, ... side by side, so every shuffle stays within Block lanes.
template <class T, int Block, int Width = native_width<T>>
struct transposer {
    static constexpr int width = Width;
    using V = pack<T, width>;

    /// `item` holds each item's offset in bytes from `memory`. The tile holds element e of all the items at `e *
    /// spacing`.
    REAM_INLINE static void to_lanes(const char* memory, const std::int64_t* item, char* tile, std::int64_t spacing) {
        V rows[Block];
        REAM_UNROLL for (int r = 0; r < Block; ++r) rows[r] = held(V::of(gather<width>(memory, item + r)));
        transpose(rows);
        REAM_UNROLL for (int r = 0; r < Block; ++r) store(tile + r * spacing, rows[r]);
    }

    REAM_INLINE static void to_items(char* memory, const std::int64_t* item, const char* tile, std::int64_t spacing) {
        V rows[Block];
        REAM_UNROLL for (int r = 0; r < Block; ++r) rows[r] = held(load<V>(tile + r * spacing));
        transpose(rows);
        REAM_UNROLL for (int r = 0; r < Block; ++r) scatter<width>(memory, item + r, rows[r].v);
    }

private:
    template <int First, class Vector, int... I>
    REAM_INLINE static auto lanes_from(Vector a, Vector b, std::integer_sequence<int, I...> /*lanes*/) {
#ifdef __CUDACC__
        // nvcc loses the dots of a pack expansion inside this builtin.
        constexpr int half = sizeof(Vector) / sizeof(T);
        return vector<T, sizeof...(I)>{(First + I < half ? a : b)[(First + I) % half]...};
#else
        return __builtin_shufflevector(a, b, (First + I)...);
#endif
    }

    template <int N>
    REAM_INLINE static vector<T, N> gather(const char* memory, const std::int64_t* item) {
        if constexpr (N == Block) {
            return load<pack<T, N>>(memory + *item).v;
        } else {
            return lanes_from<0>(gather<N / 2>(memory, item), gather<N / 2>(memory, item + N / 2),
                                 std::make_integer_sequence<int, N>{});
        }
    }

    template <int N>
    REAM_INLINE static void scatter(char* memory, const std::int64_t* item, vector<T, N> runs) {
        if constexpr (N == Block) {
            store(memory + *item, pack<T, N>::of(runs));
        } else {
            scatter<N / 2>(memory, item, lanes_from<0>(runs, runs, std::make_integer_sequence<int, N / 2>{}));
            scatter<N / 2>(memory, item + N / 2,
                           lanes_from<N / 2>(runs, runs, std::make_integer_sequence<int, N / 2>{}));
        }
    }

    /// Interleaves the low or high halves of each run of a and b.
    template <int Half, int... I>
    REAM_INLINE static V zip(V a, V b, std::integer_sequence<int, I...> /*lanes*/) {
        return V::template shuffled<(I / Block * Block + Half * Block / 2 + I % Block / 2 + I % 2 * width)...>(a, b);
    }

    REAM_INLINE static void transpose(V (&rows)[Block]) {
        constexpr int rounds = Block == 2 ? 1 : Block == 4 ? 2 : Block == 8 ? 3 : 4;
        REAM_UNROLL for (int round = 0; round < rounds; ++round) {
            V next[Block];
            REAM_UNROLL for (int r = 0; r < Block / 2; ++r) {
                next[2 * r] = zip<0>(rows[r], rows[r + Block / 2], std::make_integer_sequence<int, width>{});
                next[2 * r + 1] = zip<1>(rows[r], rows[r + Block / 2], std::make_integer_sequence<int, width>{});
            }
            REAM_UNROLL for (int r = 0; r < Block; ++r) rows[r] = next[r];
        }
    }
};

/// For items of three elements with no gaps between them, which no Block of `transposer` fits.
template <class T>
struct triple_transposer {
    static constexpr int width = native_width<T>;
    using V = pack<T, width>;

    /// Reads three registers `from_spacing` apart, and writes three `to_spacing` apart.
    template <bool ToLanes>
    REAM_INLINE static void move(const char* from, std::int64_t from_spacing, char* to, std::int64_t to_spacing) {
        const V a = load<V>(from), b = load<V>(from + from_spacing), c = load<V>(from + 2 * from_spacing);
        store(to, pick<ToLanes, 0>(a, b, c, std::make_integer_sequence<int, width>{}));
        store(to + to_spacing, pick<ToLanes, 1>(a, b, c, std::make_integer_sequence<int, width>{}));
        store(to + 2 * to_spacing, pick<ToLanes, 2>(a, b, c, std::make_integer_sequence<int, width>{}));
    }

private:
    template <bool ToLanes, int Row, int Lane>
    static constexpr int source = ToLanes ? 3 * Lane + Row : (Row* width + Lane) % 3 * width + (Row * width + Lane) / 3;

    template <bool ToLanes, int Row, int... I>
    REAM_INLINE static V pick(V a, V b, V c, std::integer_sequence<int, I...> /*lanes*/) {
        const V first_two = V::template shuffled<(source<ToLanes, Row, I> % (2 * width))...>(a, b);
        return V::template shuffled<(source<ToLanes, Row, I> < 2 * width ? I : source<ToLanes, Row, I> - width)...>(
            first_two, c);
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes

#endif
