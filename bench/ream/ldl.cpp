// Symmetric indefinite systems.
#include "measure.hpp"

int main(int argc, char** argv) {
    return bench::run(argc, argv,
                      [](const auto& job) { measure(job, ldl_solve(ream::ldl(input(job, 0)), input(job, 1))); });
}
