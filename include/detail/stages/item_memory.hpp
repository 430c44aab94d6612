// Where the values of a stage lie while it is traced, and the loads and stores that reach them. In this folder,
// "numbers" are an array that holds, for each element, the id of the instruction that computes it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>

#include "../lanes/traced_call.hpp"
#include "lane_axes.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// Says that a stage cannot be compiled. It is thrown while the stage is traced, and the code that started the tracing
/// catches it. The reason completes "not compiled: ...".
struct refusal {
    const char* reason;
    /// The position in the stage of the node that was being traced, or -1.
    std::int64_t position = -1;
};

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse(const char* reason) { throw refusal{reason}; }

/// Where a value lies, as the item program sees it.
struct location {
    enum class kind : std::uint8_t {
        nowhere,
        memory,
        constant,  // memory that no run changes
        cells,     // the item's own scratch; the layout counts cells, not bytes
        numbers,   // the results of instructions; the layout points to their ids
    };

    kind is = kind::nowhere;
    element_type element{};
    strided_layout layout{};
    /// For cells and numbers: the axes along which the value differs from item to item. The layout has stride 0 there.
    axis_set lanes = 0;
    codegen::advance advances[codegen::deepest_nest] = {};
    /// The depth of the innermost loop that moves the location, or 0 if no loop does.
    std::uint16_t depth = 0;
    /// For memory: the range of bytes from the layout's base that is safe to read at every trip of those loops.
    std::int64_t first_readable = 0, end_readable = 0;
    /// For memory: the bytes of the whole array if it is row-major, and otherwise 0.
    std::int64_t dense_bytes = 0;
    /// The stage stores a result here.
    bool is_result = false;
    /// For memory whose address is not known yet: a number by which the back end tells which array it is.
    int origin = -1;
    /// For cells: the first `period` cells each get their own tag, so that a store which nothing loads can be dropped.
    /// Later cells, which hold the later steps of a sequence, repeat those tags. A period of 0 means no tags.
    std::int64_t first_cell = 0, period = 0;

    [[nodiscard]] static location of_array(kind is, element_type element, const strided_layout& layout) noexcept {
        const std::int64_t bytes = layout.is_row_major() ? layout.size() * layout.element_bytes : 0;
        return {.is = is,
                .element = element,
                .layout = layout,
                .first_readable = layout.offset,
                .end_readable = layout.offset + bytes,
                .dense_bytes = bytes};
    }
};

/// Visits the elements of several layouts together, with broadcasting, in row-major order. In its functions, k chooses
/// the layout and i the element.
class element_walk {
public:
    [[gnu::noinline]] element_walk(std::span<const strided_layout> layouts, axis_set axes, arena& memory)
        : starts_(memory.make_span<start>(std::ssize(layouts))),
          strides_(memory.make_span<std::int64_t>(max_rank * std::ssize(layouts)).data()) {
        loops_ = merge_loops(layouts, axes, extents_, strides_, std::ssize(layouts));
        for (std::int64_t k = 0; k < std::ssize(layouts); ++k) starts_[k] = {layouts[k].base, layouts[k].offset};
        for (int loop = 0; loop < loops_; ++loop) size_ *= extents_[loop];
    }

    [[nodiscard]] std::int64_t size() const noexcept { return size_; }
    [[nodiscard, gnu::noinline]] std::int64_t offset(int k, std::int64_t i) const noexcept {
        return starts_[k].offset + offset_in_loops(i, std::span(extents_, loops_), strides_ + k, std::ssize(starts_));
    }
    [[nodiscard]] char* at(int k, std::int64_t i) const noexcept { return starts_[k].base + offset(k, i); }
    [[nodiscard]] codegen::id* numbers(int k, std::int64_t i) const noexcept {
        return reinterpret_cast<codegen::id*>(at(k, i));
    }

private:
    struct start {
        char* base;
        std::int64_t offset;
    };

    std::span<start> starts_;
    std::int64_t* strides_;
    std::int64_t extents_[max_rank] = {}, size_ = 1;
    int loops_;
};

/// The item program that is being traced, with the means to read values into numbers and to write numbers back.
class item_memory {
public:
    using id = codegen::id;
    using opcode = codegen::opcode;

    codegen::builder program;
    /// For each pointer of the program: its address for the first item, and its `location::origin`. The address is null
    /// for the doubts and for cells.
    pooled_vector<char*> addresses{nullptr, nullptr};
    pooled_vector<int> origins{-1, -1};
    const std::int64_t items;
    /// Holds what is needed only during the tracing.
    arena temporary;

