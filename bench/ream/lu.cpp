// LU and what is computed from it.
#include "measure.hpp"

int main(int argc, char** argv) {
    return bench::run(argc, argv, [](const auto& job) {
        const auto a = input(job, 0);
        if (job.row == "solve") measure(job, ream::solve(a, input(job, 1)));
        if (job.row == "lu_factor") measure(job, ream::lu_factor(a).lu);
        if (job.row == "lu_solve") measure(job, ream::lu_solve(ream::lu_factor(a), input(job, 1)));
        if (job.row == "inv") measure(job, ream::inv(a));
        if (job.row == "det") measure(job, ream::det(a));
        if (job.row == "lu") {
            const auto [p, l, u] = ream::lu(a);
            measure(job, p, l, u);
        }
        if (job.row == "slogdet") {
            const auto [sign, logabsdet] = ream::slogdet(a);
            measure(job, sign, logabsdet);
        }
    });
}
