// An immutable sorted map, in which a change gives a new version. It is an AVL tree that copies only the path to the
// changed node, so the versions share all other nodes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include "target.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class Key, class Value>
class persistent_map {
public:
    [[nodiscard]] std::int64_t size() const noexcept { return root_ ? root_->size : 0; }

    /// Null if the key is absent.
    [[nodiscard]] const Value* find(const Key& key) const {
        for (const branch* at = root_.get(); at != nullptr; at = at->side[at->item->first < key].get()) {
            if (at->item->first == key) return &at->item->second;
        }
        return nullptr;
    }

    [[nodiscard]] persistent_map with(const Key& key, const Value& value) const {
        return persistent_map(insert(root_, std::make_shared<const std::pair<Key, Value>>(key, value)));
    }

    /// The key must be present.
    [[nodiscard]] persistent_map without(const Key& key) const { return persistent_map(erase(root_, key)); }

    /// Calls f(key, value) in the order of the keys.
    template <class Function>
    void for_each(Function&& f) const {
        visit(root_, f);
    }

    persistent_map() = default;

private:
    struct branch;
    using link = std::shared_ptr<const branch>;
    using entry = std::shared_ptr<const std::pair<Key, Value>>;
    struct branch {
        entry item;
        link side[2];
        int height;
        std::int64_t size;
    };

    explicit persistent_map(link root) noexcept : root_(std::move(root)) {}

    static int height(const link& tree) noexcept { return tree ? tree->height : 0; }

    /// A branch with `near` on side s, and `far` on the other.
    static link join(entry item, bool s, link near, link far) {
        branch made{std::move(item),
                    {},
                    1 + std::max(height(near), height(far)),
                    1 + (near ? near->size : 0) + (far ? far->size : 0)};
        made.side[s] = std::move(near);
        made.side[!s] = std::move(far);
        return std::make_shared<const branch>(std::move(made));
    }

    /// As `join`, but the heights of the sides may differ by up to two. It rotates to restore the balance.
    static link balance(entry item, bool s, link near, link far) {
        if (height(far) > height(near) + 1) return balance(std::move(item), !s, std::move(far), std::move(near));
        if (height(near) <= height(far) + 1) return join(std::move(item), s, std::move(near), std::move(far));
        const link &outer = near->side[s], &inner = near->side[!s];
        if (height(outer) >= height(inner))
            return join(near->item, s, outer, join(std::move(item), s, inner, std::move(far)));
        return join(inner->item, s, join(near->item, s, outer, inner->side[s]),
                    join(std::move(item), s, inner->side[!s], std::move(far)));
    }

    static link insert(const link& tree, const entry& item) {
        if (!tree) return join(item, false, nullptr, nullptr);
        if (tree->item->first == item->first) return join(item, false, tree->side[0], tree->side[1]);
        const bool s = tree->item->first < item->first;
        return balance(tree->item, s, insert(tree->side[s], item), tree->side[!s]);
    }

    static link erase(const link& tree, const Key& key) {
        if (!(tree->item->first == key)) {
            const bool s = tree->item->first < key;
            return balance(tree->item, s, erase(tree->side[s], key), tree->side[!s]);
        }
        if (!tree->side[1]) return tree->side[0];
        const branch* next = tree->side[1].get();
        while (next->side[0]) next = next->side[0].get();
        return balance(next->item, true, erase(tree->side[1], next->item->first), tree->side[0]);
    }

    template <class Function>
    static void visit(const link& tree, Function& f) {
        if (!tree) return;
        visit(tree->side[0], f);
        f(tree->item->first, tree->item->second);
        visit(tree->side[1], f);
    }

    link root_;
};

}  // namespace ream::inline REAM_TARGET::detail
