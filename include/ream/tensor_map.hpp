// Named parameters: an immutable map of lazy values, which can be evaluated and differentiated as a whole. See
// docs/models.md.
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

/// A type that the keys of a @ref ream::tensor_map can have: `std::string`, @ref ream::tensor_key, or an integer type
/// other than `bool`.
template <class Key>
concept map_key = std::is_same_v<Key, std::string> || std::is_same_v<Key, tensor_key> ||
    (std::is_integral_v<Key> && !std::is_same_v<Key, bool>);

/// An immutable map from keys to `lazy<T>` values, which may have different shapes.
///
/// A change returns a new map, in logarithmic time, and copies no elements. Keys are kept in ascending order. A map may
/// be an argument or a result of `grad`, `vjp`, `eval` and `plan`.
template <class T, map_key Key = std::string, class Space = host_space>
class tensor_map {
public:
    /// The type of the keys.
    using key_type = Key;
    /// The type of the values. Arrays, views and expressions convert to it.
    using mapped_type = lazy<T, dynamic, dynamic, Space>;

    /// An empty map.
    REAM_PER_TARGET tensor_map() = default;
    /// A map of the listed entries: `{{"w", w}, {"b", b}}`. If a key repeats, its last value is kept.
    REAM_PER_TARGET tensor_map(std::initializer_list<std::pair<Key, mapped_type>> entries) {
        for (const auto& [key, x] : entries) entries_ = entries_.with(key, x);
    }

    /// The number of keys.
    [[nodiscard]] REAM_PER_TARGET std::int64_t size() const noexcept { return entries_.size(); }
    /// Whether the map has this key.
    [[nodiscard]] REAM_PER_TARGET bool contains(const Key& key) const { return entries_.find(key) != nullptr; }
    /// The value under a key.
    /// @throws key_error If the key is absent.
    [[nodiscard]] REAM_PER_TARGET mapped_type lookup(const Key& key) const { return require("lookup", key); }

    /// A map that has `x` under this key, whether or not the key was present.
    [[nodiscard]] REAM_PER_TARGET tensor_map insert(const Key& key, const mapped_type& x) const {
        return tensor_map(entries_.with(key, x));
    }

    /// A map that has `x` in place of this key's value.
    /// @throws key_error If the key is absent.
    [[nodiscard]] REAM_PER_TARGET tensor_map replace(const Key& key, const mapped_type& x) const {
        (void)require("replace", key);
        return insert(key, x);
    }

    /// A map without this key.
    /// @throws key_error If the key is absent.
    [[nodiscard]] REAM_PER_TARGET tensor_map erase(const Key& key) const {
        (void)require("erase", key);
        return tensor_map(entries_.without(key));
    }

    /// All the keys, in ascending order.
    [[nodiscard]] REAM_PER_TARGET std::vector<Key> keys() const {
        std::vector<Key> all;
        for_each([&](const Key& key, const mapped_type& /*x*/) { all.push_back(key); });
        return all;
    }

    /// Calls `f(key, value)` for each entry, in the order of the keys.
    template <class Function>
    REAM_PER_TARGET void for_each(Function&& f) const {
        entries_.for_each(f);
    }

    /// Applies `f` to each value.
    /// @return A map with `f(value)` under each key. It has the element type and the memory space of what `f` returns.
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

/// Zeros in the shape of each value of a map.
/// @return A map with the same keys and element type.
template <class T, class Key, class Space>
[[nodiscard]] auto zeros_like(const tensor_map<T, Key, Space>& m) {
    return m.transform([](const auto& x) { return lazy<T, dynamic, dynamic, Space>(zeros<T>(x.shape())); });
}

/// Adds two maps key by key.
/// @return A map with the keys of both. A key that only one map has keeps its value.
/// @throws shape_error If the two values under a key differ in shape. They do not broadcast.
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

/// The keys of a map in one array, in order along a new first axis.
///
/// Integer keys are converted to `K`, and give one axis. Each @ref ream::tensor_key must hold elements of type `K`. For
/// string keys, use `keys()`.
/// @throws key_error If the map is empty, or a `tensor_key` has another element type.
/// @throws shape_error If the keys differ in shape.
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
