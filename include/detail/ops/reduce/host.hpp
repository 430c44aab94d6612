// Reductions over any set of axes on the host. Elements are combined pairwise, which keeps rounding errors small.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "../../host/accumulate.hpp"
#include "../../host/matrix.hpp"
#include "../../lanes/fold.hpp"
#include "op.hpp"
#include "products_op.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// Reduces within each item. `kept_` loops over the results, and `folded_` over the elements of one result.
template <class Function, class T>
class reduce_step final : public step {
public:
    reduce_step(binding& b, const reduce_op<Function, T>& op)
        : kept_(b.nest({b.output(), b.input(0)}, ~op.axes)),
          folded_({&b.input(0), 1}, op.axes, 1, b.memory),
          identity_(op.identity) {}

    void run(tile& t) const override {
        char* at[2];
        kept_.start(t, at);
        std::int64_t position[most_loops] = {};
        do {
            fold_row(at[0], at[1]);
        } while (kept_.advance(1, position, at));
    }

private:
    static constexpr std::int64_t bytes = sizeof(T);
    using fold = lanes::fold_by<Function>;
    using scalar = lanes::lane<T, 1>;

    /// Computes the results along the innermost kept loop. Neighbouring results share a register if their inputs are
    /// neighbours too, as they are in a tile.
    void fold_row(char* to, const char* from) const {
        const std::int64_t count = kept_.extent[0], to_stride = kept_.stride(0)[0], from_stride = kept_.stride(0)[1];
        std::int64_t i = 0;
#ifndef __CUDA_ARCH__
        using V = lanes::lane<T, lanes::native_width<T>>;
        if (to_stride == bytes && from_stride == bytes) {
            for (; i + lanes::width_of<V> <= count; i += lanes::width_of<V>) {
                lanes::store(to + i * bytes, fold_all<V>(from + i * bytes));
            }
        }
        if constexpr (is_real<T>) {
            const std::int64_t length = folded_.extent[0];
            if (folded_.rank == 1 && lanes::fills_registers<T>(length, folded_.stride(0)[0])) {
                for (; to_stride == bytes && i + lanes::width_of<V> <= count; i += lanes::width_of<V>) {
                    lanes::fold_contiguous_runs(fold{}, from + i * from_stride, length, from_stride,
                                                reinterpret_cast<T*>(to) + i);
                }
                for (; i < count; ++i)
                    lanes::store(to + i * to_stride, lanes::fold_contiguous<T>(fold{}, from + i * from_stride, length));
            }
        }
#endif
        for (; i < count; ++i) lanes::store(to + i * to_stride, fold_all<scalar>(from + i * from_stride));
    }

    /// Folds all the elements of one result, or of a register of neighbouring results.
    template <class V>
    [[nodiscard, gnu::always_inline]] V fold_all(const char* from) const {
        const std::int64_t count = folded_.extent[0], stride = folded_.stride(0)[0];
        if constexpr (std::is_same_v<V, bool>) {
            // A single entry that differs from the identity decides the result, so a search is enough.
            constexpr bool decisive = !std::is_same_v<Function, lanes::minimum_fn>;
            if (folded_.rank == 1 && stride == 1 && count > 0)
                return (std::memchr(from, decisive, static_cast<std::size_t>(count)) != nullptr) == decisive;
        }
        if (folded_.rank <= 1 && count > 0) {
            const bool is_short = count <= (1 < lanes::width_of<V> ? 2 * lanes::longest_chain : 15);
            return is_short ? lanes::fold_short<V>(fold{}, from, count, stride)
                            : lanes::fold_run<V>(fold{}, from, count, stride);
        }
        if (folded_.size() > 0) return fold_loops<V>(from, folded_.rank - 1, folded_.extent[folded_.rank - 1]);
        T identity;
        __builtin_memcpy(static_cast<void*>(&identity), identity_.bytes, sizeof identity);
        return lanes::splat<V>(&identity);
    }

