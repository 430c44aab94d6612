// The CUDA back end as the engine sees it: `backend<device_space>`, and the `executable` that it makes of a dataflow.
// An executable queues its steps on the current context, and reads back any failures when they have run.
#pragma once

#include <algorithm>
#include <memory>
#include <numeric>
#include <optional>
#include <string>

#include "../base/traps.hpp"
#include "../engine/failure.hpp"
#include "../engine/program.hpp"
#include "../passes/pipeline.hpp"
#include "copy_items.hpp"
#include "explain.hpp"
#include "literals.hpp"
#include "lowering.hpp"
#include "recording.hpp"
#include "schedule.hpp"
#include "split_decompositions.hpp"

namespace ream::inline REAM_TARGET::detail {
namespace cuda {

/// A dataflow made ready to run: generated/stages.hpp groups its nodes, and schedule.hpp lays out their memory.
class executable final : public program {
public:
    /// `repeats` says that it will run many times, and so is worth recording as CUDA graphs. Kernels are generated only
    /// if `passes` is given, because the bodies of loops go through the passes before they are traced.
    executable(const dataflow& flow, std::span<const strided_layout> destinations, bool repeats,
               const pass_target* passes)
        : flow_(flow) {
        const masked_traps masked;
        context& on = context::current();
        const bool generates = passes != nullptr && repays_generating(flow, on.settings());
        stages_.emplace(flow, destinations, on, generates, generates ? *passes : pass_target{});
        last_queue_ = context_access::queue_of(on);
        records_ = repeats && on.settings().graphs;
        fit_into_memory(destinations, on);
        plan_->settle(block_.get(), on);
        findings_.resize(static_cast<std::size_t>(plan_->findings));
        for (const step& s : plan_->steps) {
            checks_statuses_ = checks_statuses_ || s.reports_failure;
            checks_indices_ = checks_indices_ || s.notes.checks_indices;
        }
        plan_constants();
        if (block_) memories_.push_back(block_.get());
        const auto remember = [&](const strided_layout& t) {
            if (t.size() > 0) memories_.push_back(t.data());
        };
        std::for_each(destinations.begin(), destinations.end(), remember);
        for (const auto& entry : flow.entries()) {
            if (entry.n->kind() == node_kind::source) remember(entry.n->parameters<storage>().layout);
        }
    }

    void run() override { run_with(nullptr); }
    /// Waits for the device after each step, so that the observer can time it.
    void run_observed(run_observer& observer) override { run_with(&observer); }

    /// On a device, running a loop "by items" means queueing all its steps and looking for failures only at the end.
    /// That waits for the device once, and not at each step.
    [[nodiscard]] bool suits_loop_by_items(const loop_driver& /*driver*/) const override { return reads_findings(); }
    [[nodiscard]] bool run_loop_by_items(const loop_driver& driver) override {
        context& on = begin();
        try {
            for (index i = 0; i < driver.steps; ++i) {
                driver.before(i, 0, 1, 1);
                queue_all(on);
                driver.after(i, 0, 1, 1);
            }
        } catch (const device_error&) {
            throw;
        } catch (const error&) {
            return false;  // from an inner loop, which may have failed only because an earlier node did
        }
        read_findings(on);
        return std::all_of(findings_.begin(), findings_.end(), [](const finding& f) { return f.count == 0; });
    }

    [[nodiscard]] std::string explain() const override { return explain_schedule(flow_, *plan_); }

    void annotate(std::span<node_note> notes) const override {
        for (const stage_list::unit& u : stages_->units) {
            if (u.kernel == nullptr) continue;
            const double total = std::accumulate(u.kernel->work.begin(), u.kernel->work.end(), 0.0);
            for (index k = 0; k < std::ssize(u.entries); ++k) {
                notes[u.entries[k]] = {u.kernel->number,          u.kernel->block_threads(), nullptr,
                                       u.kernel->work[k] / total, &u.kernel->usual_program,  u.kernel->source.c_str()};
            }
        }
    }

private:
    /// The steps [begin, end). They run as one CUDA graph, or one by one if `graph` is null.
    struct segment {
        index begin, end;
        recording graph;
    };

