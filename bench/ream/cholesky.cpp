// The Cholesky factor and the solves that use it.
#include "measure.hpp"

int main(int argc, char** argv) {
    return bench::run(argc, argv, [](const auto& job) {
        const auto a = input(job, 0);
        if (job.row == "cholesky") measure(job, ream::cholesky(a));
        if (job.row == "solve_triangular") measure(job, ream::solve_triangular(a, input(job, 1), ream::lower));
        if (job.row == "cholesky_solve") measure(job, ream::cholesky_solve(a, input(job, 1)));
    });
}
