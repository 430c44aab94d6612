// Runs stages for a profile. Each step is wrapped in one that tells an observer, so an ordinary run pays nothing.
#pragma once

#include "stage.hpp"

namespace ream::inline REAM_TARGET::detail::host {

class observed_step final : public step {
public:
    observed_step(const step& inner, run_observer& observer) noexcept : inner_(inner), observer_(observer) {}

    void run(tile& t) const override {
        inner_.run(t);
        observer_.finished(inner_.owner);
    }

private:
    const step& inner_;
    run_observer& observer_;
};

inline void run_stages_observed(std::span<const stage> stages, char* tiles, run_observer& observer) {
    arena memory;
    const auto observed = [&](const step_list& steps) {
        step_list wrapped;
        for (const step* s = steps.first(); s != nullptr; s = s->next)
            wrapped.append(memory.make<observed_step>(*s, observer));
        return wrapped;
    };
    failure failed;
    for (stage s : stages) {
        s.prologue = observed(s.prologue);
        s.steps = observed(s.steps);
        s.most_threads = 1;
        observer.finished(nullptr);
        s.run(tiles, failed);
        if (s.code != nullptr) observer.finished(s.code->first_node);
    }
    if (failed.culprit != nullptr && errstate::current() == on_failure::raise) failed.raise();
}

}  // namespace ream::inline REAM_TARGET::detail::host
