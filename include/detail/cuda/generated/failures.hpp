// Turns the findings of a generated kernel into the failure that is reported to the user.
#pragma once

#include <cstdint>

#include "../../engine/failure.hpp"
#include "../stream.hpp"
#include "kernel_text.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// Each `status_report` has one finding. A report inside a loop also counts its failures at each moment, because the
/// error describes only the first step at which any matrix failed. A moment numbers one execution of one such report,
/// and is the same in all threads.
class kernel_failures {
public:
    std::int64_t moments = 0;

    kernel_failures() = default;

    kernel_failures(const codegen::item_program& careful, std::span<const status_report> reports) {
        double trips[codegen::deepest_nest + 2] = {0, 1}, count = 0;
        for (const codegen::instruction& x : careful.code) {
            if (x.op == codegen::opcode::begin_loop && x.depth > 0)
                trips[x.depth + 1] = trips[x.depth] * static_cast<double>(careful.trips.data()[x.immediate]);
            if (x.op != codegen::opcode::call) continue;
            sites_.push_back({reports[x.immediate], x.depth > 1 ? -1 : moments});
            count += x.depth > 1 ? trips[x.depth] : 0;
            if (count >= 1 << failure_key::moment_bits) refuse("a loop has too many steps that may fail");
            moments = static_cast<std::int64_t>(count);
        }
    }

    [[nodiscard]] std::int64_t findings() const noexcept { return std::ssize(sites_); }

    /// The first failure, if there is one. `found` is in host memory, and `counts` in device memory.
    [[nodiscard]] failure first(const finding* found, const unsigned* counts, cudaStream_t stream) const {
        failure failed;
        for (const auto& [report, moments_before] : sites_) {
            const finding& own = *found++;
            if (own.count == 0) continue;
            const failure_key key(own);
            const shape& statuses = report.n->outputs().end()[-1].shape;
            failure next{report.reported_as, position_of(statuses, report.lanes, key.item, report.matrix),
                         static_cast<std::int64_t>(own.count), key.status, 2 * moments_before};
            if (moments_before < 0) {
                unsigned count = 0;
                copy_bytes(&count, counts + key.moment, sizeof count, cudaMemcpyDeviceToHost, stream);
                synchronise(stream);
                next.count = count;
                next.moment = 2 * (key.moment - report.rank) + 1;
            }
            failed.merge(failure::among(statuses, next));
        }
        return failed;
    }

private:
    struct site {
        status_report report;
        /// How many moments pass before this report, or -1 if the report is inside a loop.
        std::int64_t moments_before;
    };

    pooled_vector<site> sites_;
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
