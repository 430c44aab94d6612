// Files and timing for the C++ peers. A file is a run of arrays, each three int64 extents and then its values.
#include "harness.hpp"

#include <benchmark/benchmark.h>

#include <array>
#include <cstddef>
#include <exception>
#include <fstream>
#include <iostream>
#include <stdexcept>

namespace bench {
namespace {

using extents = std::array<std::int64_t, 3>;

template <class Container>
std::streamsize bytes(const Container& items) {
    return static_cast<std::streamsize>(items.size() * sizeof(typename Container::value_type));
}

template <class Container>
bool read(std::istream& file, Container& items) {
    return !file.read(reinterpret_cast<char*>(items.data()), bytes(items)).fail();
}

template <class Container>
void write(std::ostream& file, const Container& items) {
    file.write(reinterpret_cast<const char*>(items.data()), bytes(items));
}

void save(const std::string& path, const results& arrays) {
    std::ofstream file(path, std::ios::binary);
    for (const auto& array : arrays) {
        write(file, extents{array.count, array.rows, array.cols});
        write(file, array.values);
    }
    if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

}  // namespace

template <class T>
job<T>::job(const request& asked) : request(asked) {
    const std::string path = folder + "/inputs";
    std::ifstream file(path, std::ios::binary);
    for (extents shape{}; read(file, shape);) {
        const auto [count, rows, cols] = shape;
        inputs.push_back({count, rows, cols, std::vector<T>(static_cast<std::size_t>(count * rows * cols))});
        if (!read(file, inputs.back().values)) throw std::runtime_error(path + " is cut short");
    }
    if (inputs.empty()) throw std::runtime_error("cannot read " + path);
}

template struct job<float>;
template struct job<double>;

void request::measure(const std::string& form, const std::function<void()>& run,
                      const std::function<results()>& collect) const {
    run();  // Also takes the first touch of each output page out of the timing.
    if (seconds == 0) {
        save(folder + "/results." + form, collect());
        return;
    }
    const auto loop = [&](benchmark::State& state) {
        while (state.KeepRunning()) {
            run();
            benchmark::ClobberMemory();
        }
    };
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the registry owns the benchmark.
    benchmark::RegisterBenchmark((row + "/" + form).c_str(), loop)->MinTime(seconds)->MeasureProcessCPUTime();

    // `run` lives only as long as this call, so each form is a report of its own.
    benchmark::JSONReporter reporter;
    std::ofstream report(folder + "/time." + form);
    reporter.SetOutputStream(&report);
    benchmark::RunSpecifiedBenchmarks(&reporter);
    benchmark::ClearRegisteredBenchmarks();
}

int serve(int argc, char** argv, const std::function<void(const request&)>& body) {
    benchmark::Initialize(&argc, argv);
    const std::vector<std::string> args(argv, argv + argc);
    if (args.size() != 4) {
        std::cerr << "usage: " << args[0] << " FOLDER ROW SECONDS (bench/run does this for you)\n";
        return 2;
    }
    try {
        body({.folder = args[1], .row = args[2], .seconds = std::stod(args[3])});
        return 0;
    } catch (const std::exception& failure) {
        std::cerr << args[0] << ": " << failure.what() << '\n';
        return 1;
    }
}

}  // namespace bench
