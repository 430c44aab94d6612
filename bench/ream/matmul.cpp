// The matrix product.
#include "measure.hpp"

int main(int argc, char** argv) {
    return bench::run(argc, argv, [](const auto& job) { measure(job, ream::matmul(input(job, 0), input(job, 1))); });
}
