// Takes one thread's items through the code of a compiled stage.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <exception>
#include <new>

#include "stage_code.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// The usual program speculates. The careful one then runs on the packs with an item that it doubts, and replaces the
/// results of those items alone. So what an item gets never depends on its neighbours.
struct stage_programs {
    /// The packs that one call of the code may take, which is also how many terms a running sum takes between flushes.
    static constexpr std::int64_t packs_per_run = 64;

    codegen::x86::machine target{};
    stage_code usual, careful;
    std::int64_t items = 0, sum_cells = 0;
    /// In a thread's scratch.
    std::int64_t frame_at = 0, doubts_at = 0, totals_at = 0, kept_sums_at = 0, cells_at = 0, thread_bytes = 0;

    void lay_out() noexcept {
        const auto take = [&](std::int64_t bytes) { return std::exchange(thread_bytes, thread_bytes + (bytes + 63) / 64 * 64); };
        (void)take(std::max(usual.code->slot_bytes, careful.code ? careful.code->slot_bytes : 0));
        frame_at = take(std::int64_t{sizeof(codegen::x86::frame)} + 8 * std::max(usual.addresses.count, careful.addresses.count));
        cells_at = take(std::max(usual.cells, careful.cells) * target.cell_bytes());
        doubts_at = take(packs_per_run * target.cell_bytes());
        totals_at = take(sum_cells * std::int64_t{sizeof(long double)});
        kept_sums_at = take(2 * sum_cells * target.cell_bytes());
    }
};

template <class R>
class pack_runner {
public:
    using wide = std::conditional_t<sizeof(R) == 4, double, long double>;

    pack_runner(const stage_programs& s, char* scratch, failure& failed)
        : s_(s),
          width_(s.target.width()),
          frame_(*new (scratch + s.frame_at) codegen::x86::frame),
          cells_(reinterpret_cast<R*>(scratch + s.cells_at)),
          doubts_(reinterpret_cast<R*>(scratch + s.doubts_at)),
          kept_sums_(reinterpret_cast<R*>(scratch + s.kept_sums_at)),
          totals_(reinterpret_cast<wide*>(scratch + s.totals_at)),
          failed_(failed) {
        frame_.call = &called;
    }

    /// A last pack that would not be full starts earlier instead, and runs some items again.
    [[gnu::noinline]] void run(std::int64_t first, std::int64_t end, R* sums) {
        std::fill_n(totals_, s_.sum_cells, 0);
        clear_sums();
        for (std::int64_t packs = 0; end - first >= width_; first += packs * width_) {
            packs = std::min((end - first) / width_, stage_programs::packs_per_run);
            run_packs(first, packs);
            flush();
        }
        if (first < end) {
            const std::int64_t start = std::max<std::int64_t>(end - width_, 0);
            run_warily(start, first - start);
            flush();
        }
        for (std::int64_t i = 0; i < s_.sum_cells; ++i) sums[i] = static_cast<R>(totals_[i]);
        if (thrown_) std::rethrow_exception(thrown_);
    }

private:
    using lane_set = std::uint32_t;

    [[nodiscard]] std::size_t sum_bytes() const noexcept { return static_cast<std::size_t>(s_.sum_cells * width_) * sizeof(R); }
    void clear_sums() noexcept { std::memset(cells_, 0, sum_bytes()); }
    [[nodiscard]] std::int64_t filled() const noexcept { return std::min(width_, s_.items); }
    [[nodiscard]] static lane_set first_lanes(std::int64_t count) noexcept {
        return static_cast<lane_set>((std::uint64_t{1} << count) - 1);
    }

    /// Of a multiple of four numbers.
    [[nodiscard]] static R sum_of(const R* terms, std::int64_t count) noexcept {
        using V = lanes::pack<R, 4>;
        V sum = lanes::load<V>(terms);
        for (std::int64_t i = 4; i < count; i += 4) sum += lanes::load<V>(terms + i);
        return (sum.v[0] + sum.v[2]) + (sum.v[1] + sum.v[3]);
    }

    [[gnu::noinline]] void flush() noexcept {
        for (std::int64_t i = 0; i < s_.sum_cells; ++i) totals_[i] += sum_of(cells_ + i * width_, width_);
        clear_sums();
    }

    [[nodiscard]] bool has_doubts(std::int64_t packs) const noexcept {
        using V = lanes::pack<R, lanes::native_width<R>>;
        lanes::mask_of<V> finite(true);
        for (std::int64_t i = 0; i < packs * width_; i += lanes::width_of<V>) finite = finite && is_finite(lanes::load<V>(doubts_ + i));
        return !all(finite);
    }

