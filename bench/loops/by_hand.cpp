// Loops written by hand: the elementwise chain, the two probes from which the limit is computed, and the probe of
// what a second thread can gain.
#include <cstring>

#include "../chain.hpp"

namespace bench::by_hand {
namespace {

void chain_loop(const real* __restrict a, const real* __restrict b, const real* __restrict c, real* __restrict result,
                std::int64_t size) {
    for (std::int64_t i = 0; i < size; ++i) result[i] = chain(a[i], b[i], c[i]);
}

/// Independent multiply-adds in registers, `steps` on each of 12 registers. Returns how many flops that was.
real multiply_adds(std::int64_t steps, real factor, real& sink) {
    using wide [[gnu::vector_size(__BIGGEST_ALIGNMENT__)]] = real;
    constexpr int chains = 12, lanes = sizeof(wide) / sizeof(real);
    wide sums[chains];
    for (int k = 0; k < chains; ++k) sums[k] = wide{} + real(k);
    for (std::int64_t i = 0; i < steps; ++i) {
        for (wide& sum : sums) sum = sum * factor + factor;
    }
    wide total{};
    for (const wide& sum : sums) total += sum;
    for (int lane = 0; lane < lanes; ++lane) sink += total[lane];
    return real(2 * chains * lanes * steps);
}

/// Arithmetic that shares nothing and hardly touches memory, so only the machine limits what threads gain.
void spread_over_threads(const matrices& factors, const matrices& sinks) {
#ifdef _OPENMP
#pragma omp parallel for schedule(static)
#endif
    for (std::int64_t i = 0; i < factors.count; ++i) multiply_adds(1 << 13, *factors[i], *sinks[i]);
}

const topic rows([](job& asked) {
    const extents same{asked.inputs[0].rows, asked.n()};
    const std::int64_t size = asked.count() * same.rows * same.cols;
    if (asked.row == "chain") {
        asked.offer("", {same}, [size](const batches& in, const batches& out) {
            chain_loop(in[0].data, in[1].data, in[2].data, out[0].data, size);
        });
    }
    if (asked.row == "copy") {
        asked.offer("", {same}, [size](const batches& in, const batches& out) {
            std::memcpy(out[0].data, in[0].data, size * sizeof(real));
        });
    }
    if (asked.row == "threads") {
        asked.offer("", {same}, [](const batches& in, const batches& out) { spread_over_threads(in[0], out[0]); });
    }
    if (asked.row == "peak") {
        asked.offer("", {{1, 1}, {1, 1}}, [](const batches& in, const batches& out) {
            *out[0].data = multiply_adds(1 << 16, *in[0].data, *out[1].data);
        });
    }
});

}  // namespace
}  // namespace bench::by_hand
