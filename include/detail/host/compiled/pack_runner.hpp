// Takes one thread's items through the machine code of a compiled stage. In this file a "pack" is all the items that
// the code takes at once, which fill one register or two.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <exception>
#include <new>

#include "stage_code.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// The two programs of a stage, and the layout of their scratch. The usual program runs first. The careful program then
/// runs on the packs that hold a doubted item, and replaces the results of the doubted items alone. So an item's
/// results never depend on its neighbours.
struct stage_programs {
    codegen::x86::machine target{};
    /// The careful program takes one register of items at a time. It has no code if the usual program never doubts.
    stage_code usual, careful;
    std::int64_t items = 0, sum_cells = 0;
    /// The packs that one call of the code takes, which is also how many terms a running sum takes between flushes.
    std::int64_t packs_per_run = 64;
    /// Byte offsets into a thread's scratch, and the size of that scratch.
    std::int64_t frame_at = 0, doubts_at = 0, totals_at = 0, kept_sums_at = 0, cells_at = 0, careful_cells_at = 0,
                 staged_at = 0, thread_bytes = 0;

    void lay_out() noexcept {
        const auto take = [&](std::int64_t bytes) {
            return std::exchange(thread_bytes, thread_bytes + (bytes + 63) / 64 * 64);
        };
        (void)take(std::max(usual.code->slot_bytes, careful.code ? careful.code->slot_bytes : 0));
        frame_at = take(std::int64_t{sizeof(codegen::x86::frame)} +
                        8 * std::max(std::ssize(usual.addresses), std::ssize(careful.addresses)));
        cells_at = take(usual.cell_bytes);
        careful_cells_at = take(careful.cell_bytes);
        // Stores that bypass the cache must write whole cache lines in order, so such results are first staged here.
        const std::int64_t staged_pack_bytes = usual.staged_item_bytes * target.width();
        if (staged_pack_bytes > 0) packs_per_run = std::clamp<std::int64_t>(4096 / staged_pack_bytes, 1, packs_per_run);
        staged_at = take(packs_per_run * staged_pack_bytes);
        doubts_at = take(packs_per_run * target.cell_bytes());
        totals_at = take(sum_cells * std::int64_t{sizeof(long double)});
        kept_sums_at = take(sum_cells * target.cell_bytes());
    }
};

/// Runs a stage's programs on one thread, and serves their calls. R is the stage's real type.
template <class R>
class pack_runner {
public:
    using wide = std::conditional_t<sizeof(R) == 4, double, long double>;

    pack_runner(const stage_programs& s, char* scratch, failure& failed)
        : s_(s),
          width_(s.target.width()),
          frame_(*new (scratch + s.frame_at) codegen::x86::frame),
          cells_(reinterpret_cast<R*>(scratch + s.cells_at)),
          careful_cells_(reinterpret_cast<R*>(scratch + s.careful_cells_at)),
          staged_(scratch + s.staged_at),
          doubts_(reinterpret_cast<R*>(scratch + s.doubts_at)),
          kept_sums_(reinterpret_cast<R*>(scratch + s.kept_sums_at)),
          totals_(reinterpret_cast<wide*>(scratch + s.totals_at)),
          failed_(failed) {
        frame_.call = &called;
    }

    /// Runs the items from `first` to `end`, and writes their sums. A last pack that would not be full starts earlier
    /// instead, and so runs some items again.
    [[gnu::noinline]] void run(std::int64_t first, std::int64_t end, R* sums) {
        std::fill_n(totals_, s_.sum_cells, 0);
        clear_sums();
        for (std::int64_t packs = 0; end - first >= width_; first += packs * width_) {
            packs = std::min((end - first) / width_, s_.packs_per_run);
            first_staged_ = first;
            run_packs(first, packs);
            write_staged(first, packs * width_);
            flush();
        }
        first_staged_ = -1;
        if (s_.usual.staged_item_bytes > 0) finish_writing_through();
        if (first < end) {
            run_warily(std::max<std::int64_t>(end - width_, 0), first);
            flush();
        }
        for (std::int64_t i = 0; i < s_.sum_cells; ++i) sums[i] = static_cast<R>(totals_[i]);
        if (thrown_) std::rethrow_exception(thrown_);
    }

private:
    using lane_set = std::uint32_t;

