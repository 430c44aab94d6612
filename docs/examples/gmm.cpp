// Fits a mixture of Gaussians with full covariances by gradients. Run it with scripts/example, and try --help.
#include <exception>
#include <filesystem>
#include <iostream>

#include "gmm_fit.hpp"
#include "gmm_options.hpp"
#include "gmm_start.hpp"
#include "gmm_table.hpp"

namespace gmm {
namespace {

int run(const options& o) {
    if (o.help) {
        std::cout << usage;
        return 0;
    }
    const array table = read_table(o);
    const int64_t n = table.shape()[0], d = table.shape()[1];
    mixture start = o.start ? load(*o.start, d) : mixture{};
    const int64_t k = o.start ? start.log_weights.size() : o.components.value_or(3);
    if (o.components && *o.components != k) refuse("the start has ", k, " components, not ", *o.components);
    const array spread = spread_of(table, k, o);
    if (!o.start) start = k_means_start(table, spread, k, o.seed);
    std::filesystem::create_directories(o.out);

    std::cout << "Fitting " << k << " components to " << n << " rows of " << d << " columns, starting from "
              << (o.start ? o.start->string() : "k-means") << ".\n";
    const auto of_table = [&](const components& c) { return log_likelihood(table, c); };
    const fit f = maximise({of_table, n, spread}, start, o.steps);
    report(f, n);
    save(o.out, f.found);
    std::cout << "\nSaved means.npy, covs.npy and log_weights.npy in " << o.out.string() << '\n';
    return f.converged ? 0 : 1;
}

}  // namespace
}  // namespace gmm

int main(int argc, char** argv) {
    try {
        return gmm::run(gmm::parse_options({argv + 1, argv + argc}));
    } catch (const std::exception& e) {
        std::cerr << "gmm: " << e.what() << '\n';
        return 2;
    }
}