    /// Prepares a second program, which computes those folded constants that some step reads from memory.
    void plan_constants() {
        pooled_vector<value> roots;
        pooled_vector<strided_layout> destinations;
        for (std::size_t i = 0; i < flow_.constants.roots.size(); ++i) {
            if (!plan_->reads(flow_.constants.destinations[i])) continue;
            roots.push_back(flow_.constants.roots[i]);
            destinations.push_back(flow_.constants.destinations[i]);
        }
        if (roots.empty()) return;
        constants_ = std::make_unique<executable>(constant_flow_.emplace(roots), destinations, false, nullptr);
    }

    /// Doubles the number of chunks until the scratch fits both the context's limit and the free memory.
    void fit_into_memory(std::span<const strided_layout> destinations, context& on) {
        constexpr index most_chunks = 1024, too_little_to_cut = index{1} << 20;
        plan_ = std::make_unique<schedule>(flow_, *stages_, destinations, on, 1);
        bool untried = true;
        for (index chunks = 2; chunks <= most_chunks; chunks *= 2) {
            if (untried && plan_->bytes() <= on.settings().scratch_limit) {
                if (plan_->bytes() <= too_little_to_cut) break;
                block_.reset(static_cast<char*>(device_memory::try_allocate(static_cast<std::size_t>(plan_->bytes()))));
                if (block_) return;
            }
            auto finer = std::make_unique<schedule>(flow_, *stages_, destinations, on, chunks);
            const bool is_finest = finer->chunk_size() <= 1;
            untried = finer->bytes() < plan_->bytes() - plan_->bytes() / 16;
            if (untried) plan_ = std::move(finer);
            if (is_finest) break;
        }
        block_.reset(static_cast<char*>(device_memory::allocate(static_cast<std::size_t>(plan_->bytes()))));
    }

    [[nodiscard]] bool raises() const noexcept { return checks_statuses_ && errstate::current() == on_failure::raise; }
    [[nodiscard]] bool reads_findings() const noexcept { return raises() || checks_indices_; }
    [[nodiscard]] std::size_t finding_bytes() const noexcept { return findings_.size() * sizeof(finding); }

    /// Readies the current context for a run.
    context& begin() {
        flow_.require_live_storage();
        context& on = context::current();
        if (const auto& now = context_access::queue_of(on); now != last_queue_ || !admitted_) move_to(on, now);
        captured_by_user_ = is_being_captured(on);
        if (!has_literals_) prepare_constants(on);
        has_literals_ = has_literals_ || !captured_by_user_;
        if (reads_findings()) {
            if (captured_by_user_) {
                fail<device_error>("eval",
                                   "the stream is being captured, but this evaluation must wait for its "
                                   "failures; use on_failure::nan, and no take by a device array");
            }
            clear_bytes(block_.get(), static_cast<std::size_t>(plan_->literals_start), on.stream());
        }
        return on;
    }

    void prepare_constants(const context& on) {
        upload_literals(std::span(plan_->literals), block_.get() + plan_->literals_start, on.stream());
        // Cut off from the rest of its graph, a node may seem to be one whose failures are reported, although no result
        // depends on its success. So failures are not raised here.
        const errstate quiet(on_failure::nan);
        if (constants_) constants_->run();
    }

    /// Prepares to run on the queue `now`, for the first time or after a change of context. The new queue waits for the
    /// last run, which may still be using the scratch. Recorded graphs are dropped, because they depend on the old
    /// context's library handles.
    void move_to(const context& on, const std::shared_ptr<queue>& now) {
        for (const void* data : memories_) admit_operand(on, data);
        if (now != last_queue_) shared_detail::device_allocations().wait_for(*last_queue_, *now);
        for (auto& recorded : segments_) recorded.clear();
        last_queue_ = now;
        admitted_ = true;
    }

