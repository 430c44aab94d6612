// Assembles the CUDA source of a stage: fixed text around the statements from program_text.hpp. The source includes no
// header, and is valid C too, so that tests can run it on a host.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "program_text.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// The threads that add up one column of the partial sums. Each warp of the first kernel leaves one row of those sums.
inline constexpr int adding_threads = 256;

/// A failure packed into 64 bits: from the top, its moment in a loop (see failures.hpp), its item, and its status plus
/// `status_bias`. So the first failure has the least key.
struct failure_key {
    static constexpr int status_bits = 10, item_bits = 32, moment_bits = 22;
    static constexpr int status_bias = 1 << (status_bits - 1);

    std::int64_t moment, item;
    int status;

    explicit failure_key(const finding& found) noexcept {
        const finding::counter key = ~found.not_first;
        moment = static_cast<std::int64_t>(key >> (status_bits + item_bits));
        item = static_cast<std::int64_t>(key >> status_bits & ((finding::counter{1} << item_bits) - 1));
        status = static_cast<int>(key & ((1 << status_bits) - 1)) - status_bias;
    }
};

struct block_layout {
    int threads;
    /// The distance, in numbers, from one thread's row of shared memory to the next. It is odd, so that a warp's rows
    /// start in different banks.
    std::int64_t pitch;
};

inline constexpr const char* preamble_text = R"(
#ifdef __CUDACC__
#define KERNEL(threads) extern "C" __global__ __launch_bounds__(threads, 1)
#define GLOBAL(type, address) (*(type*)(address))
#endif
#define as_integer(x) ((x) > -0x1p30f && (x) < 0x1p30f ? (int)(x) : -1)
)";

// The macros for lgammaf and hypot mend CUDA's functions, as simd/scalar.hpp does and explains.
inline constexpr const char* float_text = R"(#define binade(x) __int_as_float(__float_as_int(x) & 0x7f800000)
#define lgammaf(x) ((float)lgamma((double)(x)))
typedef float real;

)";

inline constexpr const char* double_text =
    R"(#define binade(x) __longlong_as_double(__double_as_longlong(x) & 0x7ffLL << 52)
#define hypot(a, b) fmin(hypot(a, b), fabs(a) + fabs(b))
typedef double real;

)";

inline constexpr const char* report_text = R"(
static __device__ __noinline__ void report(unsigned long long* findings, int number, unsigned* count,
                                           unsigned long long moment, unsigned long long item, int status) {
    if (!findings) return;
    unsigned long long* const found = findings + number * FINDING_WORDS;
    atomicAdd(found, 1ULL);
    atomicMax(found + 1, ~((moment << ITEM_BITS | item) << STATUS_BITS | (status + STATUS_BIAS)));
    if (count) atomicAdd(count, 1U);
}
)";

inline constexpr const char* items_kernel = "run_items";
/// The start of the kernel. `keeps` says whether this thread stores its item's results, and `keeps_shared` whether it
/// stores those that all items share. A thread past the end of the batch repeats the last item, and keeps nothing.
inline constexpr const char* items_text = R"(
KERNEL(BLOCK) void run_items(const struct arguments a) {
    __shared__ real rows[BLOCK * PITCH];
    const int thread = threadIdx.x;
    const long long first = (long long)blockIdx.x * BLOCK;
    const int count = a.items - first < BLOCK ? (int)(a.items - first) : BLOCK;
    const int item = thread < count ? thread : count - 1;
    real *const row = rows + thread * PITCH, *const cells = a.cells + first * CELLS + thread;
    int keeps = thread < count, keeps_shared = a.first_item + first + thread == 0, doubt = 0, moment = 0;
    real probe = 0;
    {
)";

/// Goes between the usual program and the careful one. From here on, only doubted items are kept.
inline constexpr const char* doubts_text = R"(    }
    __shared__ unsigned char doubted[BLOCK];
    doubted[thread] = keeps = keeps && (doubt || probe != probe);
    keeps_shared = keeps_shared && keeps;
    if (__syncthreads_or(keeps)) {
)";

inline constexpr const char* sums_kernel = "add_up";
/// The end of `run_items`, which sums over each warp, and the start of `add_up`, which sums over the warps. The order
/// of the terms depends only on the number of items.
inline constexpr const char* sums_text = R"(    __syncthreads();
    for (int slot = thread; slot < BLOCK / 32 * SUMS; slot += BLOCK) {
        const int begin = slot / SUMS * 32, column = slot % SUMS;
        real total = 0;
        for (int i = begin; i < begin + 32 && i < count; ++i) total += rows[i * PITCH + column];
        GLOBAL(real, a.partial_sums + first / 32 * SUMS + slot) = total;
    }
}

KERNEL(ADDERS) void add_up(const struct arguments a) {
    __shared__ double totals[ADDERS];
    const int thread = threadIdx.x, column = blockIdx.x, warps = (int)((a.items + 31) / 32);
    double total = 0;
    #pragma unroll 8
    for (int warp = thread; warp < warps; warp += ADDERS)
        total += GLOBAL(real, a.partial_sums + (long long)warp * SUMS + column);
    totals[thread] = total;
    for (int half = ADDERS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (thread < half) totals[thread] += totals[thread + half];
    }
    if (thread != 0) return;
)";

[[nodiscard]] inline std::string stores_of_sums(const kernel_target& traced, argument_table& arguments) {
    std::string text;
    std::int64_t first = 0;
    for (const summed_value& sum : traced.sums) {
        text += text_of("    if (column >= ", first, " && column < ", first + sum.columns, ") GLOBAL(real, (real*)",
                        arguments.address({sum.value, 0, 0}), " + (column - ", first, ")) = (real)totals[0];\n");
        first += sum.columns;
    }
    return text;
}

/// The usual program runs first. If it doubts any item of the block, the careful program runs too, and replaces the
/// results of the doubted items alone. So an item's results never depend on its neighbours.
[[nodiscard]] inline std::string kernel_text(const thread_program& usual, const thread_program* careful,
                                             const kernel_target& traced, block_layout block,
                                             std::int64_t scratch_cells, argument_table& arguments) {
    std::string sizes, body = items_text + program_text(usual, {}, arguments, 2).text;
    const auto define = [&](const char* name, auto number) { sizes += text_of("#define ", name, " ", number, "\n"); };
    define("BLOCK", block.threads);
    define("PITCH", block.pitch);
    define("CELLS", scratch_cells);
    if (careful != nullptr) body += doubts_text + program_text(*careful, std::span(traced.reports), arguments, 2).text;
    body += "    }\n";
    if (!traced.sums.empty()) {
        define("SUMS", traced.sum_columns);
        define("ADDERS", adding_threads);
        body += sums_text + stores_of_sums(traced, arguments);
    }
    if (!traced.reports.empty()) {
        define("FINDING_WORDS", sizeof(finding) / sizeof(finding::counter));
        define("ITEM_BITS", failure_key::item_bits);
        define("STATUS_BITS", failure_key::status_bits);
        define("STATUS_BIAS", failure_key::status_bias);
        body.insert(0, report_text);
    }
    return text_of(sizes, preamble_text, usual.source.real_bytes == 4 ? float_text : double_text,
                   arguments.declaration(), body, "}\n");
}

}  // namespace ream::inline REAM_TARGET::detail::cuda
