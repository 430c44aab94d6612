// The `lbfgs_batch` that keeps its searches in device memory, with a thread for each small problem or a block for each
// large one. After an evaluation, only a summary is copied back to the host.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "../cuda/backend.hpp"
#include "../solvers/lbfgs_batch.hpp"
#include "vector_share.hpp"

namespace ream::inline REAM_TARGET::detail {
namespace cuda {

/// What one problem adds to the summary.
struct search_note {
    fit_outcome outcome;
    lbfgs_round round;
    bool is_exhausted;
};

/// The body of the launches that start, advance and finish the searches, with all their memory.
template <class R>
struct search_thread {
    using search = lbfgs_search<R, vector_share>;
    using secant = vectors::secant<vector_share>;
    enum class task : std::uint8_t { start, tell, finish };

    lbfgs_problems<R> problems;
    int members;
    /// For one thread: the most entries that it has of a vector, the number of vectors that it has room for, and the
    /// capacities of its two lists of secants.
    index entries, slots, history_room, probe_room;
    share_pool* pools = nullptr;
    search* searches = nullptr;
    secant* secants = nullptr;
    double* numbers = nullptr;
    search_note* notes = nullptr;
    task current = task::start;
    const double* values = nullptr;
    const R* gradients = nullptr;

    REAM_INLINE void operator()(index problem) const { run(problem, block_team{0, nullptr}); }
    REAM_INLINE void operator()(index problem, block_team team) const { run(problem, team); }

    [[gnu::noinline]] REAM_PORTABLE void run(index problem, block_team team) const {
        const index thread = problem * members + team.member;
        share_pool& pool =
            current == task::start ? *new (pools + thread) share_pool(pool_of(thread, team)) : pools[thread];
        pool.team = team;
        const auto row = [&](const R* rows) {
            vector_share made(pool);
            for (index i = 0; i < made.size(); ++i) made[i] = rows[problem * problems.n + made.position(i)];
            return made;
        };
        if (current == task::start) new (searches + thread) search(problems.settings, row(problems.point));
        search& s = searches[thread];
        const bool moved = current == task::tell && !s.finished() && s.tell(values[problem], row(gradients));
        const vector_share& next = current == task::finish ? s.best() : s.trial();
        for (index i = 0; i < next.size(); ++i)
            problems.point[problem * problems.n + next.position(i)] = static_cast<R>(next[i]);
        if (team.member == 0) notes[problem] = {s.outcome(), {s.added_to({}), moved}, pool.is_exhausted};
    }

    [[nodiscard]] REAM_INLINE share_pool pool_of(index thread, block_team team) const {
        const index threads = problems.count * members, spacing = entries * threads;
        double* const first = numbers + thread;
        secant* const lists = secants + thread * (history_room + probe_room);
        return {threads,
                spacing,
                (problems.n - team.member + members - 1) / members,
                problems.n,
                members,
                team,
                first,
                first,
                first + slots * spacing,
                {lists, lists + history_room}};
    }
};

/// Adds up the `count` notes, and writes their summary to `notes[count]`.
struct summary_block {
    search_note* notes;
    index count;

    REAM_INLINE void operator()(index /*block*/, block_team team) const {
        double step = 0, value = 0, gradient = 0, unfinished = 0;
        bool rests = true, fits = true;
        team.each(count, [&](index k) {
            const fit_progress& own = notes[k].round.progress;
            step = lanes::larger(step, static_cast<double>(own.step));
            value += own.value;
            gradient = lanes::larger(gradient, own.gradient);
            unfinished += static_cast<double>(own.unfinished);
            rests = rests && !notes[k].round.moved;
            fits = fits && !notes[k].is_exhausted;
        });
        const fit_progress all{static_cast<index>(team.largest(step)), team.total(value), team.largest(gradient),
                               static_cast<index>(team.total(unfinished))};
        const search_note summary{{}, {all, !team.all_agree(rests)}, !team.all_agree(fits)};
        if (team.member == 0) notes[count] = summary;
    }
};

template <class R>
class lbfgs_on_device final : public lbfgs_batch<R> {
    using body = search_thread<R>;

public:
    /// If memory is lacking, it queues nothing, and `has_memory` is false.
    explicit lbfgs_on_device(const lbfgs_problems<R>& p) : body_(sized_for(p)) {
        const double bytes = lay_out(nullptr);
        if (bytes > std::min(static_cast<double>(context::current().settings().scratch_limit), 0x1p60)) return;
        memory_.reset(static_cast<char*>(device_memory::try_allocate(static_cast<std::size_t>(bytes))));
        if (!memory_) return;
        (void)lay_out(memory_.get());
        run(body::task::start);
    }

