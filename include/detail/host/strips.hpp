// Builds a stage that runs several formulas on one strip of their elements at a time, so that the values which pass
// between them stay in the cache.
#pragma once

#include <algorithm>
#include <cstdint>

#include "build_context.hpp"
#include "stage.hpp"

namespace ream::inline REAM_TARGET::detail::host {

[[gnu::noinline]] inline void bind_strips(const build_context& c, std::span<const int> entries, stage& built) {
    // A value with no home in memory lives in the strip. Find its offset, as if the strip had one element.
    int element_bytes = 0;
    for (const int entry : entries) {
        for (std::int64_t j = 0; j < std::ssize(c.flow.at(entry).outputs()); ++j) {
            const int id = c.flow.output(entry, j);
            if (c.homes.has_home(id)) continue;
            c.buffers[id] = element_bytes;
            element_bytes += c.flow[id].type->element.bytes;
        }
    }
    built.in_strips = true;
    built.width = std::min<std::int64_t>(strip_bytes / std::max(element_bytes, 1) / 64 * 64, 1024);
    built.chunk_items = built.width;
    built.chunks = (built.items - 1) / built.width + 1;
    built.most_threads = built.items >= 65536 ? available_threads() : 1;
    const auto locate = [&](int id) {
        const int base = c.flow[id].base;
        if (is_memory(c.flow.at(c.flow[id].producer)) || c.homes.has_home(base)) return c.homes.locate(id);
        strided_layout local = row_major(nullptr, c.flow.shape_of(id), c.flow[id].type->element.bytes);
        local.offset = c.buffers[base] * built.width;
        return local;
    };
    pooled_vector<strided_layout> layouts;
    for (const int entry : entries) {
        const node& n = c.flow.at(entry);
        layouts.clear();
        for (const int input : c.flow.inputs(entry)) layouts.push_back(locate(input));
        for (std::int64_t j = 0; j < std::ssize(n.outputs()); ++j) layouts.push_back(locate(c.flow.output(entry, j)));
        binding b{.n = n,
                  .operands = std::span(layouts),
                  .width = 1,
                  .memory = c.memory,
                  .steps = built.steps,
                  .in_strip = true};
        b.bind_node();
    }
}

}  // namespace ream::inline REAM_TARGET::detail::host
