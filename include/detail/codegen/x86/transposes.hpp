// Emits the loads, stores and shuffles that transpose between memory, where each item's elements lie together, and
// vectors, which hold one element of several items.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include "../../base/arena.hpp"
#include "vector_program.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::codegen::x86 {

/// Neighbouring elements of an item that are loaded or stored together. A `dense` block is as long as the stride of the
/// items, so the blocks of a pack form one contiguous run.
struct block {
    std::int64_t offset;
    int elements;
    bool dense;
};

/// The most elements of a dense block. It takes a vector for each element, and all are in registers at once.
inline constexpr int longest_dense_item = 30;

/// Chooses the blocks that cover the offsets of a pointer's loads, or of its stores.
class block_planner {
public:
    /// The offsets must be in ascending order.
    block_planner(const machine& target, const pointer& p, std::span<const std::int32_t> offsets, bool loads)
        : target_(target), pointer_(p), offsets_(offsets), loads_(loads) {}

    /// Chooses a block that covers `offsets[next]`, and as many of the following offsets as pays.
    [[nodiscard, gnu::noinline]] block starting_at(std::int64_t next) const {
        const std::int64_t size = target_.real_bytes, first = offsets_[next], stride = pointer_.item_stride;
        if (target_.filled_lanes == 1) return {first, 1, false};
        if (suits_dense()) {
            const block whole{first - (first % stride + stride) % stride, static_cast<int>(stride / size), true};
            const block from_first{first, whole.elements, true};
            for (const block& b : {whole, from_first}) {
                if (may_touch(b) && 3 * covered(b, next) > b.elements) return b;
            }
        }
        const int narrowest = 16 / target_.real_bytes;
        for (int n = target_.has_mask_registers() ? target_.lanes() : narrowest; n >= narrowest; n /= 2) {
            for (block b{first, n, false}; b.offset > first - n * size; b.offset -= size) {
                if (!may_touch(b)) continue;
                if (n == narrowest || 4 * covered(b, next) > 3 * n) return b;
                break;
            }
        }
        return {first, 1, false};
    }

private:
    [[nodiscard]] bool suits_dense() const noexcept {
        const std::int64_t n = pointer_.item_stride / target_.real_bytes;
        if (n < 1 || pointer_.item_stride % target_.real_bytes != 0 || target_.filled_lanes < target_.lanes())
            return false;
        // AVX2 has no shuffle of two registers across their halves.
        if (!target_.has_mask_registers()) return n * target_.real_bytes < 16;
        return n <= longest_dense_item && n % target_.lanes() != 0;
    }

    [[nodiscard]] std::int64_t covered(const block& b, std::int64_t from) const noexcept {
        const std::int64_t end = b.offset + std::int64_t{b.elements} * target_.real_bytes;
        const auto first = std::lower_bound(offsets_.begin() + from, offsets_.end(), b.offset);
        return std::lower_bound(first, offsets_.end(), end) - first;
    }

    /// A block may hold elements that the program does not use only if it is a load, and they are safe to read.
    [[nodiscard]] bool may_touch(const block& b) const noexcept {
        const std::int64_t end = b.offset + std::int64_t{b.elements} * target_.real_bytes;
        return covered(b, 0) == b.elements ||
               (loads_ && b.offset >= pointer_.first_readable && end <= pointer_.end_readable);
    }

    const machine& target_;
    const pointer& pointer_;
    std::span<const std::int32_t> offsets_;
    bool loads_;
};

class transposer {
public:
    explicit transposer(vector_program& made) : made_(made), lanes_(made.target.lanes()) {}

    /// Emits the loads and shuffles of a block, and fills `vectors` with one vector for each of its elements.
    [[gnu::noinline]] void load(int pointer, const block& b, id* vectors) {
        for (int r = 0; r < b.elements; ++r) vectors[r] = made_.add(access(true, pointer, b, r));
        if (!b.dense) return transpose_pieces(b.elements, vectors);
        const dense_network network(b.elements, lanes_);
        for (int round = 0; round < network.rounds; ++round) rearrange(b.elements, vectors, network.sources[round]);
        id ordered[longest_dense_item];
        for (int r = 0; r < b.elements; ++r) ordered[network.element_in[r]] = vectors[r];
        std::copy_n(ordered, b.elements, vectors);
    }

    [[gnu::noinline]] void store(int pointer, const block& b, id* vectors) {
        id moved[longest_dense_item];
        if (b.dense) {
            const dense_network network(b.elements, lanes_);
            for (int r = 0; r < b.elements; ++r) moved[r] = vectors[network.element_in[r]];
            for (int round = network.rounds - 1; round >= 0; --round) {
                std::int16_t back[dense_network::most_positions];
                for (int i = 0; i < b.elements * lanes_; ++i)
                    back[network.sources[round][i]] = static_cast<std::int16_t>(i);
                rearrange(b.elements, moved, back);
            }
            vectors = moved;
        } else {
            transpose_pieces(b.elements, vectors);
        }
        for (int r = 0; r < b.elements; ++r) {
            vector_instruction store = access(false, pointer, b, r);
            store.a = vectors[r];
            made_.add(store);
        }
    }

private:
    /// The rounds of shuffles that turn n vectors of whole items into one vector for each element. `sources[round][i]`
    /// is the position before that round of the number that ends at position i, and `element_in[r]` is the element that
    /// vector r holds at the end.
    struct dense_network {
        static constexpr int most_positions = 16 * longest_dense_item;
        std::int16_t sources[4][most_positions];
        int element_in[longest_dense_item];
        int rounds = 0;

