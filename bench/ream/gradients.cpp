// The value and gradient of a weighted sum of both factors of a decomposition.
#include "measure.hpp"

int main(int argc, char** argv) {
    return bench::run(argc, argv, [](const auto& job) {
        const auto weigh = [&](const auto& left, const auto& right) {
            return sum(input(job, 1) * left) + sum(input(job, 2) * right);
        };
        const auto differentiate = [&](const auto& loss) {
            const auto [value, d_a] = ream::value_and_grad(loss, input(job, 0));
            measure(job, value, d_a);
        };

        if (job.row == "qr_grad") {
            differentiate([&](const auto& a) {
                const auto [q, r] = ream::qr(a);
                return weigh(q, r);
            });
        }
        if (job.row == "lu_grad") {
            differentiate([&](const auto& a) {
                const auto factors = ream::lu(a);
                return weigh(factors.l, factors.u);
            });
        }
    });
}
