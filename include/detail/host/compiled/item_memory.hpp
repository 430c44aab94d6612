// Where the values of a stage lie while it is traced, and the loads and stores that reach them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <limits>

#include "../lane_axes.hpp"
#include "../write_through.hpp"
#include "calls.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::host {

/// Thrown while a stage is traced, and caught before its builder returns. The reason completes "not compiled: ...".
struct refusal {
    const char* reason;
};

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse(const char* reason) { throw refusal{reason}; }

struct location {
    enum class kind : std::uint8_t {
        nowhere,
        memory,
        constant,  // memory that no run changes
        cells,     // the item's own scratch, which the layout counts in cells
        numbers,   // the layout leads to traced lanes
    };

    kind is = kind::nowhere;
    element_type element{};
    tensor layout{};
    /// The axes along which cells or numbers differ from item to item. The layout does not move along them.
    axis_set lanes = 0;
    codegen::advance advances[codegen::deepest_nest] = {};
    /// The depth of the innermost loop that moves it.
    std::uint16_t depth = 0;
    /// Of memory: the bytes that may be read, counted from the base, at every trip of those loops.
    std::int64_t first_readable = 0, end_readable = 0;
    /// Of memory: the size of the whole array, if it has no gaps.
    std::int64_t dense_bytes = 0;
    bool may_write_through = false;
    /// Of cells: so many from the first are told apart, and dropped if no one reads them. Later ones repeat those.
    std::int64_t first_cell = 0, period = 0;
};

/// The offsets of the elements of some tensors that broadcast, in row-major order.
class element_walk {
public:
    element_walk(list<const tensor> tensors, axis_set axes, arena& memory) : nest_(tensors, axes, 1, memory) {}

    [[nodiscard]] std::int64_t size() const noexcept { return nest_.size(); }
    [[nodiscard, gnu::noinline]] std::int64_t offset(int k, std::int64_t i) const noexcept {
        return nest_.starts[k].offset + nest_.offset_at(k, i);
    }
    [[nodiscard]] char* at(int k, std::int64_t i) const noexcept { return nest_.starts[k].base + offset(k, i); }
    [[nodiscard]] codegen::id* numbers(int k, std::int64_t i) const noexcept {
        return reinterpret_cast<codegen::id*>(at(k, i));
    }

private:
    loop_nest nest_;
};

class item_memory {
    using id = codegen::id;
    using opcode = codegen::opcode;

public:
    codegen::builder program;
    /// Of each pointer, for the first item. Null for the doubts, and for cells.
    pooled_vector<char*> addresses{nullptr, nullptr};
    pooled_vector<call_site*> calls;
    /// The pointers to results that should go round the cache. Each item is one dense run.
    pooled_vector<id> written_through;

    /// `kept` holds the calls, and `temporary` the rest.
    item_memory(int real_bytes, bool speculates, std::int64_t items, arena& kept, arena& temporary)
        : program(real_bytes, speculates), items_(items), kept_(kept), temporary_(temporary) {}

    [[nodiscard]] element_walk walk(std::initializer_list<tensor> tensors, axis_set axes = ~0U) const {
        return {list_of(tensors), axes, temporary_};
    }

    /// Row-major, and zero.
    [[nodiscard, gnu::noinline]] tensor new_numbers(const shape& s, element_type element) {
        const auto numbers = temporary_.make_list<id>(s.size() * lanes::parts_of(element));
        std::fill(numbers.begin(), numbers.end(),
                  element.kind == element_kind::boolean ? program.truth(false) : program.constant(0));
        return row_major(reinterpret_cast<char*>(numbers.data), s, lanes::parts_of(element) * int{sizeof(id)});
    }

    /// Row-major. `period` is as in a location.
    [[nodiscard, gnu::noinline]] location new_cells(const result_type& type, axis_set lanes, std::int64_t period) {
        const int parts = lanes::parts_of(type.element);
        location made{location::kind::cells, type.element, row_major(nullptr, collapsed(type.shape, lanes), parts),
                      lanes};
        made.layout.offset = made.first_cell = take_cells(made.layout.size() * parts);
        made.period = period * parts;
        return made;
    }

    [[nodiscard]] std::int64_t take_cells(std::int64_t count) {
        // Their offsets must fit in 32 bits.
        if (program.cells + count > 1 << 22) refuse("a loop keeps too much for each item");
        return std::exchange(program.cells, program.cells + count);
    }

    /// The numbers of one item. `batch` has the extents of the lanes.
    [[nodiscard, gnu::noinline]] tensor read(const location& from, axis_set lanes, const shape& batch) {
        const access source = open(from, lanes, batch);
        if (from.is == location::kind::numbers) return source.elements;
        const tensor made = like(source.elements, from.element);
        const element_walk each = walk({made, source.elements}, made.moving_axes() | empty_axes(made));
        const bool is_known = from.is == location::kind::constant && source.item_stride == 0 && from.depth == 0;
        if (from.is != location::kind::cells && !from.element.is_inexact() && !(is_known && is_mask(from.element)))
            return read(converted(from, source), lanes, batch);
        const int pointer = is_known ? 0 : pointer_to(from, source);
        for (std::int64_t i = 0; i < each.size(); ++i) {
            for (int part = 0; part < lanes::parts_of(from.element); ++part) {
                each.numbers(0, i)[part] = is_known ? lanes::constant_at(program, from.element, each.at(1, i), part)
                                                    : load(from, pointer, offset_of(from, each.offset(1, i), part));
            }
        }
        return made;
    }