        /// It takes the cheaper of two ways. One deals the numbers into f heaps, as with cards, for each factor f of n,
        /// at f - 1 shuffles for each vector. The other makes log2(lanes) perfect shuffles, which sort any n, at one
        /// shuffle each for each vector.
        [[gnu::noinline]] dense_network(int n, int lanes) {
            const int total = n * lanes, twos = std::countr_zero(unsigned(n)), bits = std::countr_zero(unsigned(lanes));
            const bool deals = twos + (n >> twos) - 1 <= bits;
            for (int span = n; deals ? span > 1 : rounds < bits; ++rounds) {
                const int heaps = span % 2 == 0 ? 2 : span, length = span * lanes, heap = length / heaps;
                for (int i = 0; i < total; ++i) {
                    const int dealt = i / length * length + i % heap * heaps + i % length / heap;
                    sources[rounds][i] = static_cast<std::int16_t>(deals ? dealt : i / 2 + i % 2 * total / 2);
                }
                if (deals) span /= heaps;
            }
            for (int r = 0; r < n; ++r) {
                int position = r * lanes;
                for (int round = rounds - 1; round >= 0; --round) position = sources[round][position];
                element_in[r] = position % n;
            }
        }
    };

    [[nodiscard]] vector_instruction access(bool loads, int pointer, const block& b, int r) const {
        const machine& target = made_.target;
        if (b.dense) {
            return {.what = loads ? mnemonic::memory : mnemonic::store,
                    .at = {pointer, static_cast<std::int32_t>(b.offset + std::int64_t{r} * target.vector_bytes)}};
        }
        return {.what = loads ? mnemonic::load_pieces : mnemonic::store_pieces,
                .piece_bytes = static_cast<std::uint8_t>(b.elements * target.real_bytes),
                .item = static_cast<std::uint8_t>(r),
                .at = {pointer, static_cast<std::int32_t>(b.offset)}};
    }

    [[nodiscard, gnu::noinline]] id shuffle(mnemonic what, id a, id b, int immediate = 0, id c = 0) {
        return made_.add({.what = what, .a = a, .b = b, .c = c, .immediate = immediate});
    }

    /// Sees n vectors as the rows of a matrix, and transposes each of the n x n squares that lie side by side in it.
    [[gnu::noinline]] void transpose_pieces(int n, id* vectors) {
        const int in_block = 16 / made_.target.real_bytes;
        const auto round = [&](int distance, const auto& half) {
            for (int r = 0; r < n; ++r) {
                if ((r & distance) != 0) continue;
                const id a = vectors[r], b = vectors[r + distance];
                for (int high = 0; high < 2; ++high) vectors[r + high * distance] = half(a, b, high);
            }
        };
        const auto step = [&](id a, id b, int high, bool across_blocks) {
            if (!across_blocks) return shuffle(high != 0 ? mnemonic::unpack_high : mnemonic::unpack_low, a, b);
            if (n == lanes_) return shuffle(mnemonic::shuffle_blocks, a, b, high != 0 ? 0xDD : 0x88);
            int from[16];
            for (int l = 0; l < lanes_; ++l)
                from[l] = (l & ~in_block) + high * in_block + ((l & in_block) != 0 ? lanes_ : 0);
            return shuffle(mnemonic::permute_two, a, b, 0, indices(from));
        };
        for (int distance = std::min(n, in_block) / 2; distance > 0; distance /= 2)
            round(distance, [&](id a, id b, int high) { return step(a, b, high, false); });
        for (int distance = in_block; distance < n; distance *= 2)
            round(distance, [&](id a, id b, int high) { return step(a, b, high, true); });
    }

    [[gnu::noinline]] void rearrange(int n, id* vectors, const std::int16_t* sources) {
        id before[longest_dense_item];
        std::copy_n(vectors, n, before);
        for (int r = 0; r < n; ++r) vectors[r] = gather(before, sources + std::int64_t{r} * lanes_);
    }

    /// Builds the vector whose lane l is number `sources[l]` of `vectors`, by merging in one source vector at a time.
    [[nodiscard, gnu::noinline]] id gather(const id* vectors, const std::int16_t* sources) {
        int from[16];
        unsigned wanted = 0;
        for (int l = 0; l < lanes_; ++l) {
            from[l] = sources[l] % lanes_;
            wanted |= 1U << (sources[l] / lanes_);
        }
        id made = 0;
        for (; wanted != 0; wanted &= wanted - 1) {
            const int source = std::countr_zero(wanted);
            int taken = 0;
            for (int l = 0; l < lanes_; ++l) taken |= sources[l] / lanes_ == source ? 1 << l : 0;
            if (!made_.target.has_mask_registers()) {
                const id moved = shuffle(mnemonic::permute, indices(from), vectors[source]);
                made = made == 0 ? moved : shuffle(mnemonic::blend_fixed, made, moved, taken);
            } else if (made == 0) {
                made = vectors[source];
            } else {
                for (int l = 0; l < lanes_; ++l) from[l] += (taken >> l & 1) * lanes_;
                made = shuffle(mnemonic::permute_two, made, vectors[source], 0, indices(from));
                for (int l = 0; l < lanes_; ++l) from[l] = sources[l] / lanes_ <= source ? l : from[l];
            }
        }
        return made;
    }

    [[nodiscard, gnu::noinline]] id indices(const int* from) {
        std::int32_t words[16] = {};
        for (int l = 0; l < lanes_; ++l) words[l * made_.target.real_bytes / 4] = from[l];
        for (const id known : patterns_) {
            const std::int32_t* old = made_.constants.data() + made_[known].at.offset / 4;
            if (std::equal(words, words + made_.target.vector_bytes / 4, old)) return known;
        }
        patterns_.push_back(made_.constant(words));
        return patterns_.back();
    }

    vector_program& made_;
    int lanes_;
    pooled_vector<id> patterns_;
};

}  // namespace ream::inline REAM_TARGET::detail::codegen::x86
REAM_END_QUICK_BUILD
