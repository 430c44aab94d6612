// The one SIMD kernel that a formula compiles to. It works on contiguous runs, and `map.hpp` fits other layouts to it.
#pragma once

#include <cstdint>

#include "../expr/expression.hpp"

namespace ream::inline REAM_TARGET::detail::host {

inline constexpr int most_map_operands = 96;
/// The room on the stack for operands that a kernel cannot take where they lie.
inline constexpr std::int64_t map_buffer_bytes = std::int64_t{most_map_operands} * 16 * 16;

/// The arguments of a kernel: each operand in `data` has `runs` runs of `length` contiguous elements.
struct map_call {
    const void* parameters;
    char* const* data;
    /// In bytes, from one run to the next.
    const std::int64_t* stride;
    std::int64_t length, runs;
    /// If set, the kernel does the first register of every run, then the second register of every run, and so on.
    bool across_first;
    /// A bit for each leaf that can change from one register to the next, in the order that the kernel visits them.
    std::uint64_t moving;
};

/// The element sizes of a formula's leaves, and which leaves feed costly functions. It is found at compile time.
struct leaf_survey {
    std::int64_t bytes[64];
    int count;
    /// A bit for each leaf that lies under a costly function of one argument, such as exp.
    std::uint64_t costly;

    template <class T>
    constexpr void add(leaf<T> /*formula*/, bool is_costly) {
        costly |= is_costly ? std::uint64_t{1} << count : 0;
        bytes[count++] = sizeof(T);
    }
    template <class T>
    constexpr void add(number<T> /*formula*/, bool /*is_costly*/) {}
    template <class Function, class T, class... Xs>
    constexpr void add(call<Function, T, Xs...> /*formula*/, bool is_costly) {
        (add(Xs{}, is_costly || (sizeof...(Xs) == 1 && std::is_base_of_v<lanes::costly, Function>)), ...);
    }
};

/// Surveys the leaves of F, and adds its result as if that were one more leaf.
template <class F>
constexpr leaf_survey survey_of(const lanes::evaluation<F, 1>* /*state*/) {
    leaf_survey found{};
    found.add(F{}, false);
    found.add(leaf<typename F::type>{}, false);
    return found;
}
template <class Op>
inline constexpr leaf_survey leaves_of = survey_of(static_cast<typename Op::template state<1>*>(nullptr));

template <class Op>
void map_kernel([[maybe_unused]] const map_call& call) {
#ifndef __CUDA_ARCH__
    constexpr int width = lanes::native_width<typename Op::widest>;
    const Op op = *static_cast<const Op*>(call.parameters);
    const auto [parameters, data, stride, length, runs, across_first, moving] = call;
    const std::int64_t piece = across_first ? width : length;
    std::int64_t jump[Op::slots];
    REAM_UNROLL for (int s = 0; s < Op::slots; ++s) jump[s] = stride[op.operand_of(s)];
    typename Op::template state<width> formula;
    formula.start(op.numbers);
    for (std::int64_t first = 0; first < length; first += piece) {
        char* start[Op::slots];
        REAM_UNROLL for (int s = 0; s < Op::slots; ++s) start[s] = data[op.operand_of(s)];
        std::uint64_t moved = ~std::uint64_t{0};
        for (std::int64_t run = 0;;) {
            std::int64_t i = first;
            do {
                // An adjoint kernel has the operands of its formula, then one output for the cotangent of each leaf. So
                // the element sizes repeat.
                char* at[Op::slots];
                REAM_UNROLL for (int s = 0; s < Op::slots; ++s) {
                    at[s] = start[s] + i * leaves_of<Op>.bytes[s % leaves_of<Op>.count];
                }
                op.template step<width>(formula, at, moved);
                moved = moving;
            } while ((i += width) < first + piece);
            if (++run == runs) break;
            REAM_UNROLL for (int s = 0; s < Op::slots; ++s) start[s] += jump[s];
        }
    }
#endif
}

/// A formula's kernel with its types erased, so that the steps in `map.hpp` are compiled only once.
struct map_job {
    void (*function)(const map_call&);
    const void* parameters;
    /// The elements of the formula's widest type that fill 64 bytes. The length of a run must be a multiple of this
    /// granule, whatever the instruction set.
    std::int64_t granule;
    std::uint64_t costly_leaves;
    int inputs;
};

template <class Op>
[[nodiscard]] map_job job_for(const Op& op, std::int64_t inputs) noexcept {
    static_assert(Op::slots <= most_map_operands);
    using widest = typename Op::widest;
    constexpr std::uint64_t costly = leaves_of<Op>.costly;
    return {&map_kernel<Op>, &op, 64 / sizeof(widest), costly, static_cast<int>(inputs)};
}

}  // namespace ream::inline REAM_TARGET::detail::host
