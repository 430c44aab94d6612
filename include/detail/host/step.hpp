// The steps that a host stage runs, the loop nests that steps run over, and the `binding` through which a node's kernel
// adds its steps to a stage.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "../base/host_engine.hpp"
#include "../engine/failure.hpp"
#include "../engine/program.hpp"
#include "../graph/spaces.hpp"
#include "../graph/strided_layout.hpp"
#include "../stages/tracers.hpp"
#include "lookahead.hpp"
#include "threads.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// The items that one thread is working on, from item `first`. Outside a tiled stage there is one item and no scratch.
struct tile {
    char* scratch = nullptr;
    std::int64_t first = 0;
    /// The number of lanes that hold items. Any further lanes repeat the last item.
    std::int64_t valid = 1;
    failure failed;
    lookahead ahead{};
    /// If positive, the number of leading items that have run before, whose failures must not be counted again.
    std::int64_t repeated = 0;
};

class step {
public:
    virtual void run(tile& t) const = 0;
    step* next = nullptr;
    /// The node that the step computes; null if the step only moves data.
    const node* owner = nullptr;

protected:
    ~step() = default;
};

class step_list {
public:
    /// Becomes the owner of each step that is appended.
    const node* owner = nullptr;

    void append(step* s) noexcept {
        s->owner = owner;
        (last_ == nullptr ? first_ : last_->next) = s;
        last_ = s;
    }
    [[nodiscard]] bool empty() const noexcept { return first_ == nullptr; }
    [[nodiscard]] const step* first() const noexcept { return first_; }
    void run(tile& t) const {
        for (const step* s = first_; s != nullptr; s = s->next) {
            s->run(t);
            t.ahead.advance();
        }
    }

private:
    step* first_ = nullptr;
    step* last_ = nullptr;
};

/// Where an operand starts: in memory, or at an offset into the thread's scratch if `base` is null.
struct place {
    char* base = nullptr;
    std::int64_t offset = 0, item_stride = 0;

    place() = default;
    explicit place(const strided_layout& t) noexcept : base(t.base), offset(t.offset), item_stride(t.item_stride) {}

    [[nodiscard]] char* in(const tile& t) const noexcept { return at(t.scratch, t.first); }
    [[nodiscard]] char* at(char* scratch, std::int64_t item) const noexcept {
        return (base != nullptr ? base + item * item_stride : scratch) + offset;
    }
};

inline constexpr int most_loops = max_rank + 1;

/// Loops over several layouts at once, innermost first, with neighbouring axes merged wherever strides allow.
struct loop_nest {
    int rank = 0;
    int operands = 0;
    std::int64_t extent[most_loops] = {1, 1};
    std::int64_t* strides = nullptr;
    place* starts = nullptr;

    loop_nest() = default;

    /// Loops over the given axes. If `lanes` is above 1, an innermost loop over a tile's items is added. The extents
    /// and strides of the first two loops may be read even if the rank is lower.
    [[gnu::noinline]] loop_nest(std::span<const strided_layout> layouts, axis_set axes, std::int64_t lanes,
                                arena& memory)
        : operands(static_cast<int>(std::ssize(layouts))) {
        std::int64_t lengths[max_rank];
        int loops = 2;
        for (int axis = 0; axis < max_rank; ++axis) {
            lengths[axis] = 1;
            if (!contains(axes, axis)) continue;
            for (const strided_layout& t : layouts)
                lengths[axis] = t.extent[axis] != 1 ? t.extent[axis] : lengths[axis];
            loops += lengths[axis] != 1 ? 1 : 0;
        }
        strides = memory.make_span<std::int64_t>(std::int64_t{loops} * operands).data();
        starts = memory.make_span<place>(operands).data();
        for (int k = 0; k < operands; ++k) starts[k] = place(layouts[k]);
        if (lanes > 1)
            add_loop(lanes, [&](int k) { return layouts[k].base == nullptr ? layouts[k].element_bytes : 0; });
        for (int axis = 0; axis < max_rank; ++axis) {
            if (lengths[axis] != 1) add_loop(lengths[axis], [&](int k) { return layouts[k].stride[axis]; });
        }
    }

    [[nodiscard]] const std::int64_t* stride(int loop) const noexcept {
        return strides + std::int64_t{loop} * operands;
    }

    /// The product of the extents of the loops from `from` outwards.
    [[nodiscard]] std::int64_t size(int from = 0) const noexcept {
        std::int64_t product = 1;
        for (int loop = from; loop < rank; ++loop) product *= extent[loop];
        return product;
    }

