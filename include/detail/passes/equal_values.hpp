// Finds, in linear time, the values of a graph that are sure to be equal. The passes that share work use it.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "../graph/dataflow.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// A hash table of dataflow entries, with open addressing. The caller says when two entries are the same.
class entry_table {
public:
    explicit entry_table(std::int64_t entries) : slots_(std::bit_ceil(static_cast<std::size_t>(2 * entries))) {}

    /// The cell of the entry for which `same` is true. If there is none, a cell that holds -1 and may be filled.
    template <class Same>
    [[nodiscard]] int& operator()(std::uint64_t hash, const Same& same) {
        const auto mark = static_cast<std::uint32_t>(hash >> 32);
        for (std::size_t i = mark;; ++i) {
            slot& s = slots_[i & (slots_.size() - 1)];
            if (s.entry >= 0 && (s.mark != mark || !same(s.entry))) continue;
            s.mark = mark;
            return s.entry;
        }
    }

private:
    struct slot {
        std::uint32_t mark = 0;
        int entry = -1;
    };
    pooled_vector<slot> slots_;
};

/// Two entries are equal if they have the same operation and options, and equal inputs.
class equal_values {
public:
    [[gnu::noinline]] explicit equal_values(const dataflow& flow)
        : flow_(flow), first_(static_cast<std::size_t>(std::ssize(flow.entries()))) {
        entry_table seen(std::ssize(flow.entries()));
        for (int entry = 0; entry < std::ssize(flow.entries()); ++entry) {
            const node& n = flow.at(entry);
            first_.data()[entry] = entry;
            if (!is_memory(n) && n.op().same_options == nullptr) continue;
            int& earlier = seen(hash_of_entry(entry), [&](int other) { return same_work(entry, other); });
            earlier = earlier < 0 ? entry : earlier;
            first_.data()[entry] = earlier;
        }
    }

    /// The earliest entry whose outputs equal those of `entry`.
    [[nodiscard]] int first(int entry) const noexcept { return first_.data()[entry]; }

    [[nodiscard]] std::uint64_t hash(int id) const noexcept {
        const std::uint64_t found = mixed(mixed(0, first_base(id)), flow_.shape_of(id));
        return (flow_[id].map == nullptr ? found : found + digest_of(*flow_[id].map)) * odd;
    }

    /// Whether two values are the same elements of equal bases.
    [[nodiscard]] bool same(int a, int b) const noexcept {
        if (first_base(a) != first_base(b) || flow_.shape_of(a) != flow_.shape_of(b)) return false;
        if (flow_[a].map == flow_[b].map) return true;
        const strided_layout positions = row_major(nullptr, flow_.shape_of(flow_[a].base), 1);
        return flow_.derive(a, positions) == flow_.derive(b, positions);
    }

private:
    static constexpr std::uint64_t odd = 0x9E3779B97F4A7C15U;
    /// A literal of more bytes than this is compared by its address, which is quicker than reading it.
    static constexpr std::size_t longest_compared = 4096;

    template <std::integral Word>
    [[nodiscard]] static std::uint64_t mixed(std::uint64_t hash, Word word) noexcept {
        return (std::rotl(hash, 29) ^ static_cast<std::uint64_t>(word)) * odd;
    }

    [[nodiscard]] static std::uint64_t mixed(std::uint64_t hash, const void* data, std::size_t bytes) noexcept {
        const auto* next = static_cast<const unsigned char*>(data);
        for (std::uint64_t word = 0; bytes >= sizeof word; bytes -= sizeof word, next += sizeof word) {
            std::memcpy(&word, next, sizeof word);
            hash = mixed(hash, word);
        }
        for (; bytes > 0; --bytes) hash = mixed(hash, *next++);
        return hash;
    }

    [[nodiscard]] static std::uint64_t mixed(std::uint64_t hash, const shape& s) noexcept {
        for (const std::int64_t length : s) hash = mixed(hash, length);
        return hash;
    }

    /// A hash of a view's starts and steps. It is zero for the identity, so that such a view hashes as its base does.
    [[nodiscard]] static std::uint64_t digest_of(const axis_map& map) noexcept {
        std::uint64_t digest = 0;
        for (int axis = 0; axis < max_rank; ++axis) {
            const std::int64_t skipped = map.driver[axis] == axis_map::fixed ? 0 : map.step[axis] - 1;
            digest = (digest * odd + static_cast<std::uint64_t>(map.start[axis])) * odd +
                     static_cast<std::uint64_t>(skipped);
        }
        return digest;
    }

    [[nodiscard]] static bool is_short_literal(const node& n) noexcept {
        return n.kind() == node_kind::literal && n.parameters<storage>().owned_bytes <= longest_compared;
    }

    [[nodiscard]] int first_base(int id) const noexcept {
        const int producer = flow_[id].producer;
        return flow_[id].base - flow_.output(producer, 0) + flow_.output(first(producer), 0);
    }

    [[nodiscard]] std::uint64_t hash_of_entry(int entry) const noexcept {
        const node& n = flow_.at(entry);
        std::uint64_t found = mixed(0, n.outputs()[0].shape);
        if (is_memory(n)) {
            const storage& held = n.parameters<storage>();
            if (is_short_literal(n)) return mixed(found, held.layout.base, held.owned_bytes);
            return mixed(found, reinterpret_cast<std::uintptr_t>(held.layout.data()));
        }
        found = mixed(found, reinterpret_cast<std::uintptr_t>(&n.op()));
        for (const int input : flow_.inputs(entry)) found = mixed(found, hash(input));
        for (std::int64_t i = 0; n.kind() == node_kind::scatter && i < std::ssize(n.inputs()); ++i)
            found = mixed(found, digest_of(n.parameters<scatter_header>().place(i)));
        if (n.op().digest_options != nullptr) found = mixed(found, n.op().digest_options(n));
        return n.kind() == node_kind::map ? mixed(found, n.parameter_bytes(), n.parameter_size()) : found;
    }

    [[nodiscard]] bool same_work(int entry, int other) const {
        const node &a = flow_.at(entry), &b = flow_.at(other);
        const auto same_type = [](const result_type& x, const result_type& y) {
            return x.shape == y.shape && x.element == y.element;
        };
        if (&a.op() != &b.op() ||
            !std::equal(a.outputs().begin(), a.outputs().end(), b.outputs().begin(), b.outputs().end(), same_type))
            return false;
        if (is_memory(a)) return same_memory(a, b);
        // A user's node must not be replaced by a derivative's, which compiled code simplifies more freely.
        if (b.is_derivative() && !a.is_derivative()) return false;
        const auto x = flow_.inputs(entry), y = flow_.inputs(other);
        return std::equal(x.begin(), x.end(), y.begin(), y.end(), [&](int i, int j) { return same(i, j); }) &&
               a.op().same_options(a, b);
    }

    [[nodiscard]] static bool same_memory(const node& a, const node& b) noexcept {
        const storage &x = a.parameters<storage>(), &y = b.parameters<storage>();
        if (!is_short_literal(a)) return x.layout == y.layout;
        strided_layout moved = y.layout;
        moved.base = x.layout.base;
        return x.layout == moved &&
               std::equal(x.layout.base, x.layout.base + x.owned_bytes, y.layout.base, y.layout.base + y.owned_bytes);
    }

    const dataflow& flow_;
    pooled_vector<int> first_;
};

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD
