// Records, while a stage is traced, the work that its machine code must leave to C++: kernels that are not traced,
// gathers, failure reports, and integers and masks in memory. `calls.hpp` does that work at run time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "../../stages/stage_target.hpp"
#include "calls.hpp"
#include "limits.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::host {

class calling_memory : public stage_target {
public:
    /// A `call` instruction names its site by a position in this list.
    pooled_vector<call_site*> calls;

    /// The call sites are allocated in `kept`, which outlives the tracing.
    calling_memory(int real_bytes, bool speculates, std::int64_t count, arena& kept)
        : stage_target(real_bytes, speculates, count), kept_(kept) {}

    [[nodiscard, gnu::noinline]] strided_layout read(const location& from, axis_set lanes,
                                                     const shape& batch) override {
        const bool in_memory = from.is == location::kind::memory || from.is == location::kind::constant;
        if (!in_memory || from.element.is_inexact()) return item_memory::read(from, lanes, batch);
        const access source = open(from, lanes, batch);
        const bool is_known = holds_constants(from, source) && is_mask(from.element);
        return item_memory::read(is_known ? from : converted(from, source), lanes, batch);
    }

    [[gnu::noinline]] void write(const location& to, const strided_layout& numbers, axis_set lanes,
                                 const shape& batch) override {
        if (!is_written_by_call(to, lanes)) return item_memory::write(to, numbers, lanes, batch);
        write_by_call(to, open(to, lanes, batch), numbers);
    }

    [[gnu::noinline]] void call(const node& n, std::span<strided_layout> operands) override {
        call_site& site = new_call(n, std::ssize(operands));
        const std::int64_t inputs = std::ssize(n.inputs());
        for (std::int64_t k = 0; k < inputs; ++k)
            pass(site, k, to_cells(operands[k], n.inputs()[k].type().element, 0), site.out_of_cells);
        const auto results = temporary.make_span<location>(std::ssize(n.outputs()));
        const auto is_workspace = [&](std::int64_t j) {
            return j >= std::ssize(n.results()) && j < std::ssize(n.results()) + n.workspaces();
        };
        for (std::int64_t j = 0; j < std::ssize(results); ++j) {
            const shape extents = shape_from(max_rank, [&](int axis) { return operands[inputs + j].extent[axis]; });
            results[j] = new_cells({extents, n.outputs()[j].element}, 0, 0);
            const std::int64_t converted = std::ssize(site.into_cells);
            pass(site, inputs + j, results[j], site.into_cells);
            if (is_workspace(j)) site.into_cells = site.into_cells.first(converted);
        }
        emit(site);
        for (std::int64_t j = 0; j < std::ssize(results); ++j) {
            if (!is_workspace(j)) operands[inputs + j] = read(results[j], 0, {});
        }
    }

    /// Only the doubted items report their statuses. The others count as successes.
    [[gnu::noinline]] void report(const node& n, const node& reported_as, const strided_layout& statuses,
                                  axis_set lanes) override {
        const strided_layout doubted = new_numbers(
            shape_from(max_rank, [&](int axis) { return statuses.extent[axis]; }), element_of<std::int32_t>);
        const element_walk each = walk({statuses, doubted});
        for (std::int64_t i = 0; i < each.size(); ++i)
            *each.numbers(1, i) = program.apply(opcode::select, is_doubted(), *each.numbers(0, i), program.constant(0));
        call_site& site = new_call(n, 1);
        site.reported_as = &reported_as;
        site.lanes = lanes;
        pass(site, 0, to_cells(doubted, element_of<std::int32_t>, 0), site.out_of_cells);
        emit(site);
    }

    void begin_early_exit() override {
        if (!program.speculates) early_exits_.push_back(&emit_empty_call());
    }

    void end_early_exit(std::int64_t reports, bool /*holds_loop*/) override {
        if (program.speculates) return;
        if (reports > 0) early_exits_.back()->rounds_moment_to = emit_empty_call().rounds_moment_to = reports + 1;
        early_exits_.pop_back();
    }

    /// Each item gathers by all the indices, unless the indexed axis is the lane axis. Then each item has one index.
    [[nodiscard, gnu::noinline]] strided_layout gather(const node& n, location x, const location& indices,
                                                       axis_set lanes) override {
        const shape& batch = loop_shape(n);
        const int axis = indexed_axis(n);
        if (!gathers(n)) refuse("a loop adds at indices");
        if (contains(lanes, axis) && lanes != only(axis)) refuse("an operand does not follow the batch item by item");
        const std::int64_t count = contains(lanes, axis) ? 1 : extent(batch, axis);
        if (size_along(batch, ~lanes & ~only(axis)) * count > most_gathered_elements)
            refuse("its matrices are too large");
        for (const location::kind is : {x.is, indices.is}) {
            if (is != location::kind::memory && is != location::kind::constant)
                refuse("it takes from what it computes");
        }
        call_site& site = new_call();
        index_lookup& lookup = site.lookup;
        lookup = {.offset = indices.layout.offset, .stride = indices.layout.stride[0], .count = count};
        lookup.item_stride = contains(lanes, axis) ? lookup.stride : 0;
        lookup.pointer = pointer_to(indices, {{.offset = lookup.offset}, lookup.item_stride});
        lookup.length = std::exchange(x.layout.extent[axis], 1);
        lookup.axis_stride = std::exchange(x.layout.stride[axis], 0);
        if (lookup.length == 0) refuse("it takes from an empty axis");
        const std::int64_t cells_per_offset = 8 / program.real_bytes();
        lookup.cell = take_cells(count * cells_per_offset);

        const access source = open(x, lanes & ~only(axis), batch);
        lookup.source_item_stride = source.item_stride;
        const location all = new_cells({with_extent(collapsed(batch, lanes), axis, count), x.element}, 0, 0);
        location slab = all;
        slab.layout.extent[axis] = 1;
        slab.layout.stride[axis] = 0;
        site.into_cells = kept_.make_span<conversion>(all.layout.size()).first(0);
        for (std::int64_t k = 0; k < count; ++k, slab.layout.offset += all.layout.stride[axis]) {
            for (conversion c : conversions(x, source, slab)) {
                c.shifts = lookup.cell + k * cells_per_offset;
                extend(site.into_cells) = c;
            }
        }
        site.lanes = no_lanes;
        emit(site);
        return read(all, 0, {});
    }

protected:
    /// Machine code stores neither integers and masks, nor a result that several items share.
    [[nodiscard]] bool is_written_by_call(const location& to, axis_set lanes) const noexcept {
        return to.is == location::kind::memory && (!to.element.is_inexact() || (lanes == 0 && items > 1));
    }

private:
    /// The careful program changes only the doubted items. For the others it stores again what is already in memory.
    [[nodiscard]] id to_store(id x, const location& to, int pointer, std::int64_t offset) override {
        if (program.speculates || items == 1) return x;
        return program.apply(opcode::select, is_doubted(), x, load(to, pointer, offset));
    }

    /// For the careful program: a mask that is set if the usual program doubted the item.
    [[nodiscard, gnu::noinline]] id is_doubted() {
        const id doubt = program.share({.op = opcode::load, .depth = 1, .pointer = codegen::doubts_pointer});
        const id limit = program.constant(std::numeric_limits<double>::infinity());
        return program.apply(opcode::invert, program.apply(opcode::less, program.apply(opcode::abs, doubt), limit));
    }

    [[nodiscard]] call_site& new_call() { return *kept_.make<call_site>(); }

    void emit(call_site& site) {
        site.in_loop = program.depth() > 1;
        program.append({.op = opcode::call, .immediate = std::ssize(calls)});
        calls.push_back(&site);
    }

    [[nodiscard]] call_site& emit_empty_call() {
        call_site& site = new_call();
        site.lanes = no_lanes;
        emit(site);
        return site;
    }

    [[nodiscard, gnu::noinline]] call_site& new_call(const node& n, std::int64_t operands) {
        call_site& site = new_call();
        site.n = &n;
        site.lanes = no_lanes;
        site.operands = kept_.make_span<strided_layout>(operands);
        site.out_of_cells = kept_.make_span<conversion>(operands).first(0);
        site.into_cells = kept_.make_span<conversion>(operands).first(0);
        return site;
    }

    /// Makes `cells` operand k of a call. Cells of real numbers already have the layout of a tile. Elements of any
    /// other type get a tile in further cells, and a conversion between the two joins `conversions`.
    [[gnu::noinline]] void pass(call_site& site, std::int64_t k, const location& cells,
                                std::span<conversion>& conversions) {
        const int bytes = cells.element.bytes, parts = lanes::parts_of(cells.element),
                  real_bytes = program.real_bytes();
        strided_layout& tile = site.operands[k] = cells.layout;
        if (cells.element.kind != element_kind::real) {
            const std::int64_t count = (program.cells - cells.first_cell) / parts;
            tile.offset = take_cells((count * bytes + real_bytes - 1) / real_bytes);
            extend(conversions) = {cells.element, cells.first_cell, count, -1, tile.offset};
        }
        tile.offset *= real_bytes;
        tile.element_bytes = bytes;
        for (std::int64_t& stride : tile.stride) stride = stride / parts * bytes;
    }

    /// One conversion for each element of an item, between memory (`far`) and cells (`near`).
    [[nodiscard, gnu::noinline]] std::span<conversion> conversions(const location& far, const access& a,
                                                                   const location& near) {
        const element_walk each = walk({near.layout, a.elements}, near.layout.moving_axes() | empty_axes(near.layout));
        const auto all = kept_.make_span<conversion>(each.size());
        const int pointer = pointer_to(far, a);
        for (std::int64_t i = 0; i < std::ssize(all); ++i)
            all[i] = {far.element, each.offset(0, i), 1, pointer, each.offset(1, i), a.item_stride};
        return all;
    }

    /// Emits a call that reads integers or masks from memory into new cells, and returns those cells.
    [[nodiscard, gnu::noinline]] location converted(const location& from, const access& source) {
        location near = cells_like(source.elements, from.element);
        call_site& site = new_call();
        site.into_cells = conversions(from, source, near);
        emit(site);
        std::copy_n(source.elements.extent, max_rank, near.layout.extent);
        return near;
    }

    /// Puts the numbers in cells, and emits a call that stores them. A result that all items share is stored by the
    /// first item alone.
    [[gnu::noinline]] void write_by_call(const location& to, const access& target, const strided_layout& numbers) {
        const location near = cells_like(target.elements, to.element);
        write(near, numbers, 0, {});
        call_site& site = new_call();
        site.out_of_cells = conversions(to, target, near);
        site.lanes = target.item_stride != 0 ? no_lanes : 0;
        emit(site);
    }

    arena& kept_;
    /// For each open loop that may end early, the empty call that precedes it. `end_early_exit` fills that call in.
    pooled_vector<call_site*> early_exits_;
};

}  // namespace ream::inline REAM_TARGET::detail::host
REAM_END_QUICK_BUILD
