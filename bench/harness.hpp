// What the C++ peers share. run.py starts one process for each measurement:
//     PROGRAM FOLDER ROW SECONDS
// It reads the inputs from FOLDER and times every form of the row for SECONDS, or with 0 saves their results.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

// One element type per executable halves the longest compile.
#ifndef REAM_BENCH_TYPE
#define REAM_BENCH_TYPE float
#endif

namespace bench {

/// A row-major batch.
template <class T>
struct matrices {
    std::int64_t count = 0;
    std::int64_t rows = 0;
    std::int64_t cols = 0;
    std::vector<T> values;
};

/// Results are compared in double, whatever type they were computed in.
using results = std::vector<matrices<double>>;

struct request {
    std::string folder;
    std::string row;
    double seconds = 0;

    /// Times `run` or saves what `collect` then gives. `form` tells apart a peer's ways to compute one row.
    void measure(const std::string& form, const std::function<void()>& run,
                 const std::function<results()>& collect) const;
};

template <class T>
struct job : request {
    explicit job(const request& asked);

    std::vector<matrices<T>> inputs;
};

/// Parses the command line, calls `body`, and turns an exception into an exit status.
int serve(int argc, char** argv, const std::function<void(const request&)>& body);

/// The body of `main`: calls `rows` with the job that the command line asks for.
template <class Rows>
int run(int argc, char** argv, Rows rows) {
    return serve(argc, argv, [&](const request& asked) { rows(job<REAM_BENCH_TYPE>(asked)); });
}

}  // namespace bench