    [[gnu::noinline]] void write(const location& to, const tensor& numbers, axis_set lanes, const shape& batch) {
        const access target = open(to, lanes, batch);
        const bool in_memory = to.is == location::kind::memory;
        if (in_memory && (!to.element.is_inexact() || (lanes == 0 && items_ > 1)))
            return write_by_call(to, target, numbers);
        const int pointer = pointer_to(to, target);
        if (is_written_through(to, target)) written_through.push_back(pointer);
        const element_walk each = walk({numbers, target.elements});
        for (std::int64_t i = 0; i < each.size(); ++i) {
            for (int part = 0; part < lanes::parts_of(to.element); ++part) {
                const std::int64_t offset = offset_of(to, each.offset(1, i), part);
                id x = each.numbers(0, i)[part];
                if (is_mask(to.element)) x = program.apply(opcode::select, x, program.constant(1), program.constant(0));
                if (in_memory && !program.speculates && items_ > 1)
                    x = program.apply(opcode::select, is_doubted(), x, load(to, pointer, offset));
                program.append(
                    {.op = opcode::store, .a = x, .pointer = pointer, .tag = tag_of(to, offset), .immediate = offset});
            }
        }
    }

    /// In a program that does not speculate: whether the item is one that it runs for.
    [[nodiscard, gnu::noinline]] id is_doubted() {
        const id doubt = program.share({.op = opcode::load, .depth = 1, .pointer = codegen::doubts_pointer});
        const id limit = program.constant(std::numeric_limits<double>::infinity());
        return program.apply(opcode::invert, program.apply(opcode::less, program.apply(opcode::abs, doubt), limit));
    }

    /// Cells for the same elements, which hold them.
    [[nodiscard, gnu::noinline]] location to_cells(const tensor& numbers, element_type element, axis_set lanes) {
        location made = cells_like(numbers, element);
        tensor distinct = numbers;
        for (int axis = 0; axis < max_rank; ++axis) distinct.extent[axis] = made.layout.extent[axis];
        write(made, distinct, 0, {});
        std::copy_n(numbers.extent, max_rank, made.layout.extent);
        made.lanes = lanes;
        return made;
    }

    /// The elements of x at the indices, along an axis. Each item has `count` of them: its own one, if the axis is a
    /// lane.
    [[nodiscard, gnu::noinline]] tensor gather(location x, const location& indices, int axis, std::int64_t count,
                                               axis_set lanes, const shape& batch) {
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
        site.into_cells = {kept_.make_list<conversion>(all.layout.size()).data, 0};
        for (std::int64_t k = 0; k < count; ++k, slab.layout.offset += all.layout.stride[axis]) {
            for (conversion c : conversions(x, source, slab)) {
                c.shifts = lookup.cell + k * cells_per_offset;
                site.into_cells[site.into_cells.count++] = c;
            }
        }
        site.lanes = no_lanes;
        emit(site);
        return read(all, 0, {});
    }

    [[nodiscard]] call_site& new_call() { return *kept_.make<call_site>(); }

    void emit(call_site& site) {
        site.in_loop = program.depth() > 1;
        program.append({.op = opcode::call, .immediate = std::ssize(calls)});
        calls.push_back(&site);
    }

private:
    struct access {
        tensor elements;
        std::int64_t item_stride;
    };

    [[nodiscard]] static bool is_mask(element_type element) noexcept { return element.kind == element_kind::boolean; }

    [[nodiscard]] bool is_prefetched(const location& at, const access& a) const noexcept {
        constexpr std::int64_t least_bytes = 2 << 20, small_item = 256;
        const std::int64_t touched = a.elements.size() * a.elements.element_bytes;
        return at.dense_bytes >= least_bytes && a.item_stride <= std::max(small_item, 2 * touched) &&
               !is_written_through(at, a);
    }

    [[nodiscard]] bool is_written_through(const location& at, const access& a) const noexcept {
        return at.may_write_through && at.dense_bytes >= least_written_through && at.depth == 0 &&
               a.elements.is_row_major() && a.elements.size() * a.elements.element_bytes == a.item_stride &&
               reinterpret_cast<std::uintptr_t>(at.layout.data()) % 16 == 0;
    }

    [[nodiscard]] static axis_set empty_axes(const tensor& t) noexcept { return t.size() == 0 ? ~0U : 0; }

    [[nodiscard]] static shape distinct_extents(const tensor& t) {
        return shape_from(max_rank,
                          [&](int axis) { return t.stride[axis] != 0 || t.extent[axis] == 0 ? t.extent[axis] : 1; });
    }