    void start(const tile& t, char** pointers) const noexcept {
        // Local copies, since the stores could alias the members.
        char* const scratch = t.scratch;
        const std::int64_t item = t.first;
        for (const place& p : std::span<const place>(starts, operands)) *pointers++ = p.at(scratch, item);
    }

    /// Moves the pointers to the next trip of the loops from `from` outwards; false after the last.
    bool advance(int from, std::int64_t* position, char** pointers) const noexcept {
        for (int loop = from; loop < rank; ++loop) {
            const bool wraps = ++position[loop] == extent[loop];
            const std::int64_t trips = wraps ? 1 - extent[loop] : 1;
            for (int k = 0; k < operands; ++k) pointers[k] += trips * stride(loop)[k];
            if (!wraps) return true;
            position[loop] = 0;
        }
        return false;
    }

    /// The offset of one operand at a flat position in the loops from `from` outwards.
    [[nodiscard]] std::int64_t offset_at(int operand, std::int64_t flat, int from = 0) const noexcept {
        return offset_in_loops(flat, std::span(extent + from, rank - from), stride(from) + operand, operands);
    }

private:
    template <class Stride>
    void add_loop(std::int64_t length, Stride stride_of) {
        bool merges = rank > 0;
        for (int k = 0; k < operands && merges; ++k) merges = stride_of(k) == stride(rank - 1)[k] * extent[rank - 1];
        if (merges) {
            extent[rank - 1] *= length;
            return;
        }
        for (int k = 0; k < operands; ++k) strides[rank * operands + k] = stride_of(k);
        extent[rank++] = length;
    }
};

class accumulator;

/// What a node's kernel is given to add its steps to a stage. In a tile, the operands' lane axes have extent 1, and
/// each element is `width` items side by side.
struct binding {
    const node& n;
    /// Inputs, then outputs.
    std::span<const strided_layout> operands;
    std::int64_t width;
    arena& memory;
    step_list& steps;
    /// Set if the node sums over the items. Its kernel must then set `total` to the step that adds up the tiles.
    bool sums_lanes = false;
    accumulator* total = nullptr;
    /// Set if the node runs on a strip of its elements at a time. Operands with no base hold just that strip.
    bool in_strip = false;
    /// The library routine that the kernel chose, if any.
    const char* library_call = nullptr;
    double expected_runs = 1;
    /// A loop's kernel leaves the loop's program here, for the executable to own.
    std::unique_ptr<program> nested{};

    [[nodiscard]] const strided_layout& input(std::int64_t i) const noexcept { return operands[i]; }
    [[nodiscard]] const strided_layout& output(std::int64_t j = 0) const noexcept {
        return operands[std::ssize(n.inputs()) + j];
    }

    /// Lets the node's kernel emit its steps.
    void bind_node() {
        steps.owner = &n;
        n.op().bind(this);
        steps.owner = nullptr;
    }

    template <class Step, class... Arguments>
    void emit(Arguments&&... arguments) {
        steps.append(memory.make<Step>(std::forward<Arguments>(arguments)...));
    }

    [[nodiscard]] loop_nest nest(std::initializer_list<strided_layout> layouts, axis_set axes = ~0U) const {
        return {layouts, axes, width, memory};
    }
};

/// What a compiled stage must know of Op's kernel. The stage traces the kernel if `Tracer` can, and otherwise calls it.
template <class Op, class Tracer = kind_tracer<Op::kind>>
struct traced_by {
    static constexpr int register_bytes = has_compiler ? lanes::register_bytes : 0;

    /// A tracer is offered even in a build with no compiler, since `export_cpp` may be given the node.
    static constexpr auto tracer() {
        void (*found)(const void*) = nullptr;
        if constexpr (can_trace<Tracer, Op>) found = &record;
        return found;
    }

    /// This is a member, so that the prebuilt library can hold its instantiation.
    [[gnu::noinline]] static void record([[maybe_unused]] const void* call) {
        if constexpr (can_trace<Tracer, Op>) record_operation<Op, Tracer>(call);
    }
};

/// Each specialisation has a `bind<Op>(binding&)`, which adds the steps of any operation of that kind.
template <node_kind Kind>
struct kernel_family;

}  // namespace ream::inline REAM_TARGET::detail::host

template <class Op>
struct ream::detail::kernel<Op, ream::host_space> : host::traced_by<Op> {
    using family = host::kernel_family<Op::kind>;

    [[gnu::noinline]] static void bind(void* binding) {
        family::template bind<Op>(*static_cast<host::binding*>(binding));
    }

    static constexpr auto advice() {
        void (*advise)(void*) = nullptr;
        if constexpr (requires { &family::template advise<Op>; }) advise = &family::template advise<Op>;
        return advise;
    }
};
