// Pairwise reductions over any set of axes.
#pragma once

#include <cstdint>

#include "../../host/accumulate.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::host {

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
    static constexpr std::int64_t bytes = sizeof(T), longest_run = 64;
    using scalar = lanes::lane<T, 1>;

    /// Neighbouring results share a register where their inputs are neighbours too, as they are in a tile.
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
#endif
        for (; i < count; ++i) lanes::store(to + i * to_stride, fold_all<scalar>(from + i * from_stride));
    }

    template <class V>
    [[nodiscard, gnu::always_inline]] V fold_all(const char* from) const {
        if (folded_.rank <= 1 && folded_.extent[0] <= (1 < lanes::width_of<V> ? longest_run : 32) &&
            folded_.extent[0] > 0) {
            return fold_run<V>(from, folded_.extent[0], folded_.stride(0)[0]);
        }
        if (folded_.size() > 0) return fold<V>(from, folded_.rank - 1, folded_.extent[folded_.rank - 1]);
        T identity;
        __builtin_memcpy(static_cast<void*>(&identity), identity_.bytes, sizeof identity);
        return lanes::splat<V>(&identity);
    }

    /// Folds `count` trips of a loop, and all the loops inside it.
    template <class V>
    [[nodiscard, gnu::noinline]] V fold(const char* from, int loop, std::int64_t count) const {
        while (loop > 0 && count == 1) count = folded_.extent[--loop];
        if constexpr (is_real<T> && lanes::width_of<V> == 1) {
            const bool contiguous = loop == 0 && folded_.stride(0)[0] == bytes;
            if (contiguous && count > 32 && count <= 8 * longest_run) return fold_contiguous(from, count);
        }
        if (loop == 0 && count <= longest_run) return fold_run<V>(from, count, folded_.stride(0)[0]);
        const std::int64_t half = count / 2;
        return Function::apply(fold<V>(from, loop, half),
                               fold<V>(from + half * folded_.stride(loop)[0], loop, count - half));
    }

    template <class V>
    [[nodiscard, gnu::always_inline]] static V fold_run(const char* from, std::int64_t count, std::int64_t stride) {
        V even = lanes::load<V>(from);
        if (count == 1) return even;
        V odd = lanes::load<V>(from + stride);
        std::int64_t i = 2;
        for (; i + 1 < count; i += 2) {
            even = Function::apply(even, lanes::load<V>(from + i * stride));
            odd = Function::apply(odd, lanes::load<V>(from + (i + 1) * stride));
        }
        if (i < count) even = Function::apply(even, lanes::load<V>(from + i * stride));
        return Function::apply(even, odd);
    }

    /// Folds registers of neighbours, then what is left of them. There must be at least one.
    [[nodiscard]] static scalar fold_contiguous([[maybe_unused]] const char* from,
                                                [[maybe_unused]] std::int64_t count) {
#ifndef __CUDA_ARCH__
        using V = lanes::lane<T, lanes::native_width<T>>;
        constexpr std::int64_t width = lanes::width_of<V>;
        T partial[width];
        lanes::store(partial, fold_run<V>(from, count / width, width * bytes));
        const T whole = fold_run<T>(reinterpret_cast<const char*>(partial), width, bytes);
        const std::int64_t rest = count % width;
        return rest == 0 ? whole : Function::apply(whole, fold_run<T>(from + (count - rest) * bytes, rest, bytes));
#else
        return {};
#endif
    }

    loop_nest kept_, folded_;
    number_cell identity_;
};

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
    const bool only_lanes = b.sums_lanes && b.input(0).size() == b.output().size();
    if (!only_lanes && b.output().size() > 0) b.emit<host::reduce_step<Function, T>>(b, b.n.parameters<op>());
    if constexpr (op::kind == node_kind::sum) {
        if (!b.sums_lanes) return;
        b.total = b.memory.make<host::lane_sum<T>>(only_lanes ? b.input(0) : b.output(), b.width, b.memory);
        b.steps.append(b.total);
    }
}

}  // namespace ream::inline REAM_TARGET::detail
