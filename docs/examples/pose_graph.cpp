// A pose graph: a robot climbs a spiral, measures each step with some error, and now and then recognises the place one
// turn below. Gauss-Newton finds the poses that agree best with all of that, and Eigen solves its sparse equations.
#include <CLI/CLI.hpp>
#include <Eigen/SparseCholesky>
#include <cstdio>
#include <exception>
#include <fstream>
#include <numbers>
#include <ream/eigen_sparse.hpp>
#include <ream/ream.hpp>
#include <vector>

namespace {

using array = ream::array<double>;
using lazy = ream::lazy<double>;
using std::int64_t;
constexpr int64_t per_turn = 100, count = 5 * per_turn;

/// The poses that some steps lead to, one after another from the identity.
array chained(const lazy& steps) {
    const auto advance = [](const lazy& pose, const lazy& step) {
        return std::pair<lazy, lazy>{matmul(pose, step), pose};
    };
    return ream::scan(advance, ream::eye<double>(4), steps).second;
}

/// The pairs of poses between which a motion was measured. Those of the steps come first.
ream::array<int64_t> measured_pairs() {
    std::vector<int64_t> ends;
    for (int64_t i = 1; i < count; ++i) ends.insert(ends.end(), {i - 1, i});
    for (int64_t i = per_turn; i < count; i += 5) ends.insert(ends.end(), {i - per_turn, i});
    ends.insert(ends.end(), {0, per_turn - 1});
    return {{std::ssize(ends) / 2, 2}, ends};
}

lazy motion_between(const lazy& both) { return solve(index(both, 1, 0), index(both, 1, 1)); }

double error_in(const array& poses, const array& truth) {
    return eval(sqrt(batch_mean(squared_norm(block(poses - truth, 0, 3, 3, 1))))).item();
}

void draw(std::ofstream& picture, const array& poses, const char* colour) {
    picture << "<polyline fill='none' stroke-width='.15' stroke='" << colour << "' points='";
    for (int64_t i = 0; i < count; ++i) picture << poses(i, 0, 3) << ',' << poses(i, 1, 3) << ' ';
    picture << "'/>\n";
}

bool solve_graph(const std::string& picture_file) {
    const array stride({6, 1}, {0, 0, 2 * std::numbers::pi / per_turn, 1, 0, 0.05});
    const array truth = chained(broadcast_to(se3_exp(stride), {count, 4, 4}));
    const ream::array<int64_t> pairs = measured_pairs();
    const array noise({6, 1}, {0.01, 0.01, 0.01, 0.05, 0.05, 0.05});
    const lazy errors = noise * ream::random_normal<double>({pairs.shape()[0], 6, 1}, 1);
    const array measured = matmul(motion_between(take(truth, pairs, 0)), se3_exp(errors));
    const array drifting = chained(slice(measured, 0, 0, count));
    array poses = drifting;

    // The two rows of `twists` move the two poses of a pair. Their derivatives are taken at zero.
    const auto residual = [&](const lazy& twists) -> lazy {
        const lazy moved = matmul(take(poses, pairs, 0), se3_exp(unsqueeze(twists, -1)));
        return se3_log(solve(measured, motion_between(moved))) / noise;
    };
    const lazy still = ream::zeros<double>({pairs.shape()[0], 2, 6});
    const lazy r = residual(still), j = ream::jacobian(residual, still);
    // A second term holds the first pose in place.
    const ream::array<int64_t> first({1, 1}, {0});
    const ream::sparse_pattern pattern(6 * count, 6 * count, {hessian_blocks(pairs, 6), hessian_blocks(first, 6)});
    const lazy slopes = reshape(matmul(transpose(j), r), still.shape());
    ream::plan linearise(batch_sum(squared_norm(r)), scatter_add(ream::zeros<double>({count, 6}), pairs, slopes, 0),
                         pattern.assemble(matmul(transpose(j), j), 1e8 * ream::eye<double>(6)));

    Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> solver;
    array step({count, 6, 1});
    bool converged = false;
    for (int k = 0; k < 50 && !converged; ++k) {
        const auto& [squares, gradient, values] = linearise.run();
        if (k == 0) solver.analyzePattern(as_eigen(pattern, values));
        solver.factorize(as_eigen(pattern, values));
        if (solver.info() != Eigen::Success) throw std::runtime_error("the equations are singular");
        Eigen::VectorXd::Map(step.data(), step.size()) =
            solver.solve(Eigen::VectorXd::Map(gradient.data(), gradient.size()));
        std::printf("step %d: squares %.6g, the poses are off by %.3f\n", k, squares.item(), error_in(poses, truth));
        poses = matmul(poses, se3_exp(-step));
        converged = eval(max(max(abs(step)), 0)).item() < 1e-7;
    }

    std::ofstream picture(picture_file);
    picture << "<svg xmlns='http://www.w3.org/2000/svg' viewBox='-30 -14 60 60' style='background:white'>\n";
    draw(picture, truth, "black");
    draw(picture, drifting, "orange");
    draw(picture, poses, "blue");
    if (!(picture << "</svg>\n" << std::flush)) throw std::runtime_error("cannot write " + picture_file);
    return converged;
}

}  // namespace

int main(int argc, char** argv) try {
    std::string picture = "pose_graph.svg";
    CLI::App app("Solves a pose graph, and draws from above the true path, the drifting one and the answer.");
    app.add_option("picture", picture, "Where to draw them, as SVG")->capture_default_str();
    CLI11_PARSE(app, argc, argv);
    return solve_graph(picture) ? 0 : 1;
} catch (const std::exception& e) {
    std::fprintf(stderr, "pose_graph: %s\n", e.what());
    return 2;
}