    void run_with(run_observer* observer) {
        const masked_traps masked;
        context& on = begin();
        try {
            observer == nullptr ? queue_all(on) : queue_steps(on, 0, std::ssize(plan_->steps), observer);
        } catch (const linalg_error&) {
            // A loop has thrown, but the cause may be a failure in an earlier step, which is then reported instead.
            if (reads_findings()) report(on);
            throw;
        }
        if (reads_findings()) report(on);
    }

    void queue_steps(context& on, index begin, index end, run_observer* observer = nullptr) {
        const bool finds_failures = raises();
        for (index i = begin; i < end; ++i) {
            step& s = plan_->steps.data()[i];
            job j(on, s, std::span(block_.get() + plan_->workspace_start, plan_->workspace_bytes), nullptr);
            s.finds_failures = finds_failures && s.reports_failure;
            perform(j);
            if (s.finds_failures && s.kernel == nullptr) find_outside<std::int32_t>(j, s.operands.end()[-1], 0, 1);
            if (observer == nullptr) continue;
            synchronise(on.stream());
            observer->finished(s.kernel != nullptr
                                   ? &flow_.at(*std::min_element(s.kernel->entries.begin(), s.kernel->entries.end()))
                                   : s.n);
        }
    }

    /// Queues one run. The first is queued call by call, which lets the libraries load and allocate. The steps are then
    /// recorded as CUDA graphs, which later runs replay.
    void queue_all(context& on) {
        auto& segments = segments_[raises() ? 1 : 0];
        if (segments.empty() || captured_by_user_) {
            queue_steps(on, 0, std::ssize(plan_->steps));
            if (records_ && !captured_by_user_) segments = record_segments(on);
            return;
        }
        for (const segment& part : segments) {
            if (part.graph) {
                check(cudaGraphLaunch(part.graph.get(), on.stream()), "cudaGraphLaunch");
            } else {
                queue_steps(on, part.begin, part.end);
            }
        }
    }

    [[nodiscard]] pooled_vector<segment> record_segments(context& on) {
        const library_handles& handles = context_access::handles(on);
        const auto steps = std::span(plan_->steps);
        // A handle that the user has lent must not be moved to the recording stream.
        const auto can_record = [&](index i) {
            const rehearsal& notes = steps[i].notes;
            return notes.capturable && !(notes.uses_blas && handles.borrows_blas()) &&
                   !(notes.uses_solver && handles.borrows_solver());
        };
        pooled_vector<segment> segments;
        for (index begin = 0, end = 0; begin < std::ssize(steps); begin = end) {
            index calls = 0;
            for (; end < std::ssize(steps) && can_record(end) == can_record(begin); ++end) {
                calls += steps[end].notes.launches + std::ssize(steps[end].notes.routines);
            }
            segments.push_back({begin, end, {nullptr, nullptr}});
            if (can_record(begin) && calls > 1)
                segments.back().graph = record(on, [&] { queue_steps(on, begin, end); });
        }
        return segments;
    }

    void read_findings(const context& on) {
        copy_bytes(findings_.data(), block_.get(), finding_bytes(), cudaMemcpyDeviceToHost, on.stream());
        synchronise(on.stream());
    }

    /// Waits for the device, and throws for the first bad index or failed matrix, if there is one.
    void report(const context& on) {
        read_findings(on);
        failure failed;
        for (const schedule::check& c : plan_->checks) {
            const finding& found = findings_.data()[c.finding];
            const node& n = flow_.at(c.entry);
            if (c.kernel != nullptr) {
                const auto* const counts = reinterpret_cast<const unsigned*>(block_.get() + c.counts_at);
                const failure own = raises() ? c.kernel->failures.first(&found, counts, on.stream()) : failure{};
                if (own.culprit != nullptr) failed.follow_with(own);
                continue;
            }
            if (found.count == 0) continue;
            if (n.kind() == node_kind::indexed) fail_index(found.value, found.limit);
            const failure own{flow_.reported_as(c.entry), found.first(), static_cast<index>(found.count),
                              static_cast<int>(found.value)};
            failed.merge(failure::among(n.outputs().end()[-1].shape, own));
        }
        if (failed.culprit != nullptr) failed.raise();
    }

