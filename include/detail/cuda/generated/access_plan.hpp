// Decides how a block of threads, one for each item, reaches the memory of an item program.
//
// The data of neighbouring items lie a whole matrix apart. If each thread read its own item directly, it would use
// little of every cache line that it touched. So the block together copies runs of elements through shared memory,
// which is a table with a row for each thread.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "target.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// Consecutive elements of each item that pass through shared memory. They are copied in when a trip of their loop
/// begins, or out when it ends.
struct staged_run {
    /// 0 outside any loop.
    std::int64_t loop;
    int pointer;
    bool is_stored;
    /// The run is `length` elements from byte `offset` of an item, and starts at `column` of the thread's row.
    std::int64_t offset, length, column;
};

class access_plan {
public:
    pooled_vector<staged_run> runs;
    /// The length of a thread's row. The item's terms of the stage's sums come first.
    std::int64_t columns;
    /// Whether the program has a counted loop, such as a `scan`. A kernel's own `iterate` does not count.
    bool has_scan = false;

    access_plan(const codegen::item_program& p, const kernel_target& traced)
        : columns(traced.sum_columns), p_(p), column_of_(p.code.size(), -1) {
        pooled_vector<access> all;
        std::int64_t loops[codegen::deepest_nest + 2] = {};
        for (codegen::id x = 1; x < std::ssize(p.code); ++x) {
            const codegen::instruction& i = p.code.data()[x];
            if (i.op == codegen::opcode::begin_loop) loops[i.depth + 1] = i.immediate;
            has_scan = has_scan || p.ends_counted_loop(x);
            if (i.op != codegen::opcode::load && i.op != codegen::opcode::store) continue;
            const codegen::pointer& through = p.pointers.data()[i.pointer];
            if (i.pointer == terms_pointer) {
                column_of_.data()[x] = i.immediate;
            } else if (through.in_cells != 0) {
                note_cells(through, i.immediate);
            } else if (most_block_threads * std::abs(through.item_stride) + std::abs(i.immediate) >= 1LL << 31) {
                refuse("the elements of an item lie too far apart");
            } else if (std::abs(through.item_stride) > element_bytes(i.pointer)) {
                all.push_back({loops[i.depth], i.pointer, i.op == codegen::opcode::store, i.immediate, x});
            }
        }
        std::sort(all.begin(), all.end(), [](const access& a, const access& b) {
            return std::pair(a.group(), a.offset) < std::pair(b.group(), b.offset);
        });
        for (auto begin = all.begin(), end = begin; begin != all.end(); begin = end) {
            end = std::find_if(begin, all.end(), [&](const access& a) { return a.group() != begin->group(); });
            add_runs(std::span(&*begin, end - begin));
        }
    }

    /// Moves a cell from a local variable to the thread's row, if there is room.
    void keep_in_row(std::int64_t cell) {
        if (is_in_scratch(cell) || columns >= most_columns(p_.real_bytes)) return;
        cells_in_row_.emplace_back(cell, columns++);
    }

    /// The column of a cell that `keep_in_row` has placed, or -1.
    [[nodiscard]] std::int64_t column_of_cell(std::int64_t cell) const noexcept {
        const auto found = std::find_if(cells_in_row_.begin(), cells_in_row_.end(),
                                        [&](const auto& kept) { return kept.first == cell; });
        return found == cells_in_row_.end() ? -1 : found->second;
    }

    /// The column of the thread's row that the load or store x uses, or -1 if it uses none.
    [[nodiscard]] std::int64_t column_of(codegen::id x) const noexcept { return column_of_.data()[x]; }

    [[nodiscard]] std::int64_t element_bytes(int pointer) const noexcept {
        const std::int64_t integer = p_.pointers.data()[pointer].integer_bytes;
        return integer != 0 ? integer : p_.real_bytes;
    }

    /// A cell whose address may depend on the trip of a loop lies in global scratch. Any other cell is a local
    /// variable.
    [[nodiscard]] bool is_in_scratch(std::int64_t cell) const noexcept {
        return std::any_of(spans_.begin(), spans_.end(),
                           [&](const span& s) { return s.first <= cell && cell <= s.last; });
    }
    [[nodiscard]] std::int64_t scratch_cells() const noexcept {
        std::int64_t count = 0;
        for (const span& s : spans_) count = std::max(count, s.last + 1);
        return count;
    }

private:
    struct access {
        std::int64_t loop;
        int pointer;
        bool is_stored;
        std::int64_t offset;
        codegen::id instruction;

        /// Stores sort first, and so get columns first: the cache hides the cost of a direct load better than that of a
        /// direct store.
        [[nodiscard]] std::tuple<bool, std::int64_t, int> group() const noexcept { return {!is_stored, loop, pointer}; }
    };

    struct span {
        std::int64_t first, last;
    };

    /// Records the range of cells that a load or store reaches as its loops advance.
    void note_cells(const codegen::pointer& through, std::int64_t cell) {
        span reached{cell, cell};
        bool moves = false;
        for (const codegen::advance& a : through.advances) {
            if (a.loop == 0) continue;
            (a.stride < 0 ? reached.first : reached.last) += (p_.trips.data()[a.loop] - 1) * a.stride;
            moves = true;
        }
        if (!moves) return;
        for (span& s : spans_) {
            if (s.first > reached.last || reached.first > s.last) continue;
            s = {std::min(s.first, reached.first), std::max(s.last, reached.last)};
            return;
        }
        spans_.push_back(reached);
    }

    /// Joins the sorted accesses of one group into runs. A run of loads may include gaps that would mostly be fetched
    /// anyway, such as a triangle that nothing reads.
    void add_runs(std::span<const access> group) {
        constexpr std::int64_t sector = 32;
        const access& first = group[0];
        const std::int64_t bytes = element_bytes(first.pointer), reach = group.end()[-1].offset - first.offset;
        const std::int64_t longest_step = first.is_stored                          ? bytes
                                          : reach <= 2 * std::ssize(group) * bytes ? reach
                                                                                   : sector;
        for (std::int64_t begin = 0, end = 0; begin < std::ssize(group); begin = end) {
            for (++end; end < std::ssize(group) && group[end].offset - group[end - 1].offset <= longest_step;) ++end;
            const std::int64_t offset = group[begin].offset, length = (group[end - 1].offset - offset) / bytes + 1;
            if (length == 1 || columns + length > most_columns(p_.real_bytes)) continue;
            for (std::int64_t k = begin; k < end; ++k)
                column_of_.data()[group[k].instruction] = columns + (group[k].offset - offset) / bytes;
            runs.push_back({first.loop, first.pointer, first.is_stored, offset, length, columns});
            columns += length;
        }
    }

    const codegen::item_program& p_;
    pooled_vector<std::int64_t> column_of_;
    pooled_vector<span> spans_;
    pooled_vector<std::pair<std::int64_t, std::int64_t>> cells_in_row_;
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