    /// Numbers that repeat where the elements do.
    [[nodiscard, gnu::noinline]] tensor like(const tensor& elements, element_type element) {
        tensor made = new_numbers(distinct_extents(elements), element);
        std::copy_n(elements.extent, max_rank, made.extent);
        return made;
    }

    [[nodiscard]] location cells_like(const tensor& elements, element_type element) {
        return new_cells({distinct_extents(elements), element}, 0, 0);
    }

    [[nodiscard, gnu::noinline]] access open(const location& at, axis_set lanes, const shape& batch) const {
        tensor elements = at.layout;
        const tensor items = split_off_items(elements, lanes, batch);
        const bool own = at.is == location::kind::cells || at.is == location::kind::numbers;
        const bool follows =
            lanes != no_lanes &&
            (own ? items.moving_axes() == 0 && (at.lanes == 0 || at.lanes == lanes) : step_through(elements, items));
        if (!follows) refuse("an operand does not follow the batch item by item");
        return {elements, std::exchange(elements.item_stride, 0)};
    }

    [[nodiscard]] std::int64_t offset_of(const location& at, std::int64_t element, int part) const noexcept {
        return element + std::int64_t{part} * (at.is == location::kind::cells ? 1 : program.real_bytes());
    }

    [[nodiscard]] static std::int32_t tag_of(const location& at, std::int64_t cell) noexcept {
        return at.period == 0 ? 0 : static_cast<std::int32_t>(at.first_cell + (cell - at.first_cell) % at.period + 1);
    }

    [[nodiscard, gnu::noinline]] int pointer_to(const location& at, const access& a) {
        codegen::pointer wanted{at.is == location::kind::cells ? 1 : 0, a.item_stride};
        std::copy_n(at.advances, codegen::deepest_nest, wanted.advances);
        const std::int64_t travel = (items_ - 1) * a.item_stride;
        if (at.end_readable > at.first_readable) {
            wanted.first_readable = at.first_readable - std::min<std::int64_t>(travel, 0);
            wanted.end_readable = at.end_readable - std::max<std::int64_t>(travel, 0);
        }
        wanted.is_streamed = is_prefetched(at, a) ? 1 : 0;
        // A displacement has 32 bits, and no more than 32 items go together.
        std::int64_t reach = std::abs(a.elements.offset) + 32 * std::abs(a.item_stride);
        for (int axis = 0; axis < max_rank; ++axis)
            reach += std::abs(a.elements.stride[axis]) * a.elements.extent[axis];
        if (reach > 1 << 30) refuse("the elements of an item lie too far apart");
        for (auto k = static_cast<int>(addresses.size()) - 1; k > 0; --k) {
            if (addresses.data()[k] == at.layout.base && program.pointers().data()[k] == wanted) return k;
        }
        addresses.push_back(at.layout.base);
        program.pointers().push_back(wanted);
        return static_cast<int>(addresses.size()) - 1;
    }

    /// Cells may change, so each of their loads is its own.
    [[nodiscard, gnu::noinline]] id load(const location& from, int pointer, std::int64_t offset) {
        codegen::instruction x{
            .op = opcode::load, .pointer = pointer, .tag = tag_of(from, offset), .immediate = offset};
        const bool is_shared = program.pointers().data()[pointer].item_stride == 0 && items_ > 1;
        x.depth = std::max<std::uint16_t>(from.depth, is_shared ? 0 : 1);
        const id number = from.is == location::kind::cells ? program.append(x) : program.share(x);
        return is_mask(from.element) ? program.apply(opcode::not_equal, number, program.constant(0)) : number;
    }

    [[nodiscard, gnu::noinline]] list<conversion> conversions(const location& far, const access& a,
                                                              const location& near) {
        const element_walk each = walk({near.layout, a.elements}, near.layout.moving_axes() | empty_axes(near.layout));
        const auto all = kept_.make_list<conversion>(each.size());
        const int pointer = pointer_to(far, a);
        for (std::int64_t i = 0; i < all.count; ++i)
            all[i] = {far.element, each.offset(0, i), 1, pointer, each.offset(1, i), a.item_stride};
        return all;
    }

    [[nodiscard, gnu::noinline]] location converted(const location& from, const access& source) {
        location near = cells_like(source.elements, from.element);
        call_site& site = new_call();
        site.into_cells = conversions(from, source, near);
        emit(site);
        std::copy_n(source.elements.extent, max_rank, near.layout.extent);
        return near;
    }

    /// What all items share is stored by the first alone.
    [[gnu::noinline]] void write_by_call(const location& to, const access& target, const tensor& numbers) {
        const location near = cells_like(target.elements, to.element);
        write(near, numbers, 0, {});
        call_site& site = new_call();
        site.out_of_cells = conversions(to, target, near);
        site.lanes = target.item_stride != 0 ? no_lanes : 0;
        emit(site);
    }

    std::int64_t items_;
    arena &kept_, &temporary_;
};

}  // namespace ream::inline REAM_TARGET::detail::host
REAM_END_QUICK_BUILD
