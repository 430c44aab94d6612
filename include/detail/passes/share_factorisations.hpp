// The pass that lets one factorisation of a matrix serve the operations that would each repeat a part of it. For
// example, `eigvalsh` takes its values from an `eigh` of the same matrix.
#pragma once

#include <cstddef>
#include <optional>

#include "equal_values.hpp"
#include "rewriter.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// For each entry, its "server": another entry that reads the same matrix and does most of its work, or -1.
[[nodiscard]] inline pooled_vector<int> find_servers(const dataflow& flow) {
    const auto count = static_cast<std::size_t>(std::ssize(flow.entries()));
    const equal_values equal(flow);
    entry_table last_readers(std::ssize(flow.entries()));
    const auto last_reader = [&](int entry) -> int& {
        const int matrix = flow.inputs(entry)[0];
        return last_readers(equal.hash(matrix), [&](int other) { return equal.same(flow.inputs(other)[0], matrix); });
    };
    pooled_vector<int> reader_before(count), servers(count, -1);
    for (int entry = 0; entry < std::ssize(flow.entries()); ++entry) {
        if (flow.at(entry).kind() == node_kind::matrix && std::ssize(flow.inputs(entry)) == 1)
            reader_before.data()[entry] = std::exchange(last_reader(entry), entry);
    }
    for (int entry = 0; entry < std::ssize(flow.entries()); ++entry) {
        const auto is_served_by = offers(flow.at(entry)).is_served_by;
        if (is_served_by == nullptr) continue;
        for (int other = last_reader(entry); other >= 0; other = reader_before.data()[other]) {
            if (is_served_by(flow.at(entry), flow.at(other))) servers.data()[entry] = other;
        }
    }
    return servers;
}

[[nodiscard]] inline std::optional<dataflow> share_factorisations(const dataflow& flow, const pass_target& /*target*/) {
    const auto may_be_served = [&](int entry) { return offers(flow.at(entry)).is_served_by != nullptr; };
    if (flow.computing_entries() < 2 || !any_entry(flow, may_be_served)) return std::nullopt;
    const pooled_vector<int> servers = find_servers(flow);
    return replace_each(
        flow, [&](int entry) { return servers.data()[entry] >= 0; },
        [&](rewriter& r, int entry) {
            const int server = servers.data()[entry];
            const pooled_vector<value> inputs = r.inputs(entry);
            // The server and its input may come later in the graph, so build the server now, on this entry's equal
            // input.
            r.keep_on(server, {inputs.data(), 1});
            return offers(flow.at(entry)).finish_from(flow.at(entry), inputs, r[flow.output(server, 0)]);
        });
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD
