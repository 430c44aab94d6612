// Sums over the items of a tiled stage, across all its tiles. Terms are grouped by the position of their item alone, so
// the number of threads changes no bit of the result.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "../lanes/runs.hpp"
#include "step.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// A step that sums over the items. Each thread adds its tiles into running sums, and from time to time flushes the
/// running sums into totals of higher precision. At the end of a chunk of items, the totals are rounded into that
/// chunk's row of `partials`. `finish` adds up the rows into `result`.
class accumulator : public step {
public:
    /// The terms that a running sum takes between flushes.
    static constexpr std::int64_t terms_per_flush = 64;

    /// How many running sums each element has. Item i goes to sum i modulo this.
    std::int64_t sums = 1;
    std::int64_t elements = 0;
    /// Where this accumulator's part of a thread's scratch starts.
    std::int64_t state = 0;
    char* partials = nullptr;
    char* result = nullptr;

    [[nodiscard]] virtual std::int64_t state_bytes() const noexcept = 0;
    virtual void begin_chunk(const tile& t) const = 0;
    virtual void end_chunk(const tile& t, std::int64_t chunk) const = 0;
    virtual void finish(std::int64_t chunks) const = 0;

protected:
    ~accumulator() = default;
};

/// The accumulator for a plain sum of elements of type T.
template <class T>
class lane_sum : public accumulator {
    using R = real_t<T>;
    using wide = std::conditional_t<sizeof(R) == 4, double, long double>;
    static constexpr std::int64_t parts = is_complex<T> ? 2 : 1, line = 64 / sizeof(R);

public:
    lane_sum(const strided_layout& terms, std::int64_t width, arena& memory)
        : nest_({&terms, 1}, ~0U, 1, memory), width_(width) {
        sums = width == 1 ? 1 : line;
        elements = terms.size();
    }

    [[nodiscard]] std::int64_t state_bytes() const noexcept override {
        return (running_bytes() + elements * parts * std::int64_t{sizeof(wide)} + 63) / 64 * 64;
    }

    void begin_chunk(const tile& t) const override {
        std::memset(t.scratch + state, 0, static_cast<std::size_t>(lane_sum::state_bytes()));
    }

    void run(tile& t) const override {
        if (elements == 0) return;
        R* running = reinterpret_cast<R*>(t.scratch + state);
        char* at = nest_.starts[0].in(t);
        std::int64_t position[most_loops] = {};
        do {
            if (width_ == 1 && nest_.stride(0)[0] == sizeof(T)) {
                add_run(running, at, nest_.extent[0] * parts);
                running += nest_.extent[0] * parts;
                continue;
            }
            for (std::int64_t i = 0; i < nest_.extent[0]; ++i, running += sums * parts) {
                add_items(running, reinterpret_cast<const R*>(at + i * nest_.stride(0)[0]), t.valid);
            }
        } while (nest_.advance(1, position, &at));
        flush_when_due(t);
    }

    void end_chunk(const tile& t, std::int64_t chunk) const override {
        flush(t);
        R* row = reinterpret_cast<R*>(partials) + chunk * elements * parts;
        for (std::int64_t i = 0; i < elements * parts; ++i) row[i] = static_cast<R>(totals(t)[i]);
    }

    void finish(std::int64_t chunks) const override {
        for (std::int64_t i = 0; i < elements * parts; ++i) {
            wide total = 0;
            for (std::int64_t c = 0; c < chunks; ++c) total += reinterpret_cast<R*>(partials)[c * elements * parts + i];
            reinterpret_cast<R*>(result)[i] = static_cast<R>(total);
        }
    }

protected:
    void flush(const tile& t) const noexcept {
        R* running = reinterpret_cast<R*>(t.scratch + state);
        for (std::int64_t i = 0; i < elements; ++i, running += sums * parts) {
            for (std::int64_t half = sums * parts / 2; half >= parts; half /= 2) {
                for (std::int64_t k = 0; k < half; ++k) running[k] += running[k + half];
            }
            for (std::int64_t k = 0; k < parts; ++k) totals(t)[i * parts + k] += running[k];
        }
        std::memset(t.scratch + state, 0, static_cast<std::size_t>(running_bytes()));
    }

    void flush_when_due(const tile& t) const noexcept {
        if (((t.first + width_) & (sums * terms_per_flush - 1)) == 0) flush(t);
    }

private:
    [[nodiscard]] std::int64_t running_bytes() const noexcept {
        return (elements * sums * std::int64_t{sizeof(T)} + 63) / 64 * 64;
    }
    [[nodiscard]] wide* totals(const tile& t) const noexcept {
        return reinterpret_cast<wide*>(t.scratch + state + running_bytes());
    }

    /// For a tile of one item: adds each of `count` contiguous real numbers to its own running sum.
    REAM_PORTABLE static void add_run(R* running, const char* terms, std::int64_t count) noexcept {
        const auto add = [&]<class U>(U, std::int64_t i) __attribute__((always_inline)) {
            lanes::store(running + i,
                         lanes::load<U>(running + i) + lanes::load<U>(terms + i * std::int64_t{sizeof(R)}));
        };
        lanes::for_each_run<R>(count, true, add);
    }

    /// Adds one element of `count` items, which lie side by side, to the running sums of that element.
    void add_items(R* __restrict running, const R* __restrict items, std::int64_t count) const noexcept {
        const std::int64_t whole = count / line * line * parts;
#ifndef __CUDA_ARCH__
        using V = lanes::pack<R, lanes::native_width<R>>;
        for (std::int64_t k = 0; k < line * parts && whole > 0; k += lanes::width_of<V>) {
            V sum = lanes::load<V>(running + k);
            for (std::int64_t i = k; i < whole; i += line * parts) sum = sum + lanes::load<V>(items + i);
            lanes::store(running + k, sum);
        }
#endif
        for (std::int64_t k = 0; k < count * parts - whole; ++k) running[k] += items[whole + k];
    }

    loop_nest nest_;
    std::int64_t width_;
};

}  // namespace ream::inline REAM_TARGET::detail::host