    [[nodiscard]] std::size_t sum_bytes() const noexcept {
        return static_cast<std::size_t>(s_.sum_cells * width_) * sizeof(R);
    }
    void clear_sums() noexcept {
        if (s_.sum_cells > 0) std::memset(cells_, 0, sum_bytes());
    }
    [[nodiscard]] std::int64_t filled() const noexcept { return std::min(width_, s_.items); }
    [[nodiscard]] static lane_set first_lanes(std::int64_t count) noexcept {
        return static_cast<lane_set>((std::uint64_t{1} << count) - 1);
    }

    /// `count` must be a multiple of four.
    [[nodiscard]] static R sum_of(const R* terms, std::int64_t count) noexcept {
        using V = lanes::pack<R, 4>;
        V sum = lanes::load<V>(terms);
        for (std::int64_t i = 4; i < count; i += 4) sum += lanes::load<V>(terms + i);
        return (sum.v[0] + sum.v[2]) + (sum.v[1] + sum.v[3]);
    }

    /// Adds the running sums, which are the first cells, to the totals of higher precision, and clears them.
    [[gnu::noinline]] void flush() noexcept {
        for (std::int64_t i = 0; i < s_.sum_cells; ++i) totals_[i] += sum_of(cells_ + i * width_, width_);
        clear_sums();
    }

    [[nodiscard]] bool has_doubts(std::int64_t packs) const noexcept {
        using V = lanes::pack<R, lanes::native_width<R>>;
        if (!s_.careful.code) return false;
        lanes::mask_of<V> finite(true);
        for (std::int64_t i = 0; i < packs * width_; i += lanes::width_of<V>)
            finite = finite && is_finite(lanes::load<V>(doubts_ + i));
        return !all(finite);
    }

    /// Points the frame at item `first`, and runs the machine code for `packs` packs.
    [[gnu::noinline]] void execute(const stage_code& program, R* cells, std::int64_t first, std::int64_t packs,
                                   R* doubts, lane_set stored) {
        char** pointers = frame_.pointers();
        for (std::int64_t k = 1; k < std::ssize(program.addresses); ++k) {
            char* const start = program.addresses[k];
            pointers[k] = start != nullptr ? start + first * program.item_strides[k] : reinterpret_cast<char*>(cells);
            if (first_staged_ >= 0 && program.staged_at[k] >= 0)
                pointers[k] = staged(program, k) + (first - first_staged_) * program.item_strides[k];
        }
        pointers[codegen::doubts_pointer] = reinterpret_cast<char*>(doubts);
        frame_.context = this;
        frame_.trips[0] = packs;
        running_ = &program;
        end_ = first + packs * program.width;
        stored_ = stored;
        moment_ = 0;
        program.code->run(frame_);
    }

    [[nodiscard]] char* staged(const stage_code& program, std::int64_t k) const noexcept {
        return staged_ + program.staged_at[k] * s_.packs_per_run * width_;
    }

    void write_staged(std::int64_t first, std::int64_t count) const noexcept {
        const stage_code& program = s_.usual;
        for (std::int64_t k = 0; k < std::ssize(program.addresses) && program.staged_item_bytes > 0; ++k) {
            const std::int64_t bytes = program.item_strides[k];
            if (program.staged_at[k] >= 0)
                write_through(program.addresses[k] + first * bytes, staged(program, k), count * bytes);
        }
    }

    /// Runs several packs in one call. But a doubted item spoils the running sums, so if there are any, the packs then
    /// run again one at a time. The next packs start that way too (`is_wary_`), until a run has no doubts.
    void run_packs(std::int64_t first, std::int64_t packs) {
        if (!is_wary_) {
            execute(s_.usual, cells_, first, packs, doubts_, first_lanes(width_));
            if (!has_doubts(packs)) return;
            if (s_.sum_cells == 0) return redo_doubted(first, packs);
            clear_sums();
        }
        is_wary_ = false;
        for (std::int64_t k = 0; k < packs; ++k) run_warily(first + k * width_, first + k * width_);
    }

