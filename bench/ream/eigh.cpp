// The symmetric eigenproblem.
#include "measure.hpp"

int main(int argc, char** argv) {
    return bench::run(argc, argv, [](const auto& job) {
        const auto a = input(job, 0);
        if (job.row == "eigvalsh") measure(job, ream::eigvalsh(a));
        if (job.row == "eigh") {
            const auto [values, vectors] = ream::eigh(a);
            measure(job, values, vectors);
        }
    });
}
