// The CUDA source of a stage. It includes no header, and it is valid C too, so that tests can run it on a host.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "program_text.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

inline constexpr const char *items_kernel = "run_items", *sums_kernel = "add_up";
/// The threads that add up one column of the partial sums, each of which is a warp's.
inline constexpr int adding_threads = 256;

/// The key of a failure holds its moment in a loop, its item and its status. The first failure has the least key.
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
    /// The numbers from one thread's row to the next. It is odd, so that a warp's rows start in different banks.
    std::int64_t pitch;
};

[[nodiscard]] inline std::string kernel_preamble(int real_bytes, block_layout block, const argument_table& arguments) {
    const char* const exponent_bits = real_bytes == 4 ? "__int_as_float(__float_as_int(x) & 0x7f800000)"
                                                      : "__longlong_as_double(__double_as_longlong(x) & 0x7ffLL << 52)";
    return text_of(R"(#ifdef __CUDACC__
#define KERNEL(threads) extern "C" __global__ __launch_bounds__(threads)
#define GLOBAL(type, address) (*(type*)(address))
#endif
#define BLOCK )",
                   block.threads, "\n#define PITCH ", block.pitch, "\n#define binade(x) ", exponent_bits, R"(
#define as_integer(x) ((x) > -0x1p30f && (x) < 0x1p30f ? (int)(x) : -1)

typedef )",
                   codegen::c::real_type(real_bytes), " real;\n\n", arguments.declaration());
}

[[nodiscard]] inline std::string report_function() {
    return text_of(R"(
static __device__ __noinline__ void report(unsigned long long* findings, int number, unsigned* count, unsigned long long moment,
                                           unsigned long long item, int status) {
    if (!findings) return;
    unsigned long long* const found = findings + number * )",
                   sizeof(finding) / sizeof(finding::counter), R"(;
    atomicAdd(found, 1ULL);
    atomicMax(found + 1, ~((moment << )",
                   failure_key::item_bits, " | item) << ", failure_key::status_bits, " | (status + ",
                   failure_key::status_bias, R"()));
    if (count) atomicAdd(count, 1U);
}
)");
}

/// The terms are added in an order that depends on the number of items alone.
[[nodiscard]] inline std::string partial_sums_text(std::int64_t columns) {
    return text_of(R"(    __syncthreads();
    for (int slot = thread; slot < BLOCK / 32 * )",
                   columns, R"(; slot += BLOCK) {
        const int begin = slot / )",
                   columns, " * 32, column = slot % ", columns, R"(;
        real total = 0;
        for (int i = begin; i < begin + 32 && i < count; ++i) total += rows[i * PITCH + column];
        GLOBAL(real, a.partial_sums + first / 32 * )",
                   columns, R"( + slot) = total;
    }
)");
}

[[nodiscard]] inline std::string sums_kernel_text(const kernel_target& traced, argument_table& arguments) {
    std::string stores;
    std::int64_t first = 0;
    for (const summed_value& sum : traced.sums) {
        stores += text_of("    if (column >= ", first, " && column < ", first + sum.columns, ") GLOBAL(real, (real*)",
                          arguments.address({sum.value, 0, 0}), " + (column - ", first, ")) = (real)totals[0];\n");
        first += sum.columns;
    }
    return text_of("\nKERNEL(", adding_threads, ") void ", sums_kernel, R"((const struct arguments a) {
    __shared__ double totals[)",
                   adding_threads, R"(];
    const int thread = threadIdx.x, column = blockIdx.x, warps = (int)((a.items + 31) / 32);
    double total = 0;
    #pragma unroll 8
    for (int warp = thread; warp < warps; warp += )",
                   adding_threads, R"()
        total += GLOBAL(real, a.partial_sums + (long long)warp * )",
                   traced.sum_columns, R"( + column);
    totals[thread] = total;
    for (int half = )",
                   adding_threads / 2, R"(; half > 0; half /= 2) {
        __syncthreads();
        if (thread < half) totals[thread] += totals[thread + half];
    }
    if (thread != 0) return;
)",
                   stores, "}\n");
}

/// The usual program runs first. If it doubts an item of the block, the careful one runs too, and replaces the results
/// of the doubted items alone. So what an item gets never depends on its neighbours.
[[nodiscard]] inline std::string kernel_text(const thread_program& usual, const thread_program* careful,
                                             const kernel_target& traced, block_layout block,
                                             std::int64_t scratch_cells, argument_table& arguments) {
    std::string body = text_of("\nKERNEL(BLOCK) void ", items_kernel, R"((const struct arguments a) {
    __shared__ real rows[BLOCK * PITCH];
    const int thread = threadIdx.x;
    const long long first = (long long)blockIdx.x * BLOCK;
    const int count = a.items - first < BLOCK ? (int)(a.items - first) : BLOCK, item = thread < count ? thread : count - 1;
    real *const row = rows + thread * PITCH, *const cells = a.cells + first * )",
                               scratch_cells, R"( + thread;
    int keeps = thread < count, keeps_shared = a.first_item + first + thread == 0, doubt = 0, moment = 0;
    real probe = 0;
    {
)",
                               program_text(usual, {}, arguments, 2).text, "    }\n");
    if (careful != nullptr) {
        body += text_of(R"(    __shared__ unsigned char doubted[BLOCK];
    doubted[thread] = keeps = keeps && (doubt || probe != probe);
    keeps_shared = keeps_shared && keeps;
    if (__syncthreads_or(keeps)) {
)",
                        program_text(*careful, list_of(traced.reports), arguments, 2).text, "    }\n");
    }
    body += traced.sums.empty() ? "}\n"
                                : partial_sums_text(traced.sum_columns) + "}\n" + sums_kernel_text(traced, arguments);
    return kernel_preamble(usual.source.real_bytes, block, arguments) +
           (traced.reports.empty() ? "" : report_function()) + body;
}

}  // namespace ream::inline REAM_TARGET::detail::cuda
