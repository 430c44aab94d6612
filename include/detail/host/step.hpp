// The steps of a host program, the loop nests that they run over, and the binding through which kernels emit them.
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

/// What one thread is working on. Outside a tiled stage there is one item and no scratch.
struct tile {
    char* scratch = nullptr;
    std::int64_t first = 0;
    /// The items that exist; further lanes repeat the last of them.
    std::int64_t valid = 1;
    failure failed;
    lookahead ahead{};
    /// So many of the first items were in the tile before, too.
    std::int64_t repeated = 0;
};

class step {
public:
    virtual void run(tile& t) const = 0;
    step* next = nullptr;
    /// The node that it computes; null if it only moves data.
    const node* owner = nullptr;

protected:
    ~step() = default;
};

class step_list {
public:
    /// Given to the steps that are appended.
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

/// The start of a layout.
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

    /// Covers the given axes. A `lanes` above 1 adds the innermost loop of a tile. At least two loops are readable.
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

    /// The trips through all loops from `from` outwards.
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

/// One node's operands. In a tile their lane axes have extent 1, and each element is `width` items side by side.
struct binding {
    const node& n;
    /// Inputs, then outputs.
    std::span<const strided_layout> operands;
    std::int64_t width;
    arena& memory;
    step_list& steps;
    /// Set if the node sums over the lanes; its kernel then supplies what adds up the tiles.
    bool sums_lanes = false;
    accumulator* total = nullptr;
    /// Set if the node runs on a strip of its elements at a time. Operands with no base hold just that strip.
    bool in_strip = false;
    /// The library routine that the kernel chose, if any.
    const char* library_call = nullptr;
    double expected_runs = 1;
    /// A loop leaves the program of its body here.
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

/// What a kernel tells a compiled stage of itself. It is traced if `Tracer` can, and else called.
template <class Op, class Tracer = kind_tracer<Op::kind>>
struct traced_by {
    static constexpr int register_bytes = has_compiler ? lanes::register_bytes : 0;

    /// Even with no compiler, since `export_cpp` may be given the node.
    static constexpr auto tracer() {
        void (*found)(const void*) = nullptr;
        if constexpr (can_trace<Tracer, Op>) found = &record;
        return found;
    }

    /// A member, so that the prebuilt library can hold it.
    [[gnu::noinline]] static void record([[maybe_unused]] const void* call) {
        if constexpr (can_trace<Tracer, Op>) record_operation<Op, Tracer>(call);
    }
};

/// Binds every operation of one kind.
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
