// Named parameters: an immutable, differentiable map of lazy values.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "../detail/base/persistent_map.hpp"
#include "../detail/expr/tensor_key.hpp"
#include "core.hpp"

namespace ream {

template <class Key>
concept map_key = std::is_same_v<Key, std::string> || std::is_same_v<Key, tensor_key> ||
    (std::is_integral_v<Key> && !std::is_same_v<Key, bool>);

/// Every change returns a new map, in logarithmic time, and copies no value. Keys are kept in order.
template <class T, map_key Key = std::string, class Space = host_space>
class tensor_map {
public:
    using key_type = Key;
    using mapped_type = lazy<T, dynamic, dynamic, Space>;

    REAM_PER_TARGET tensor_map() = default;
    REAM_PER_TARGET tensor_map(std::initializer_list<std::pair<Key, mapped_type>> entries) {
        for (const auto& [key, x] : entries) entries_ = entries_.with(key, x);
    }

    [[nodiscard]] REAM_PER_TARGET std::int64_t size() const noexcept { return entries_.size(); }
    [[nodiscard]] REAM_PER_TARGET bool contains(const Key& key) const { return entries_.find(key) != nullptr; }
    /// Throws `key_error` if the key is absent.
    [[nodiscard]] REAM_PER_TARGET mapped_type lookup(const Key& key) const { return require("lookup", key); }

    /// Adds the key, or replaces its value.
    [[nodiscard]] REAM_PER_TARGET tensor_map insert(const Key& key, const mapped_type& x) const {
        return tensor_map(entries_.with(key, x));
    }

    /// As `insert`, but the key must be present.
    [[nodiscard]] REAM_PER_TARGET tensor_map replace(const Key& key, const mapped_type& x) const {
        (void)require("replace", key);
        return insert(key, x);
    }

    /// Removes the key, which must be present.
    [[nodiscard]] REAM_PER_TARGET tensor_map erase(const Key& key) const {
        (void)require("erase", key);
        return tensor_map(entries_.without(key));
    }

    /// In order.
    [[nodiscard]] REAM_PER_TARGET std::vector<Key> keys() const {
        std::vector<Key> all;
        for_each([&](const Key& key, const mapped_type& /*x*/) { all.push_back(key); });
        return all;
    }

    /// Calls f(key, value) in the order of the keys.
    template <class Function>
    REAM_PER_TARGET void for_each(Function&& f) const {
        entries_.for_each(f);
    }

    /// The map of f(value) under the same keys.
    template <class Function>
    [[nodiscard]] REAM_PER_TARGET auto transform(Function&& f) const {
        using result = std::remove_cvref_t<decltype(f(std::declval<const mapped_type&>()))>;
        tensor_map<typename result::value_type, Key, detail::space_of<result>> made;
        for_each([&](const Key& key, const mapped_type& x) { made = made.insert(key, f(x)); });
        return made;
    }

private:
    REAM_PER_TARGET explicit tensor_map(detail::persistent_map<Key, mapped_type> entries) noexcept
        : entries_(std::move(entries)) {}

    [[nodiscard]] REAM_PER_TARGET const mapped_type& require(const char* function, const Key& key) const {
        const mapped_type* found = entries_.find(key);
        const char* quote = std::is_same_v<Key, std::string> ? "'" : "";
        if (found == nullptr) detail::fail<key_error>(function, "the map has no key ", quote, key, quote);
        return *found;
    }

    detail::persistent_map<Key, mapped_type> entries_;
};

inline namespace REAM_TARGET {

template <class T, class Key, class Space>
struct detail::tree<tensor_map<T, Key, Space>> {
    using space = Space;

    template <class Function>
    static auto map(const tensor_map<T, Key, Space>& m, Function& f) {
        return m.transform(f);
    }
};

/// Zeros of each value's shape, under every key.
template <class T, class Key, class Space>
[[nodiscard]] auto zeros_like(const tensor_map<T, Key, Space>& m) {
    return m.transform([](const auto& x) { return lazy<T, dynamic, dynamic, Space>(zeros<T>(x.shape())); });
}

/// The union. Values under a shared key are summed, and must have one shape.
template <class T, class Key, class Space>
[[nodiscard]] auto add(const tensor_map<T, Key, Space>& a, const tensor_map<T, Key, Space>& b) {
    auto both = a;
    b.for_each([&](const Key& key, auto x) {
        if (a.contains(key)) {
            const auto other = a.lookup(key);
            if (other.shape() != x.shape()) {
                detail::fail("add", "shapes ", other.shape(), " and ", x.shape(), " differ under the key ", key);
            }
            x = other + x;
        }
        both = both.insert(key, x);
    });
    return both;
}

/// The keys in order, along a new first axis. Tensor keys must all be of type K and of one shape.
template <plain_number K, class T, class Key, class Space>
[[nodiscard]] array<K> stack_keys(const tensor_map<T, Key, Space>& m) {
    static_assert(!std::is_same_v<Key, std::string>, "ream::stack_keys: arrays hold no strings; use keys()");
    const std::vector<Key> keys = m.keys();
    if (keys.empty()) detail::fail<key_error>("stack_keys", "the map is empty");
    const shape each = tensor_key(keys.front()).shape();
    array<K> stacked(detail::shape_from(
        each.rank() + 1, [&](int axis) { return axis < each.rank() ? detail::extent(each, axis) : m.size(); }));
    K* next = stacked.data();
    for (const Key& key : keys) {
        if constexpr (std::is_integral_v<Key>) {
            *next++ = detail::convert_number<K>(key);
        } else {
            if (!key.template holds<K>())
                detail::fail<key_error>("stack_keys", "the key ", key, " has another element type");
            if (key.shape() != each)
                detail::fail("stack_keys", "keys of shapes ", each, " and ", key.shape(), " differ");
            next = std::copy_n(key.template values<K>().data(), each.size(), next);
        }
    }
    return stacked;
}

}  // namespace REAM_TARGET
}  // namespace ream
