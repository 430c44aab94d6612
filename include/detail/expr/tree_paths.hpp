// Names the expressions of a tuple, a result struct or a map by the way to each.
#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "tree.hpp"

namespace ream::detail {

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

}  // namespace ream::detail
