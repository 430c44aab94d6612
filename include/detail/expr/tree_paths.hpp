// Names each expression in a tuple, a result struct or a map by the indices and keys that lead to it.
#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "tree.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Appends a path such as `prefix[1][weights]` for each expression, in the order of `map_tree`.
template <class X>
void append_paths(std::vector<std::string>& paths, const std::string& prefix, const X& x) {
    if constexpr (operand<X>) {
        paths.push_back(prefix);
    } else if constexpr (requires { typename X::mapped_type; }) {
        x.for_each([&](const auto& key, const auto& /*value*/) { paths.push_back(text_of(prefix, "[", key, "]")); });
    } else if constexpr (requires { x.members(); }) {
        append_paths(paths, prefix, x.members());
    } else {
        int i = 0;
        std::apply([&](const auto&... member) { (append_paths(paths, text_of(prefix, "[", i++, "]"), member), ...); },
                   x);
    }
}

template <class X>
[[nodiscard]] std::vector<std::string> paths_of(const std::string& prefix, const X& x) {
    std::vector<std::string> paths;
    append_paths(paths, prefix, x);
    return paths;
}

/// Whether two trees of one form have the same keys in each of their maps.
template <class X, class Y>
[[nodiscard]] bool have_same_keys(const X& x, const Y& y) {
    if constexpr (operand<X>) {
        return true;
    } else if constexpr (requires { typename X::mapped_type; }) {
        return x.keys() == y.keys();
    } else if constexpr (requires { x.members(); }) {
        return have_same_keys(x.members(), y.members());
    } else {
        const auto with_members_of_y = [&](const auto&... own) {
            return std::apply([&](const auto&... other) { return (have_same_keys(own, other) && ...); }, y);
        };
        return std::apply(with_members_of_y, x);
    }
}

}  // namespace ream::inline REAM_TARGET::detail
