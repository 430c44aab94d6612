// The times that `profile` measures.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <iosfwd>
#include <string>
#include <vector>

#include "../../detail/base/target.hpp"

namespace ream {

/// The time that one node of a plan takes.
struct node_time {
    /// The node's description, as `explain` writes it.
    std::string name;
    /// The number of the node's stage, from 1. It is 0 if the plan is not run in stages.
    std::int64_t stage;
    /// How often one run enters the node. In a tiled stage, that is at least once for each tile.
    std::int64_t calls;
    /// The time of all those calls. The time of a compiled stage is divided among its nodes by their operations.
    double seconds;
};

/// Where the time of one run of a plan goes. `<<` prints it as a table, the slowest node first.
struct plan_profile {
    /// The time of each node, in the order in which the nodes were built.
    std::vector<node_time> nodes;
    /// The time that belongs to no node: loading and storing tiles, checking statuses and copying results.
    double transfer_seconds = 0;

    /// The total time: that of the nodes, plus `transfer_seconds`.
    [[nodiscard]] REAM_PER_TARGET double seconds() const noexcept {
        double total = transfer_seconds;
        for (const node_time& n : nodes) total += n.seconds;
        return total;
    }

    /// Prints a table of the times, the slowest first.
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
