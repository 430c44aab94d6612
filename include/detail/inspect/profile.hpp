// Measures where the time of a plan goes, node by node.
#pragma once

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <limits>
#include <vector>

#include "../../ream/inspect/plan_profile.hpp"
#include "plan_access.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Times one run. It charges the time between two calls of `finished` to the node that the second call names.
class node_clock final : public run_observer {
public:
    struct tally {
        std::int64_t calls = 0, nanoseconds = 0;
    };

    /// There is a tally for each entry of the dataflow, and a last one for work that belongs to no node.
    explicit node_clock(const dataflow& flow) : tallies(static_cast<std::size_t>(std::ssize(flow.entries())) + 1) {
        for (const auto& entry : flow.entries()) nodes_.push_back(entry.n);
        last_ = now();
    }

    void finished(const node* n) override {
        const std::int64_t end = now();
        const auto is_older = [&](const node* other) { return n == nullptr || other->birth() < n->birth(); };
        const auto found = std::find(std::partition_point(nodes_.begin(), nodes_.end(), is_older), nodes_.end(), n);
        tally& t = tallies.data()[found - nodes_.begin()];
        t = {t.calls + 1, t.nanoseconds + end - last_};
        last_ = now();
    }

    /// The nanoseconds that reading the clock adds to each call. They can rival the work on a tile of small matrices.
    [[nodiscard]] static std::int64_t overhead() noexcept {
        std::int64_t least = std::numeric_limits<std::int64_t>::max();
        for (int i = 0; i < 100; ++i) {
            const std::int64_t start = now();
            least = std::min(least, now() - start);
        }
        return least;
    }

    std::vector<tally> tallies;

private:
    // <chrono> would add to the compile time of every program.
    [[nodiscard]] static std::int64_t now() noexcept {
        timespec time{};
        ::clock_gettime(CLOCK_MONOTONIC, &time);
        return std::int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
    }

    std::vector<const node*> nodes_;
    std::int64_t last_;
};

[[nodiscard]] inline plan_profile profile_of(const dataflow& flow, program& steps, int runs) {
    if (runs < 1) fail("profile", "runs must be positive, but is ", runs);
    std::vector<node_clock::tally> best;
    for (int run = 0; run < runs; ++run) {
        node_clock clock(flow);
        steps.run_observed(clock);
        clock.finished(nullptr);
        if (run == 0) best = clock.tallies;
        for (std::size_t i = 0; i < best.size(); ++i) {
            best[i].nanoseconds = std::min(best[i].nanoseconds, clock.tallies[i].nanoseconds);
        }
    }
    const auto seconds = [overhead = node_clock::overhead()](const node_clock::tally& t) {
        return 1e-9 * static_cast<double>(std::max<std::int64_t>(t.nanoseconds - t.calls * overhead, 0));
    };
    const auto notes = notes_of(flow, steps);
    plan_profile found{{}, seconds(best.back())};
    // A compiled stage is timed as a whole, and charged to its first node. Its nodes share that time by their work.
    std::vector<std::size_t> first_of_stage(notes.size() + 1);
    for (std::size_t i = notes.size(); i-- > 0;) first_of_stage.data()[notes[i].stage] = i;
    for (std::size_t i = 0; i < notes.size(); ++i) {
        const node& n = flow.at(static_cast<std::int64_t>(i));
        if (!computes(n)) continue;
        const double share = notes[i].compiled_share;
        const auto& t = best[share > 0 ? first_of_stage.data()[notes[i].stage] : i];
        found.nodes.push_back(
            {describe_node(n, notes[i]), notes[i].stage, t.calls, seconds(t) * (share > 0 ? share : 1)});
    }
    return found;
}

}  // namespace ream::inline REAM_TARGET::detail
