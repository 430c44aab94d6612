// Detects that an input array of a plan was swapped or moved from, so that the plan no longer reads the array that the
// user thinks it reads.
#pragma once

#include <cstdint>

#include "../graph/dataflow.hpp"

namespace ream::inline REAM_TARGET::detail {

/// When an array is moved, its storage goes with it, and a plan goes on reading that storage. That misleads the user in
/// two cases: the old array is filled again, as in a swap, or a move assignment takes the elements and leaves the
/// storage behind.
class input_watch {
public:
    input_watch(const dataflow& flow, const void* plan) : plan_(reinterpret_cast<std::uintptr_t>(plan)) {
        for (const node* source : flow.sources()) {
            const custody& held = source->parameters<storage>().held;
            inputs_.push_back({source, held.holder, held});
        }
    }

    /// Throws in either case. `plan` is the plan's present address, and `function` is the name for the message.
    void require_unswapped(const void* plan, const char* function = "plan") {
        const std::uintptr_t shift = reinterpret_cast<std::uintptr_t>(plan) - plan_;
        for (const input& i : inputs_) {
            const custody& now = i.source->parameters<storage>().held;
            // The array may be back in its place, or have moved with the plan as a member of the same object.
            const bool is_at_home =
                now.holder == i.first_holder || now.holder == i.seen.holder || now.holder == i.seen.holder + shift;
            const bool swapped = now.replaced != i.seen.replaced && !is_at_home;
            const bool left_behind = now.drained != i.seen.drained && (now.is_drained || shift != 0);
            if (!swapped && !left_behind) continue;
            fail<error>(function, "an input of shape ", i.source->outputs()[0].shape,
                        " was swapped or moved from after the plan was made; copy the new values into it, as in "
                        "x = p.run() or assign(std::tie(x, y), y, x), or make the plan again");
        }
        plan_ += shift;
        for (input& i : inputs_) i.seen = i.source->parameters<storage>().held;
    }

private:
    struct input {
        const node* source;
        std::uintptr_t first_holder;
        /// The custody of the storage at the last run.
        custody seen;
    };

    pooled_vector<input> inputs_;
    std::uintptr_t plan_;
};

}  // namespace ream::inline REAM_TARGET::detail