    item_memory(int real_bytes, bool speculates, std::int64_t count) : program(real_bytes, speculates), items(count) {}
    item_memory(const item_memory&) = delete;
    item_memory& operator=(const item_memory&) = delete;
    virtual ~item_memory() = default;

    [[nodiscard]] element_walk walk(std::initializer_list<strided_layout> layouts, axis_set axes = ~0U) {
        return {layouts, axes, temporary};
    }

    /// Allocates row-major numbers, all zero or false.
    [[nodiscard, gnu::noinline]] strided_layout new_numbers(const shape& s, element_type element) {
        const auto numbers = temporary.make_span<id>(s.size() * lanes::parts_of(element));
        std::fill(numbers.begin(), numbers.end(),
                  element.kind == element_kind::boolean ? program.truth(false) : program.constant(0));
        return row_major(reinterpret_cast<char*>(numbers.data()), s, lanes::parts_of(element) * int{sizeof(id)});
    }

    /// Allocates row-major cells for one item's part of a value. `period` counts elements; see `location::period`.
    [[nodiscard, gnu::noinline]] location new_cells(const result_type& type, axis_set lanes, std::int64_t period) {
        const int parts = lanes::parts_of(type.element);
        location made{location::kind::cells, type.element, row_major(nullptr, collapsed(type.shape, lanes), parts),
                      lanes};
        made.layout.offset = made.first_cell = take_cells(made.layout.size() * parts);
        made.period = period * parts;
        return made;
    }

    [[nodiscard]] std::int64_t take_cells(std::int64_t count) {
        // The byte offset of every cell must fit in 32 bits.
        if (program.cells + count > 1 << 22) refuse("a loop keeps too much for each item");
        return std::exchange(program.cells, program.cells + count);
    }

    /// Returns one item's numbers, and emits any loads that they need. `batch` gives the extents of the lane axes.
    [[nodiscard, gnu::noinline]] virtual strided_layout read(const location& from, axis_set lanes, const shape& batch) {
        const access source = open(from, lanes, batch);
        if (from.is == location::kind::numbers) return source.elements;
        const strided_layout made = like(source.elements, from.element);
        const element_walk each = walk({made, source.elements}, made.moving_axes() | empty_axes(made));
        const bool is_known = holds_constants(from, source);
        const int pointer = is_known ? 0 : pointer_to(from, source);
        for (std::int64_t i = 0; i < each.size(); ++i) {
            for (int part = 0; part < lanes::parts_of(from.element); ++part) {
                each.numbers(0, i)[part] = is_known ? lanes::constant_at(program, from.element, each.at(1, i), part)
                                                    : load(from, pointer, offset_of(from, each.offset(1, i), part));
            }
        }
        return made;
    }

    [[gnu::noinline]] virtual void write(const location& to, const strided_layout& numbers, axis_set lanes,
                                         const shape& batch) {
        const access target = open(to, lanes, batch);
        const int pointer = pointer_to(to, target);
        const element_walk each = walk({numbers, target.elements});
        for (std::int64_t i = 0; i < each.size(); ++i) {
            for (int part = 0; part < lanes::parts_of(to.element); ++part) {
                const std::int64_t offset = offset_of(to, each.offset(1, i), part);
                id x = each.numbers(0, i)[part];
                if (is_mask(to.element)) x = program.apply(opcode::select, x, program.constant(1), program.constant(0));
                if (to.is == location::kind::memory) x = to_store(x, to, pointer, offset);
                program.append(
                    {.op = opcode::store, .a = x, .pointer = pointer, .tag = tag_of(to, offset), .immediate = offset});
            }
        }
    }

    /// Stores the numbers in new cells, and returns those cells. An element that is broadcast is stored once.
    [[nodiscard, gnu::noinline]] location to_cells(const strided_layout& numbers, element_type element,
                                                   axis_set lanes) {
        location made = cells_like(numbers, element);
        strided_layout distinct = numbers;
        for (int axis = 0; axis < max_rank; ++axis) distinct.extent[axis] = made.layout.extent[axis];
        write(made, distinct, 0, {});
        std::copy_n(numbers.extent, max_rank, made.layout.extent);
        made.lanes = lanes;
        return made;
    }

protected:
    /// The layout of one item's elements, and the stride from one item to the next.
    struct access {
        strided_layout elements;
        std::int64_t item_stride;
    };

