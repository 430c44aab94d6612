// Orders the instructions of an item program for source text in which one thread runs one item, as in a generated CUDA
// kernel or an exported function.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "../program.hpp"

namespace ream::inline REAM_TARGET::detail::codegen::c {

/// Lists every instruction in `steps`, except the begin and end of the loop over the items. A load from memory, or a
/// value that is the same for all items, is delayed until its first reader, so that it holds no register before then.
class thread_order {
public:
    pooled_vector<id> steps;
    /// The loads of the "brief" carries. Such a carry is loaded from its cell as late as possible and stored as early
    /// as possible, so it need not hold a register from one trip to the next.
    pooled_vector<id> brief_carries;

    /// Each counted loop with no other loop inside it gets up to `brief_per_loop` brief carries.
    explicit thread_order(const item_program& p, int brief_per_loop = 0)
        : p_(&p), code_(p.code.data()), is_listed_(p.code.size()), follows_(p.code.size()), stored_by_(p.code.size()) {
        is_listed_[0] = 1;
        for (id x = 1, begin = 0; x < std::ssize(p.code) && brief_per_loop > 0; ++x) {
            if (begin != 0 && p.ends_counted_loop(x)) choose_brief_carries(begin, x, brief_per_loop);
            if (code_[x].op >= opcode::begin_loop) begin = code_[x].op == opcode::begin_loop ? x : 0;
        }
        for (id x = 1; x < std::ssize(p.code); ++x) {
            const instruction& i = code_[x];
            const bool is_cell = i.op == opcode::load && p.pointers.data()[i.pointer].in_cells != 0 &&
                                 std::find(brief_carries.begin(), brief_carries.end(), x) == brief_carries.end();
            const bool waits = i.op < opcode::store && !is_cell && (i.depth == 0 || i.op == opcode::load);
            if (waits || (i.op >= opcode::begin_loop && i.immediate == 0)) continue;
            if (i.op == opcode::begin_loop) list_invariants(x);
            list(x);
        }
    }

    /// The most numbers that are live at once. Constants, masks and each x for which `at_hand(x)` is true do not count.
    template <class Test>
    [[nodiscard]] std::int64_t most_live(const Test& at_hand) const {
        pooled_vector<char> is_live(is_listed_.size());
        std::int64_t live = 0, most = 0;
        for (auto x = steps.rbegin(); x != steps.rend(); ++x) {
            live -= is_live.data()[*x];
            for (const id operand : {code_[*x].a, code_[*x].b, code_[*x].c}) {
                const opcode op = code_[operand].op;
                if (op <= opcode::truth || gives_mask(op) || at_hand(operand) || is_live.data()[operand] != 0) continue;
                is_live.data()[operand] = 1;
                most = std::max(most, ++live);
            }
        }
        return most;
    }

    /// The numbers that are computed before a counted loop and read after it, but not inside it.
    [[nodiscard]] pooled_vector<id> idle_in_scans() const {
        pooled_vector<id> found;
        pooled_vector<std::size_t> last_reader(is_listed_.size()), begins;
        for (std::size_t k = 0; k < steps.size(); ++k) {
            for (const id operand : {code_[steps[k]].a, code_[steps[k]].b, code_[steps[k]].c})
                last_reader.data()[operand] = k;
        }
        pooled_vector<std::size_t> latest_reader(is_listed_.size());
        for (std::size_t k = 0; k < steps.size(); ++k) {
            const instruction& x = code_[steps[k]];
            for (const id operand : {x.a, x.b, x.c}) latest_reader.data()[operand] = k;
            if (x.op == opcode::begin_loop) begins.push_back(k);
            if (x.op != opcode::end_loop) continue;
            for (std::size_t j = 0; j < begins.back() && p_->ends_counted_loop(steps[k]); ++j) {
                const opcode op = code_[steps[j]].op;
                const bool is_idle = latest_reader.data()[steps[j]] < begins.back() && last_reader.data()[steps[j]] > k;
                if (is_idle && op > opcode::truth && !gives_mask(op)) found.push_back(steps[j]);
            }
            begins.pop_back();
        }
        return found;
    }

private:
    /// A loop's body reads each carry once, at its start, and writes it once. This chooses the carries that are written
    /// last, since in a gradient those are the running totals.
    void choose_brief_carries(id begin, id end, int most) {
        for (id store = end - 1; store > begin && most > 0; --store) {
            const instruction& written = code_[store];
            const auto reads = [&](const instruction& x) {
                return x.op == opcode::load && x.pointer == cells_pointer && x.immediate == written.immediate;
            };
            if (written.op != opcode::store || written.pointer != cells_pointer || written.a < begin) continue;
            if (std::count_if(code_ + begin, code_ + end, reads) != 1) continue;
            const auto load = static_cast<id>(std::find_if(code_ + begin, code_ + end, reads) - code_);
            if (load > store) continue;
            brief_carries.push_back(follows_.data()[store] = load);
            stored_by_.data()[written.a] = store;
            --most;
        }
    }

    /// Lists the values from outside a loop that its body reads, so that none is delayed into the loop.
    void list_invariants(id begin) {
        for (id x = begin + 1; code_[x].depth > code_[begin].depth; ++x) {
            for (const id operand : {code_[x].a, code_[x].b, code_[x].c}) {
                if (code_[operand].depth <= code_[begin].depth) list(operand);
            }
        }
    }

    /// Appends an instruction to `steps`, after any of its operands that are not there yet.
    void list(id wanted) {
        for (pending_.push_back(wanted); !pending_.empty();) {
            const id x = pending_.back();
            const std::size_t before = pending_.size();
            for (const id operand : {code_[x].c, code_[x].b, code_[x].a, follows_.data()[x]}) {
                if (is_listed_.data()[operand] == 0) pending_.push_back(operand);
            }
            if (pending_.size() > before) continue;
            pending_.pop_back();
            if (std::exchange(is_listed_.data()[x], 1) != 0) continue;
            steps.push_back(x);
            if (stored_by_.data()[x] != 0) pending_.push_back(stored_by_.data()[x]);
        }
    }

    const item_program* p_;
    const instruction* code_;
    pooled_vector<char> is_listed_;
    /// For brief carries: `follows_` maps the store to the load that must come before it, and `stored_by_` maps the
    /// stored number to the store.
    pooled_vector<id> follows_, stored_by_;
    pooled_vector<id> pending_;
};

}  // namespace ream::inline REAM_TARGET::detail::codegen::c
