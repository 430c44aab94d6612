// What the C++ peers share. Each is a program that stays alive for a whole run, and serves peers.py over its standard
// input and output. A source adds its rows by defining a `topic`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <new>
#include <string>
#include <vector>

// One element type per program halves the longest compile.
#ifndef REAM_BENCH_TYPE
#define REAM_BENCH_TYPE float
#endif

namespace bench {

using real = REAM_BENCH_TYPE;

/// Starts arrays on a cache line, as ream, PyTorch and JAX do with their own.
template <class T>
struct aligned {
    using value_type = T;
    static constexpr std::align_val_t line{64};

    aligned() = default;
    template <class U>
    explicit aligned(const aligned<U>& /*other*/) {}
    T* allocate(std::size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), line)); }
    void deallocate(T* data, std::size_t /*count*/) { ::operator delete(data, line); }
    bool operator==(const aligned&) const = default;
};
using reals = std::vector<real, aligned<real>>;

struct extents {
    std::int64_t rows, cols;
};

/// A row-major batch in someone else's memory.
struct matrices {
    std::int64_t count, rows, cols;
    real* data;

    [[nodiscard]] real* operator[](std::int64_t i) const { return data + i * rows * cols; }
};
using batches = std::vector<matrices>;

/// One of a peer's ways to compute a row.
struct form {
    std::string name;
    std::function<void()> run;
    batches results;
};

/// One case of one row. A peer that offers no form sits it out.
class job {
public:
    std::string row;
    batches inputs;
    std::vector<form> forms;

    [[nodiscard]] std::int64_t count() const { return inputs[0].count; }
    [[nodiscard]] std::int64_t n() const { return inputs[0].cols; }

    /// Memory that lives as long as the job.
    [[nodiscard]] matrices allocate(std::int64_t count, extents size);

    /// Adds a form that fills results of these sizes, one for each input matrix.
    void offer(const std::string& name, const std::vector<extents>& sizes,
               const std::function<void(const batches& in, const batches& out)>& run);

private:
    std::vector<reals> storage_;
};

/// Registers a function that offers forms for the rows that it knows.
struct topic {
    explicit topic(void (*rows)(job&));
};

}  // namespace bench