    /// Folds `count` iterations of loop number `loop`, with all the loops inside it, by halving the range.
    template <class V>
    [[nodiscard, gnu::noinline]] V fold_loops(const char* from, int loop, std::int64_t count) const {
        while (loop > 0 && count == 1) count = folded_.extent[--loop];
        if (loop == 0) return lanes::fold_run<V>(fold{}, from, count, folded_.stride(0)[0]);
        const std::int64_t half = count / 2;
        return Function::apply(fold_loops<V>(from, loop, half),
                               fold_loops<V>(from + half * folded_.stride(loop)[0], loop, count - half));
    }

    loop_nest kept_, folded_;
    number_cell identity_;
};

/// Accumulates the maximum or minimum over the items of a stage, tile by tile.
template <class Function, class T>
class lane_extreme final : public accumulator {
public:
    lane_extreme(const strided_layout& terms, std::int64_t width, arena& memory)
        : nest_({&terms, 1}, ~0U, 1, memory), width_(width) {
        elements = terms.size();
    }

    [[nodiscard]] std::int64_t state_bytes() const noexcept override { return (elements * bytes + 63) / 64 * 64; }
    void begin_chunk(const tile& t) const override { std::fill_n(running(t), elements, identity_of<Function, T>()); }

    void run(tile& t) const override {
        T* best = running(t);
        char* at = nest_.starts[0].in(t);
        const std::int64_t count = nest_.extent[0], stride = nest_.stride(0)[0];
        std::int64_t position[most_loops] = {};
        do {
            if (width_ == 1) take_run(best, at, count, stride);
            for (std::int64_t i = 0; i < count && width_ > 1; ++i)
                best[i] = Function::apply(best[i], lanes::fold_run<T>(fold{}, at + i * stride, t.valid, bytes));
            best += count;
        } while (nest_.advance(1, position, &at));
    }

    void end_chunk(const tile& t, std::int64_t chunk) const override {
        std::copy_n(running(t), elements, reinterpret_cast<T*>(partials) + chunk * elements);
    }

    void finish(std::int64_t chunks) const override {
        for (std::int64_t i = 0; i < elements; ++i)
            reinterpret_cast<T*>(result)[i] =
                lanes::fold_run<T>(fold{}, partials + i * bytes, chunks, elements * bytes);
    }

private:
    static constexpr std::int64_t bytes = sizeof(T);
    using fold = lanes::fold_by<Function>;

    /// For a tile of one item: updates each running extreme in `best` with the item's element at that position.
    REAM_PORTABLE static void take_run(T* best, const char* from, std::int64_t count, std::int64_t stride) {
        const auto take = [&]<class U>(U, std::int64_t i) __attribute__((always_inline)) {
            lanes::store(best + i, Function::apply(lanes::load<U>(best + i), lanes::load<U>(from + i * stride)));
        };
        lanes::for_each_run<T>(count, stride == bytes, take);
    }

    [[nodiscard]] T* running(const tile& t) const noexcept { return reinterpret_cast<T*>(t.scratch + state); }

    loop_nest nest_;
    std::int64_t width_;
};

template <class T>
struct tuned<entry_products_op<T>> : one_pass {};

}  // namespace ream::inline REAM_TARGET::detail::host

namespace ream::inline REAM_TARGET::detail {

template <class Function, class T>
struct kernel<reduce_op<Function, T>, host_space> : host::traced_by<reduce_op<Function, T>> {
    static void bind(void* binding);
};

template <class Function, class T>
void kernel<reduce_op<Function, T>, host_space>::bind(void* binding) {
    using op = reduce_op<Function, T>;
    auto& b = *static_cast<host::binding*>(binding);
    // If the node reduces over the items alone, the accumulator reads the input directly.
    const bool only_lanes = b.sums_lanes && b.input(0).size() == b.output().size();
    if (!only_lanes && b.output().size() > 0) b.emit<host::reduce_step<Function, T>>(b, b.n.parameters<op>());
    if constexpr (is_inexact<T>) {
        if (!b.sums_lanes) return;
        using total = std::conditional_t<op::is_sum, host::lane_sum<T>, host::lane_extreme<Function, T>>;
        b.total = b.memory.make<total>(only_lanes ? b.input(0) : b.output(), b.width, b.memory);
        b.steps.append(b.total);
    }
}

}  // namespace ream::inline REAM_TARGET::detail
