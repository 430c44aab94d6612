// The pass that replaces a shortcut by the general operations that do the same work, if the back end lacks the shortcut
// or it is slow at this size.
#pragma once

#include <optional>

#include "rewriter.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

[[nodiscard]] inline std::optional<dataflow> choose_kernels(const dataflow& flow, const pass_target& /*target*/) {
    const auto is_declined = [&](int entry) {
        const node& n = flow.at(entry);
        return n.op().bind == nullptr || (offers(n).is_slow != nullptr && offers(n).is_slow(n));
    };
    return replace_each(flow, is_declined, [&](rewriter& r, int entry) {
        const pooled_vector<value> inputs = r.inputs(entry);
        return offers(flow.at(entry)).spell_out(flow.at(entry), inputs);
    });
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD
