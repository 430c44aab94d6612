// Collects the failed matrices of an evaluation, and throws the error. If several operations fail, the error names the
// one that was built first.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "../graph/node.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A `linalg_error` that remembers its node, for a caller that still holds the graph.
struct node_error : linalg_error {
    node_error(const linalg_error& told, const node* n, int code) : linalg_error(told), culprit(n), status(code) {}

    const node* culprit;
    int status;
};

/// The failed matrices of one node, the `culprit`: the flat position and the status of the first, and their number. The
/// culprit is null if nothing has failed.
struct failure {
    const node* culprit = nullptr;
    std::int64_t first = 0;
    std::int64_t count = 0;
    int status = 0;
    /// When the failure happened within a compiled stage that has loops; the earliest is reported. The number is odd
    /// inside a loop, and even outside.
    std::int64_t moment = 0;

    /// Converts `found`, which counts matrices in the shape `statuses`, to count the culprit's matrices. The two differ
    /// if a pass has made one matrix stand for many.
    [[nodiscard]] static failure among(const shape& statuses, failure found) noexcept {
        const shape& whole = found.culprit->outputs().end()[-1].shape;
        std::int64_t rest = std::exchange(found.first, 0), stride = 1;
        for (int axis = first_batch_axis; axis < whole.rank(); stride *= extent(whole, axis++)) {
            found.first += rest % extent(statuses, axis) * stride;
            rest /= extent(statuses, axis);
        }
        found.count *= whole.size() / statuses.size();
        return found;
    }

    /// Takes in more failed matrices; the outcome does not depend on the order of the calls.
    void merge(const failure& more) noexcept {
        const auto rank = [](const node* n) { return std::pair(n->birth(), reinterpret_cast<std::uintptr_t>(n)); };
        const bool is_earlier =
            more.moment != moment ? more.moment < moment : culprit != nullptr && rank(more.culprit) < rank(culprit);
        if (culprit == nullptr || is_earlier) {
            *this = more;
        } else if (more.culprit == culprit && more.moment == moment) {
            count += more.count;
            if (more.first < first) {
                first = more.first;
                status = more.status;
            }
        }
    }

    /// Takes in the failure of a later stage. A failure inside a loop throws at once, unless an earlier stage has
    /// failed: then it is ignored, since the earlier NaN may be its cause.
    [[gnu::cold]] void follow_with(failure later) {
        const bool in_loop = std::exchange(later.moment, 0) % 2 == 1;
        if (!in_loop) return merge(later);
        if (culprit == nullptr && errstate::current() == on_failure::raise) later.raise();
    }

    [[noreturn]] void raise() const { raise_among(culprit->outputs().end()[-1].shape); }

    /// Throws the error, with `first` shown as a position in the batch of `statuses`.
    [[noreturn, gnu::cold]] void raise_among(const shape& statuses) const {
        const auto& label = culprit->parameters<failure_label>();
        std::string text = text_of("ream::", label.caller, ": ");
        if (statuses.rank() <= 2) {
            text += "the matrix ";
        } else {
            std::string position;
            std::int64_t rest = first;
            for (int axis = first_batch_axis; axis < statuses.rank(); ++axis) {
                position.insert(0, text_of(axis + 1 < statuses.rank() ? ", " : "", rest % extent(statuses, axis)));
                rest /= extent(statuses, axis);
            }
            text += text_of(count, " of ", statuses.size(), " matrices failed; the first is [", position, "], which ");
        }
        if (status == status_not_finite) {
            text += "holds NaN or infinity";
        } else if (status == status_not_converged) {
            text += "did not converge";
        } else if (status == status_overflow) {
            text += "has a result that overflows";
        } else {
            text += label.reason;
        }
        if (status > 0) text += text_of(", at pivot ", status);
        throw node_error({text, first, count}, culprit, status);
    }
};

}  // namespace ream::inline REAM_TARGET::detail