    [[nodiscard, gnu::noinline]] lane_set doubted_in(const R* doubts) const noexcept {
        lane_set found = 0;
        for (std::int64_t l = 0; l < filled(); ++l) found |= lanes::is_finite(doubts[l]) ? 0 : lane_set{1} << l;
        return found;
    }

    [[gnu::noinline]] void execute(const stage_code& program, std::int64_t first, std::int64_t packs, R* doubts, lane_set stored) {
        char** pointers = frame_.pointers();
        for (std::int64_t k = 1; k < program.addresses.count; ++k)
            pointers[k] = program.addresses[k] != nullptr ? program.addresses[k] + first * program.item_strides[k] : reinterpret_cast<char*>(cells_);
        pointers[codegen::doubts_pointer] = reinterpret_cast<char*>(doubts);
        frame_.context = this;
        frame_.trips[0] = packs;
        running_ = &program;
        end_ = first + packs * width_;
        stored_ = stored;
        moment_ = 0;
        program.code->run(frame_);
    }

    /// A doubt spoils the running sums, so those packs run again one by one, as do the next.
    void run_packs(std::int64_t first, std::int64_t packs) {
        if (!is_wary_) {
            execute(s_.usual, first, packs, doubts_, first_lanes(width_));
            if (!s_.careful.code || !has_doubts(packs)) return;
            for (std::int64_t k = 0; k < packs && s_.sum_cells == 0; ++k) {
                R* const doubts = doubts_ + k * width_;
                if (const lane_set doubted = doubted_in(doubts)) execute(s_.careful, first + k * width_, 1, doubts, doubted);
            }
            if (s_.sum_cells == 0) return;
            clear_sums();
        }
        is_wary_ = false;
        for (std::int64_t k = 0; k < packs; ++k) is_wary_ = run_warily(first + k * width_, 0) || is_wary_;
    }

    /// Returns whether any item was doubted.
    [[gnu::noinline]] bool run_warily(std::int64_t first, std::int64_t repeated) {
        R *const before = kept_sums_, *const usual = kept_sums_ + s_.sum_cells * width_;
        repeated_ = repeated;
        std::memcpy(before, cells_, sum_bytes());
        execute(s_.usual, first, 1, doubts_, first_lanes(filled()));
        const lane_set doubted = s_.careful.code ? doubted_in(doubts_) : 0;
        if (doubted != 0) {
            std::memcpy(usual, cells_, sum_bytes());
            std::memcpy(cells_, before, sum_bytes());
            execute(s_.careful, first, 1, doubts_, doubted);
            restore_sums(usual, ~doubted);
        }
        restore_sums(before, first_lanes(repeated) | ~first_lanes(filled()));
        repeated_ = 0;
        return doubted != 0;
    }

    [[gnu::noinline]] void restore_sums(const R* from, lane_set chosen) noexcept {
        for (chosen &= first_lanes(width_); chosen != 0; chosen &= chosen - 1) {
            for (std::int64_t i = std::countr_zero(chosen); i < s_.sum_cells * width_; i += width_) cells_[i] = from[i];
        }
    }

    /// No exception can pass through the code, so one that a user's function throws waits until it has ended.
    static void called(void* context, int number) noexcept {
        auto& self = *static_cast<pack_runner*>(context);
        try {
            if (!self.thrown_) self.call(*self.running_->calls[number]);
        } catch (...) {
            self.thrown_ = std::current_exception();
        }
    }

    void call(const call_site& site) {
        tile t{.scratch = reinterpret_cast<char*>(cells_), .first = end_ - frame_.trips[0] * width_, .valid = filled(), .failed = {}, .repeated = repeated_};
        running_pack pack{t.scratch, frame_.pointers(), width_, t.valid, stored_};
        if (site.reported_as != nullptr && site.in_loop) ++moment_;
        // The first item speaks for what all share.
        if (site.lanes == 0 && site.into_cells.count == 0) {
            if (t.first != 0) return;
            t.valid = 1;
            pack.stored &= 1;
        }
        convert<R, false>(site.out_of_cells, pack);
        site.steps.run(t);
        convert<R, true>(site.into_cells, pack);
        t.failed.moment = 2 * moment_ - (site.in_loop ? 1 : 0);
        if (t.failed.culprit != nullptr) failed_.merge(t.failed);
    }

    const stage_programs& s_;
    const std::int64_t width_;
    codegen::x86::frame& frame_;
    R *const cells_, *const doubts_, *const kept_sums_;
    wide* const totals_;
    failure& failed_;
    const stage_code* running_ = nullptr;
    std::int64_t end_ = 0, repeated_ = 0, moment_ = 0;
    lane_set stored_ = 0;
    bool is_wary_ = false;
    std::exception_ptr thrown_;
};

}  // namespace ream::inline REAM_TARGET::detail::host
