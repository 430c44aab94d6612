// Lists the nodes under some roots in order of creation, without recursion and without marking them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "node.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The nodes, oldest first, and their outputs ("values") numbered in the same order. An edge is the number of the value
/// that a root or an input refers to.
class graph_walk {
public:
    struct entry {
        const node* n;
        int first_value;
        int first_input;
        int input_count;
    };

    /// Follows the inputs that `inputs_of` gives for each node. A node born before `oldest` is listed with no inputs.
    [[gnu::noinline]] graph_walk(std::span<const value> roots, std::span<const value> (*inputs_of)(const node&),
                                 std::uint64_t oldest = 0) {
        // A heap takes the youngest target first. So all edges to one node come up together, and no set of visited
        // nodes is needed.
        struct edge {
            std::uint64_t birth;
            const value* target;
            std::size_t slot;
            bool operator<(const edge& other) const noexcept { return birth < other.birth; }
        };
        pooled_vector<edge> pending;
        pending.reserve(16);
        entries_.reserve(16);
        edges_.reserve(32);
        const auto follow = [&](std::span<const value> targets) {
            for (const value& target : targets) {
                edges_.push_back(0);
                pending.push_back({target.producer().birth(), &target, edges_.size() - 1});
                std::push_heap(pending.begin(), pending.end());
            }
        };
        follow(roots);
        while (!pending.empty()) {
            std::pop_heap(pending.begin(), pending.end());
            const edge next = pending.back();
            pending.pop_back();
            const node& n = next.target->producer();
            auto known = entries_.rbegin();
            while (known != entries_.rend() && known->n != &n && known->n->birth() == next.birth) ++known;
            if (known == entries_.rend() || known->n != &n) {
                const auto inputs = next.birth < oldest ? std::span<const value>() : inputs_of(n);
                value_count_ += static_cast<int>(std::ssize(n.outputs()));
                entries_.push_back(
                    {&n, -value_count_, static_cast<int>(edges_.size()), static_cast<int>(std::ssize(inputs))});
                known = entries_.rbegin();
                follow(inputs);
            }
            edges_[next.slot] = known->first_value + next.target->output();
        }
        std::reverse(entries_.begin(), entries_.end());
        for (entry& e : entries_) e.first_value += value_count_;
        for (int& target : edges_) target += value_count_;
    }

    [[nodiscard]] std::span<const entry> entries() const noexcept { return std::span(entries_); }
    [[nodiscard]] int value_count() const noexcept { return value_count_; }
    [[nodiscard]] int root(std::int64_t i) const noexcept { return edges_.data()[i]; }
    [[nodiscard]] std::span<const int> inputs(const entry& e) const noexcept {
        return std::span(edges_.data() + e.first_input, e.input_count);
    }

private:
    pooled_vector<entry> entries_;
    pooled_vector<int> edges_;
    int value_count_ = 0;
};

/// The earliest birth among `values`, which must not be empty.
[[nodiscard]] inline std::uint64_t first_birth(std::span<const value> values) noexcept {
    std::uint64_t oldest = values[0].producer().birth();
    for (const value& v : values) oldest = std::min(oldest, v.producer().birth());
    return oldest;
}

}  // namespace ream::inline REAM_TARGET::detail