    /// Runs one pack, after saving the running sums so that single lanes can be undone. The items before `first_new`
    /// have run already, and must not be added again.
    [[gnu::noinline]] void run_warily(std::int64_t first, std::int64_t first_new) {
        first_new_ = first_new;
        std::memcpy(kept_sums_, cells_, sum_bytes());
        execute(s_.usual, cells_, first, 1, doubts_, first_lanes(filled()));
        if (has_doubts(1)) {
            is_wary_ = s_.sum_cells > 0;
            redo_doubted(first, 1);
        }
        for (std::int64_t l = 0; l < width_; ++l) {
            if (first + l >= first_new && l < filled()) continue;
            for (std::int64_t i = l; i < s_.sum_cells * width_; i += width_) cells_[i] = kept_sums_[i];
        }
        first_new_ = 0;
    }

    /// Runs the careful program for the doubted items. If the stage has sums, `packs` is 1, and `kept_sums_` holds the
    /// running sums from before that pack.
    [[gnu::noinline]] void redo_doubted(std::int64_t first, std::int64_t packs) {
        const std::int64_t width = s_.careful.width;
        for (std::int64_t start = 0; start < packs * width_; start += width) {
            lane_set doubted = 0;
            for (std::int64_t l = 0; l < std::min(width, s_.items); ++l)
                doubted |= lanes::is_finite(doubts_[start + l]) ? 0 : lane_set{1} << l;
            if (doubted == 0) continue;
            std::fill_n(careful_cells_, s_.sum_cells * width, R(0));
            execute(s_.careful, careful_cells_, first + start, 1, doubts_ + start, doubted);
            for (; doubted != 0; doubted &= doubted - 1) {
                const std::int64_t l = std::countr_zero(doubted);
                for (std::int64_t k = 0, i = start + l; k < s_.sum_cells; ++k, i += width_)
                    cells_[i] = kept_sums_[i] + careful_cells_[k * width + l];
            }
        }
    }

    /// The target of the machine code's calls. No exception can unwind through that code, so one that comes from a bad
    /// index or a user's function is kept, and `run` throws it at the end.
    static void called(void* context, int number) noexcept {
        auto& self = *static_cast<pack_runner*>(context);
        try {
            if (!self.thrown_) self.call(*self.running_->calls[number]);
        } catch (...) {
            self.thrown_ = std::current_exception();
        }
    }

    void call(const call_site& site) {
        const std::int64_t width = running_->width, first = end_ - frame_.trips[0] * width;
        tile t{.scratch = frame_.pointers()[codegen::cells_pointer],
               .first = first,
               .valid = std::min(width, s_.items),
               .failed = {},
               .repeated = first_new_ - first};
        running_pack pack{t.scratch, frame_.pointers(), width, t.valid, stored_};
        if (site.reported_as != nullptr && site.in_loop) ++moment_;
        if (const std::int64_t span = site.rounds_moment_to; span > 0) moment_ += span - moment_ % span;
        // A store of what all items share is made by the first item alone.
        if (site.lanes == 0 && site.into_cells.empty()) {
            if (t.first != 0) return;
            t.valid = 1;
            pack.stored &= 1;
        }
        if (site.lookup.count > 0) look_up<R>(site.lookup, pack);
        convert<R, false>(site.out_of_cells, pack);
        site.steps.run(t);
        convert<R, true>(site.into_cells, pack);
        t.failed.moment = 2 * moment_ - (site.in_loop ? 1 : 0);
        if (t.failed.culprit != nullptr) failed_.merge(t.failed);
    }

    const stage_programs& s_;
    const std::int64_t width_;
    codegen::x86::frame& frame_;
    R *const cells_, *const careful_cells_;
    char* const staged_;
    R *const doubts_, *const kept_sums_;
    wide* const totals_;
    failure& failed_;
    const stage_code* running_ = nullptr;
    std::int64_t end_ = 0, first_new_ = 0, first_staged_ = -1, moment_ = 0;
    lane_set stored_ = 0;
    bool is_wary_ = false;
    std::exception_ptr thrown_;
};

}  // namespace ream::inline REAM_TARGET::detail::host
