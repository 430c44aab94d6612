// The general eigenproblem. The harness compares real numbers only.
#include "measure.hpp"

int main(int argc, char** argv) {
    return bench::run(argc, argv, [](const auto& job) {
        const auto [values, vectors] = ream::eig(input(job, 0));
        measure(job, real(values), imag(values), abs(vectors));
    });
}
