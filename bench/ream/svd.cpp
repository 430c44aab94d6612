// The SVD and what is computed from it.
#include "measure.hpp"

int main(int argc, char** argv) {
    return bench::run(argc, argv, [](const auto& job) {
        const auto a = input(job, 0);
        if (job.row == "svdvals") measure(job, ream::svdvals(a));
        if (job.row == "pinv") measure(job, ream::pinv(a));
        if (job.row == "svd") {
            const auto [u, s, vh] = ream::svd(a);
            measure(job, u, s, vh);
        }
    });
}
