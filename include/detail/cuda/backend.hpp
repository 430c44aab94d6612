// The CUDA back end: a program that queues a graph on one stream, a node at a time, and reads its failures at the end.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>

#include "../graph/failure.hpp"
#include "../graph/program.hpp"
#include "../graph/scratch.hpp"
#include "copy.hpp"
#include "finding.hpp"

namespace ream::detail {
namespace cuda {

class executable final : public program {
public:
    executable(const dataflow& flow, list<const tensor> destinations)
        : flow_(flow), literal_offsets_(memory_.make_list<index>(flow.entries().count)) {
        pooled_vector<int> order;
        const auto time = memory_.make_list<int>(flow.entries().count);
        for (int entry = 0; entry < flow.entries().count; ++entry) {
            time[entry] = entry;
            if (computes(flow.at(entry))) order.push_back(entry);
        }
        memory_plan homes(flow, destinations, list_of(order), time, {}, alignment, memory_);
        context& on = context::current();
        lay_out(on, homes, list_of(order));

        for (const int entry : order) add_step(homes, entry);
        for (index i = 0; i < destinations.count; ++i) {
            if (homes.is_delivered(flow.root(i), destinations[i])) continue;
            deliveries_.push_back({locate(homes, flow.root(i)), destinations[i]});
        }
        for (const step& s : steps_) {
            const rehearsal notes = rehearse(on, s);
            workspace_bytes_ = std::max(workspace_bytes_, notes.scratch_bytes);
            checks_indices_ = checks_indices_ || notes.checks_indices;
        }
        workspace_ = make_buffer(workspace_bytes_);
    }

    void run() override { queue(nullptr); }
    void run_observed(run_observer& observer) override { queue(&observer); }

    /// An observer makes it wait for each node.
    void queue(run_observer* observer) {
        flow_.require_live_storage();
        context& on = context::current();
        const bool raises = checks_statuses_ && errstate::current() == on_failure::raise;
        if (raises || checks_indices_) clear_bytes(values_.get(), finding_bytes(), on.stream());
        for (const step& s : steps_) {
            job j(on, s.n, s.operands, {workspace_.get(), workspace_bytes_}, device_finding(s), nullptr);
            j.nested = &s.nested;
            s.n->op().bind(&j);
            if (raises && s.reports_failure) find_outside<std::int32_t>(j, s.operands.end()[-1], 0, 1);
            if (observer == nullptr) continue;
            synchronise(on.stream());
            observer->finished(s.n);
        }
        job last(on, nullptr, {}, {}, nullptr, nullptr);
        for (const delivery& d : deliveries_) copy(last, d.from, d.to);
        if (!raises && !checks_indices_) return;
        last.read_back(findings_.data(), values_.get(), static_cast<index>(finding_bytes()));
        report();
    }

    [[nodiscard]] std::string explain() const override {
        std::string text =
            text_of("cuda: ", steps_.size(), steps_.size() == 1 ? " node" : " nodes", " on one stream\n");
        for (const step& s : steps_) {
            if (s.nested) {
                text += text_of("  ", describe_node(*s.n), ": ", indented(s.nested->explain()));
                continue;
            }
            const rehearsal notes = rehearse(context::current(), s);
            text += text_of("  ", describe_node(*s.n), ", in ", notes.launches,
                            notes.launches == 1 ? " launch" : " launches");
            for (const char* name : notes.routines) text += text_of(", by ", name);
            text += notes.synchronises ? ", waiting for the device\n" : "\n";
        }
        return text + text_of("scratch: ", value_bytes_, " bytes, and ", workspace_bytes_, " of workspace\n");
    }

private:
    struct step {
        const node* n;
        list<const tensor> operands;
        bool reports_failure;
        /// Which finding is this node's, or -1.
        index finding;
        mutable std::unique_ptr<program> nested{};
    };
    struct delivery {
        tensor from, to;
    };

    [[nodiscard]] bool has_finding(int entry) const noexcept {
        return flow_.reports_failure(entry) || flow_.at(entry).kind() == node_kind::indexed;
    }
    [[nodiscard]] std::size_t finding_bytes() const noexcept { return findings_.size() * sizeof(finding); }
    [[nodiscard]] finding* device_finding(const step& s) const noexcept {
        return s.finding < 0 ? nullptr : reinterpret_cast<finding*>(values_.get()) + s.finding;
    }

