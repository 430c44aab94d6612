// The SVD and what is computed from it.
#include "measure.hpp"

int main(int argc, char** argv) {
    return bench::run(argc, argv, [](const auto& job) {
        const auto a = input(job, 0);
        if (job.row == "svdvals") measure(job, ream::svdvals(a));
        if (job.row == "pinv") measure(job, ream::pinv(a));
        using T = typename decltype(a)::value_type;
        if (job.row == "matrix_rank") measure(job, ream::cast<T>(ream::matrix_rank(a)));
        if (job.row == "cond") measure(job, ream::cond(a));
        if (job.row == "two_norm") measure(job, ream::norm(a, ream::two_norm));
        if (job.row == "nuclear_norm") measure(job, ream::norm(a, ream::nuclear_norm));
        if (job.row == "svd") {
            const auto [u, s, vh] = ream::svd(a);
            measure(job, u, s, vh);
        }
    });
}