    /// The number that a store of x to memory really writes. A back end may put another in its place.
    [[nodiscard]] virtual id to_store(id x, const location& /*to*/, int /*pointer*/, std::int64_t /*offset*/) {
        return x;
    }
    [[nodiscard]] virtual bool is_streamed(const location& /*at*/, const access& /*a*/) const noexcept { return false; }

    [[nodiscard]] static bool holds_constants(const location& at, const access& a) noexcept {
        return at.is == location::kind::constant && a.item_stride == 0 && at.depth == 0;
    }

    [[nodiscard]] static bool is_mask(element_type element) noexcept { return element.kind == element_kind::boolean; }

    [[nodiscard]] static axis_set empty_axes(const strided_layout& t) noexcept { return t.size() == 0 ? ~0U : 0; }

    [[nodiscard]] static shape distinct_extents(const strided_layout& t) {
        return shape_from(max_rank,
                          [&](int axis) { return t.stride[axis] != 0 || t.extent[axis] == 0 ? t.extent[axis] : 1; });
    }

    /// Allocates numbers with the extents of `elements`, broadcast along the same axes.
    [[nodiscard, gnu::noinline]] strided_layout like(const strided_layout& elements, element_type element) {
        strided_layout made = new_numbers(distinct_extents(elements), element);
        std::copy_n(elements.extent, max_rank, made.extent);
        return made;
    }

    [[nodiscard]] location cells_like(const strided_layout& elements, element_type element) {
        return new_cells({distinct_extents(elements), element}, 0, 0);
    }

    /// Splits a location into items. It refuses the stage unless one stride leads from each item to the next.
    [[nodiscard, gnu::noinline]] access open(const location& at, axis_set lanes, const shape& batch) const {
        strided_layout elements = at.layout;
        const strided_layout items = split_off_items(elements, lanes, batch);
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

    /// The number of the program's pointer for this access. It adds a pointer unless an equal one exists.
    [[nodiscard, gnu::noinline]] int pointer_to(const location& at, const access& a) {
        codegen::pointer wanted{at.is == location::kind::cells ? 1 : 0, a.item_stride};
        std::copy_n(at.advances, codegen::deepest_nest, wanted.advances);
        const std::int64_t travel = (items - 1) * a.item_stride;
        if (at.end_readable > at.first_readable) {
            wanted.first_readable = at.first_readable - std::min<std::int64_t>(travel, 0);
            wanted.end_readable = at.end_readable - std::max<std::int64_t>(travel, 0);
        }
        wanted.is_streamed = is_streamed(at, a) ? 1 : 0;
        wanted.integer_bytes = wanted.in_cells != 0 || at.element.is_inexact() ? 0 : at.element.bytes;
        // A displacement in an address has 32 bits, and must reach across the 32 items that may run together.
        std::int64_t reach = std::abs(a.elements.offset) + 32 * std::abs(a.item_stride);
        for (int axis = 0; axis < max_rank; ++axis)
            reach += std::abs(a.elements.stride[axis]) * a.elements.extent[axis];
        if (reach > 1 << 30) refuse("the elements of an item lie too far apart");
        for (auto k = static_cast<int>(addresses.size()) - 1; k > 0; --k) {
            if (addresses.data()[k] == at.layout.base && origins.data()[k] == at.origin &&
                program.pointers().data()[k] == wanted)
                return k;
        }
        addresses.push_back(at.layout.base);
        origins.push_back(at.origin);
        program.pointers().push_back(wanted);
        return static_cast<int>(addresses.size()) - 1;
    }

    /// Equal loads from memory are shared. Loads from cells are not, since a cell may change between them.
    [[nodiscard, gnu::noinline]] id load(const location& from, int pointer, std::int64_t offset) {
        codegen::instruction x{
            .op = opcode::load, .pointer = pointer, .tag = tag_of(from, offset), .immediate = offset};
        const bool is_shared = program.pointers().data()[pointer].item_stride == 0 && items > 1;
        x.depth = std::max<std::uint16_t>(from.depth, is_shared ? 0 : 1);
        const id number = from.is == location::kind::cells ? program.append(x) : program.share(x);
        return is_mask(from.element) ? program.apply(opcode::not_equal, number, program.constant(0)) : number;
    }
};

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD
