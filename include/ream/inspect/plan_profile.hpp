// What `profile` finds.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <iosfwd>
#include <string>
#include <vector>

#include "../../detail/base/target.hpp"

namespace ream {

struct node_time {
    /// As `explain` writes it.
    std::string name;
    /// From 1; 0 if the back end has no stages.
    std::int64_t stage;
    /// How often a run enters the node: in a tiled stage, at least once for each tile.
    std::int64_t calls;
    double seconds;
};

/// The times of one run.
struct plan_profile {
    /// In the order that they were built.
    std::vector<node_time> nodes;
    /// Loading and storing tiles, checking statuses and copying results.
    double transfer_seconds = 0;

    [[nodiscard]] REAM_PER_TARGET double seconds() const noexcept {
        double total = transfer_seconds;
        for (const node_time& n : nodes) total += n.seconds;
        return total;
    }

    /// A table, the slowest first.
    template <class Traits>
    REAM_PER_TARGET friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                                                        const plan_profile& p) {
        std::vector<node_time> lines = p.nodes;
        lines.push_back({"loads, stores and checks", 0, 0, p.transfer_seconds});
        std::stable_sort(lines.begin(), lines.end(),
                         [](const auto& a, const auto& b) { return a.seconds > b.seconds; });
        const double total = p.seconds();
        lines.push_back({"total", 0, 0, total});
        std::string text = "microseconds  share  stage  node\n";
        for (const node_time& line : lines) {
            char figures[80];
            std::snprintf(figures, sizeof figures, "%12.1f %5.1f%% %6s  ", 1e6 * line.seconds,
                          total > 0 ? 100 * line.seconds / total : 0,
                          line.stage > 0 ? std::to_string(line.stage).c_str() : "");
            text += figures + line.name + '\n';
        }
        return out << text;
    }
};

}  // namespace ream