    const dataflow& flow_;
    std::optional<stage_list> stages_;
    buffer block_;
    std::unique_ptr<schedule> plan_;
    /// The folded constants. They are computed when the literals are uploaded, so that making a plan queues no work.
    std::optional<dataflow> constant_flow_;
    std::unique_ptr<program> constants_;
    /// An address in each piece of memory that a run touches.
    pooled_vector<const void*> memories_;
    pooled_vector<finding> findings_;
    /// [0] is for runs that do not search for failed matrices, and [1] for runs that do.
    pooled_vector<segment> segments_[2];
    std::shared_ptr<queue> last_queue_;
    bool records_ = false, checks_statuses_ = false, checks_indices_ = false;
    bool admitted_ = false, has_literals_ = false, captured_by_user_ = false;
};

}  // namespace cuda

template <>
struct backend<device_space> : cuda::device_memory {
    /// Whether a batch of thin products or solves should become one wide one (see the `widen_` passes). The sizes are
    /// guesses, not measurements. A sum of products is widened however many columns its terms have, to save memory.
    [[nodiscard]] static bool gains_by_widening(const thin_work& work) {
        const std::int64_t m = rows(work.common.shape), n = cols(work.common.shape);
        if (m * n < 256 || (work.columns > 64 && work.what != thin_work::form::sum_of_products)) return false;
        const ream::cuda::context_settings& settings = cuda::context::current().settings();
        return settings.small_matrices != ream::cuda::strategy::threads || std::max(m, n) > settings.largest_small;
    }

    [[nodiscard]] static bool may_compile(const dataflow& flow) {
        return (flow.computing_entries() > 1 || flow.has(node_kind::matrix)) &&
               cuda::repays_generating(flow, cuda::context::current().settings());
    }

    /// A loop over `items` items may give each item its own copy of a shared carry, so that the loop can be one
    /// generated kernel. Returns the most rows or columns that such a carry may have, or 0 if none is copied.
    [[nodiscard]] static std::int64_t longest_copied_carry(std::int64_t items) {
        const auto& settings = cuda::context::current().settings();
        const bool may_be_one_kernel = settings.small_matrices == ream::cuda::strategy::threads &&
                                       items <= cuda::most_items_with_copied_carries && cuda::may_generate(settings);
        return may_be_one_kernel ? settings.largest_small : 0;
    }

    /// How `batched` cuts a batch into chunks. The sizes are guesses, not measurements.
    [[nodiscard]] static chunk_policy chunks_of(int /*real_bytes*/) noexcept { return {256, 256 << 20, true}; }
    /// These two are templates, so that only a program which calls them compiles their CUDA kernels.
    template <class Context = cuda::context>
    static void copy_items(const item_copy& items) {
        cuda::copy_items<Context>(items);
    }
    template <class Context = cuda::context>
    static void copy_rows(const row_copy& rows) {
        cuda::copy_rows<Context>(rows);
    }
    [[nodiscard]] static int chunks_at_once() noexcept { return 1; }

    static constexpr std::nullptr_t multiplies_in_lanes = nullptr;
    static constexpr auto own_pass = &cuda::split_decompositions;
    /// The passes always pay, because even one launch takes longer than a pass.
    static constexpr double least_work_per_node = 0;

    /// The dataflow must outlive the program.
    template <class Space = device_space>
    [[nodiscard]] static std::unique_ptr<program> compile(const dataflow& flow,
                                                          std::span<const strided_layout> destinations) {
        const pass_target passes = target_for<Space>(runs::repeatedly);
        return std::make_unique<cuda::executable>(flow, destinations, true, &passes);
    }
    template <class Space = device_space>
    static void run_once(const dataflow& flow, std::span<const strided_layout> destinations) {
        const pass_target passes = target_for<Space>(runs::repeatedly);
        cuda::executable(flow, destinations, false, &passes).run();
    }
};

}  // namespace ream::inline REAM_TARGET::detail
