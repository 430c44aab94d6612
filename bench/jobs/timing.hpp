// The best times of several forms of one job.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

namespace jobs {

/// In milliseconds. The forms take turns.
inline std::vector<double> times_of(const std::vector<std::function<void()>>& forms, int turns = 7) {
    std::vector<double> best(forms.size(), 1e300);
    for (int turn = 0; turn < turns; ++turn) {
        for (std::size_t k = 0; k < forms.size(); ++k) {
            const auto start = std::chrono::steady_clock::now();
            forms[k]();
            const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
            best[k] = std::min(best[k], taken.count());
        }
    }
    return best;
}

}  // namespace jobs