    [[nodiscard]] bool has_memory() const noexcept { return memory_ != nullptr; }

    lbfgs_round tell(const double* values, const R* gradients) override {
        body_.values = values;
        body_.gradients = gradients;
        run(body::task::tell);
        launch_teams(context::current().stream(), 1, summary_block{body_.notes, body_.problems.count});
        search_note summary{};
        device_memory::download(&summary, body_.notes + body_.problems.count, sizeof summary);
        if (summary.is_exhausted) fail<error>("lbfgs", "a search took more vectors than it planned for");
        return summary.round;
    }

    std::vector<fit_outcome> finish() override {
        run(body::task::finish);
        std::vector<search_note> notes(static_cast<std::size_t>(body_.problems.count));
        device_memory::download(notes.data(), body_.notes, notes.size() * sizeof(search_note));
        std::vector<fit_outcome> outcomes(notes.size());
        std::transform(notes.begin(), notes.end(), outcomes.begin(), [](const search_note& n) { return n.outcome; });
        return outcomes;
    }

private:
    /// Chooses between a thread and a block for each problem. The thresholds are guesses, not measurements.
    [[nodiscard]] static body sized_for(const lbfgs_problems<R>& p) {
        // The vectors that the search and its parts hold, and their temporaries.
        constexpr index other_vectors = 48;
        const int members = p.n >= block_team::size || (p.n >= 32 && p.count <= 512) ? block_team::size : 1;
        // Each list takes its newest secant before it drops its oldest.
        const index history = std::min({p.settings.memory, p.settings.steps, index{1} << 40}) + 1;
        const index probe = std::min(p.n, newton_probe<vector_share>::most_directions(p.n) + 1);
        return {
            p,       members, std::max<index>((p.n + members - 1) / members, 1), other_vectors + 2 * (history + probe),
            history, probe};
    }

    /// Places the arrays from `start` on, or only measures them if that is null. Returns the bytes as a double, because
    /// they may overflow an integer.
    [[nodiscard]] double lay_out(char* start) {
        const auto threads = static_cast<double>(body_.problems.count) * body_.members;
        double bytes = 0;
        const auto place = [&]<class T>(T*& part, double count) {
            if (start != nullptr) part = reinterpret_cast<T*>(start + static_cast<index>(bytes));
            bytes += count * sizeof(T);
        };
        place(body_.numbers, threads * static_cast<double>(body_.entries) * static_cast<double>(body_.slots));
        place(body_.pools, threads);
        place(body_.searches, threads);
        place(body_.secants, threads * static_cast<double>(body_.history_room + body_.probe_room));
        place(body_.notes, static_cast<double>(body_.problems.count + 1));
        return bytes;
    }

    void run(typename body::task task) {
        body_.current = task;
        auto* const stream = context::current().stream();
        if (body_.problems.count == 0) return;
        body_.members == 1 ? launch_spread(stream, body_.problems.count, body_)
                           : launch_teams(stream, body_.problems.count, body_);
    }

    body body_;
    buffer memory_;
};

}  // namespace cuda

template <class R>
struct lbfgs_in<R, device_space> {
    [[nodiscard]] static std::unique_ptr<lbfgs_batch<R>> make(const lbfgs_problems<R>& problems) {
        auto made = std::make_unique<cuda::lbfgs_on_device<R>>(problems);
        return made->has_memory() ? std::move(made) : nullptr;
    }
};

}  // namespace ream::inline REAM_TARGET::detail
