// The step that follows a node which can fail: it searches the node's statuses, and records the matrices that failed.
#pragma once

#include <cstdint>
#include <cstring>

#include "../stages/lane_axes.hpp"
#include "step.hpp"

namespace ream::inline REAM_TARGET::detail::host {

class check_step final : public step {
public:
    /// `statuses` is the node's last output, in memory or in a tile over `lane_axes`.
    check_step(const node& n, const node& reported_as, const strided_layout& statuses, axis_set lane_axes,
               std::int64_t width)
        : node_(n),
          reported_as_(reported_as),
          start_(statuses),
          count_(statuses.size() * width),
          width_(width),
          lane_axes_(lane_axes) {}

    void run(tile& t) const override {
        const auto* statuses = reinterpret_cast<const std::int32_t*>(start_.in(t));
        std::uint64_t any = 0;
        std::int64_t i = 0;
        for (; i + 8 <= count_; i += 8) {
            std::uint64_t words[4];
            std::memcpy(words, statuses + i, sizeof words);
            any |= words[0] | words[1] | words[2] | words[3];
        }
        for (; i < count_; ++i) any |= static_cast<std::uint32_t>(statuses[i]);
        if (any != 0) report(t, statuses);
    }

private:
    [[gnu::cold]] void report(tile& t, const std::int32_t* statuses) const {
        const shape& batch = node_.outputs().end()[-1].shape;
        for (std::int64_t i = 0; i < count_; ++i) {
            if (statuses[i] == 0 || i % width_ >= t.valid || i % width_ < t.repeated) continue;
            const std::int64_t flat = position_of(batch, lane_axes_, t.first + i % width_, i / width_);
            t.failed.merge(failure::among(batch, {&reported_as_, flat, 1, statuses[i]}));
        }
    }

    const node &node_, &reported_as_;
    place start_;
    std::int64_t count_, width_;
    axis_set lane_axes_;
};

}  // namespace ream::inline REAM_TARGET::detail::host
