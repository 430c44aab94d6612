// Tensor products, running sums and softmax.
#include "measure.hpp"

int main(int argc, char** argv) {
    return bench::run(argc, argv, [](const auto& job) {
        const auto a = input(job, 0);
        if (job.row == "kron") measure(job, ream::kron(a, input(job, 1)));
        if (job.row == "outer") measure(job, ream::outer(a, input(job, 1)));
        if (job.row == "cross") measure(job, ream::cross(a, input(job, 1)));
        if (job.row == "cumsum") measure(job, ream::cumsum(a, -2));
        if (job.row == "softmax") measure(job, ream::softmax(a, -1));
    });
}
