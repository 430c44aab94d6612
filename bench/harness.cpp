// The main loop of a C++ peer. Requests and replies are lines, and an array is a line of extents and then its bytes.
//     load ROW ARRAYS, and for each "COUNT ROWS COLS GIVEN" with GIVEN matrices, which are repeated to COUNT
//         -> FORMS, and for each "ARRAYS NAME" and its arrays, each "COUNT ROWS COLS GIVEN"
//     time FORM CALLS
//         -> CPU_SECONDS WALL_SECONDS ALLOCATIONS
#include "harness.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <stdexcept>

namespace bench {
namespace {

/// As many matrices of a result as are sent back to be checked; `DISTINCT` in cases.py.
constexpr std::int64_t distinct = 1024;

thread_local std::int64_t allocations = 0;

void* counted(void* memory) {
    if (memory == nullptr) throw std::bad_alloc();
    ++allocations;
    return memory;
}

std::vector<void (*)(job&)>& topics() {
    static std::vector<void (*)(job&)> all;
    return all;
}

std::streamsize bytes(const matrices& x, std::int64_t count) {
    return count * x.rows * x.cols * std::streamsize{sizeof(real)};
}

void receive_array(job& asked) {
    std::int64_t count = 0, rows = 0, cols = 0, given = 0;
    (std::cin >> count >> rows >> cols >> given).ignore();
    const matrices x = asked.allocate(count, {rows, cols});
    if (given < 1 || given > count || !std::cin.read(reinterpret_cast<char*>(x.data), bytes(x, given))) {
        throw std::runtime_error("an input is cut short");
    }
    for (std::int64_t i = given; i < count; i += given) std::copy(x[0], x[std::min(given, count - i)], x[i]);
    asked.inputs.push_back(x);
}

void load(job& asked) {
    int arrays = 0;
    asked = {};
    std::cin >> asked.row >> arrays;
    for (int i = 0; i < arrays; ++i) receive_array(asked);
    for (const auto rows : topics()) rows(asked);
    for (const form& way : asked.forms) way.run();
    std::cout << asked.forms.size() << '\n';
    for (const form& way : asked.forms) {
        std::cout << way.results.size() << ' ' << way.name << '\n';
        for (const matrices& x : way.results) {
            const std::int64_t given = std::min(x.count, distinct);
            std::cout << x.count << ' ' << x.rows << ' ' << x.cols << ' ' << given << '\n';
            std::cout.write(reinterpret_cast<const char*>(x.data), bytes(x, given));
        }
    }
}

struct reporter final : benchmark::BenchmarkReporter {
    bool ReportContext(const Context& /*context*/) override { return true; }
    void ReportRuns(const std::vector<Run>& runs) override {
        std::cout << runs[0].cpu_accumulated_time << ' ' << runs[0].real_accumulated_time;
    }
};

void time_form(const job& asked) {
    std::size_t position = 0;
    std::int64_t calls = 0, allocated = 0;
    std::cin >> position >> calls;
    const auto loop = [&, &run = asked.forms.at(position).run](benchmark::State& state) {
        const std::int64_t before = allocations;
        while (state.KeepRunning()) run();
        allocated = allocations - before;
    };
    benchmark::RegisterBenchmark("form", loop)->Iterations(calls)->MeasureProcessCPUTime();
    reporter report;
    benchmark::RunSpecifiedBenchmarks(&report);
    benchmark::ClearRegisteredBenchmarks();
    std::cout << ' ' << allocated << '\n';
}

}  // namespace

matrices job::allocate(std::int64_t count, extents size) {
    storage_.emplace_back(static_cast<std::size_t>(count * size.rows * size.cols));
    return {count, size.rows, size.cols, storage_.back().data()};
}

void job::offer(const std::string& name, const std::vector<extents>& sizes,
                const std::function<void(const batches&, const batches&)>& run) {
    batches results;
    for (const extents size : sizes) results.push_back(allocate(count(), size));
    forms.push_back({name, [this, run, results] { run(inputs, results); }, results});
}

topic::topic(void (*rows)(job&)) { topics().push_back(rows); }

}  // namespace bench

void* operator new(std::size_t bytes) { return bench::counted(std::malloc(bytes + (bytes == 0))); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
    const auto unit = static_cast<std::size_t>(alignment);
    return bench::counted(std::aligned_alloc(unit, (bytes / unit + 1) * unit));
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { operator delete(memory); }

int main(int argc, char** argv) try {
    benchmark::Initialize(&argc, argv);
    std::ios::sync_with_stdio(false);
    bench::job asked;
    for (std::string request; std::cin >> request; std::cout.flush()) {
        if (request == "load") {
            bench::load(asked);
        } else if (request == "time") {
            bench::time_form(asked);
        } else {
            throw std::runtime_error("unknown request '" + request + "'; start the benchmarks with bench/run");
        }
    }
} catch (const std::exception& failure) {
    std::cerr << argv[0] << ": " << failure.what() << '\n';
    return 1;
}