    /// One block holds the findings, then the literals, which go up in one copy, then the values between nodes.
    void lay_out(const context& on, memory_plan& homes, list<const int> order) {
        const auto finding_count = std::count_if(order.begin(), order.end(), [&](int e) { return has_finding(e); });
        const index literals_start = aligned(finding_count * index{sizeof(finding)});
        // Pageable, so the runtime has taken its copy when the call returns.
        pooled_vector<char> literals;
        for (int entry = 0; entry < flow_.entries().count; ++entry) {
            if (flow_.at(entry).kind() != node_kind::literal) continue;
            const storage& held = flow_.at(entry).parameters<storage>();
            literal_offsets_[entry] = literals_start + std::ssize(literals);
            literals.insert(literals.end(), held.layout.base, held.layout.base + held.owned_bytes);
            literals.resize((literals.size() + 15) / 16 * 16);
        }
        const index values_start = literals_start + aligned(std::ssize(literals));
        value_bytes_ = values_start + homes.scratch_bytes();
        values_ = make_buffer(value_bytes_);
        homes.set_scratch(values_.get() + values_start);
        copy_bytes(values_.get() + literals_start, literals.data(), literals.size(), cudaMemcpyHostToDevice,
                   on.stream());
    }

    [[nodiscard]] tensor locate(const memory_plan& homes, int id) const noexcept {
        tensor t = homes.locate(id);
        const int producer = flow_[id].producer;
        if (flow_.at(producer).kind() == node_kind::literal) t.base = values_.get() + literal_offsets_[producer];
        return t;
    }

    void add_step(const memory_plan& homes, int entry) {
        const node& n = flow_.at(entry);
        if (n.kind() == node_kind::matrix && batch_size(n.outputs()[0].shape) == 0) return;
        const auto inputs = flow_.inputs(entry);
        const auto operands = memory_.make_list<tensor>(inputs.count + n.outputs().count);
        for (index k = 0; k < operands.count; ++k) {
            operands[k] = locate(homes, k < inputs.count ? inputs[k] : flow_.output(entry, k - inputs.count));
        }
        steps_.push_back({&n, operands, flow_.reports_failure(entry), has_finding(entry) ? std::ssize(findings_) : -1});
        if (has_finding(entry)) findings_.emplace_back();
        checks_statuses_ = checks_statuses_ || steps_.back().reports_failure;
    }

    [[nodiscard]] rehearsal rehearse(context& on, const step& s) const {
        rehearsal notes;
        job j(on, s.n, s.operands, {}, device_finding(s), &notes);
        j.nested = &s.nested;
        s.n->op().bind(&j);
        return notes;
    }

    void report() const {
        failure failed;
        for (const step& s : steps_) {
            if (s.finding < 0) continue;
            const finding& found = findings_.data()[s.finding];
            if (found.count == 0) continue;
            if (!s.reports_failure) fail_index(found.value, found.limit);
            failed.merge({s.n, found.first(), static_cast<index>(found.count), static_cast<int>(found.value)});
        }
        if (failed.culprit != nullptr) failed.raise();
    }

    const dataflow& flow_;
    arena memory_;
    list<index> literal_offsets_;
    pooled_vector<step> steps_;
    /// The results that were not computed in place.
    pooled_vector<delivery> deliveries_;
    pooled_vector<finding> findings_;
    /// The workspace is the scratch of whichever node is running.
    buffer values_, workspace_;
    index value_bytes_ = 0, workspace_bytes_ = 0;
    bool checks_statuses_ = false, checks_indices_ = false;
};

}  // namespace cuda

template <>
struct backend<device_space> : cuda::device_memory {
    /// The dataflow must outlive the program.
    [[nodiscard]] static std::unique_ptr<program> compile(const dataflow& flow, list<const tensor> destinations) {
        return std::make_unique<cuda::executable>(flow, destinations);
    }
    static void run_once(const dataflow& flow, list<const tensor> destinations) {
        cuda::executable(flow, destinations).run();
    }
};

}  // namespace ream::detail
