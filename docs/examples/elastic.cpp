// An elastic cube of tetrahedra is at rest, is pressed quite flat, and recovers. Each Newton step projects the Hessian
// of every tetrahedron to positive semidefinite, and Eigen solves with their sparse sum.
#include <CLI/CLI.hpp>
#include <Eigen/SparseCholesky>
#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>
#include <fstream>
#include <numeric>
#include <ream/eigen_sparse.hpp>
#include <ream/ream.hpp>
#include <vector>

namespace {

using array = ream::array<double>;
using lazy = ream::lazy<double>;
using std::int64_t;
constexpr int64_t side = 6, vertices = side * side * side;

/// Six for each cell of the lattice, from one corner to the opposite one along the three axes in some order.
ream::array<int64_t> tetrahedra() {
    std::vector<int64_t> corners;
    for (int64_t v = 0; v < vertices; ++v) {
        if (std::max({v % side, v / side % side, v / side / side}) == side - 1) continue;
        std::array<int64_t, 3> s{1, side, side * side};
        do {
            corners.insert(corners.end(), {v, v + s[0], v + s[0] + s[1], v + s[0] + s[1] + s[2]});
        } while (std::next_permutation(s.begin(), s.end()));
    }
    return {{std::ssize(corners) / 4, 4}, corners};
}

lazy edges_of(const lazy& corners) { return transpose(block(corners, 1, 0, 3, 3) - block(corners, 0, 0, 1, 3)); }

/// Writes the six faces of the cube as squares of the lattice. A negative index counts back from the last vertex.
void draw(std::ofstream& mesh, const array& x, int place) {
    for (int64_t v = 0; v < vertices; ++v)
        mesh << "v " << x(v, 0) + 2.0 * side * place << ' ' << x(v, 1) << ' ' << x(v, 2) << '\n';
    const std::array<int64_t, 3> strides{1, side, side * side};
    for (std::size_t face = 0; face < 6; ++face) {
        const int64_t u = strides[(face + 1 + face / 3) % 3], w = strides[(face + 2 - face / 3) % 3];
        for (int64_t cell = 0; cell < (side - 1) * (side - 1); ++cell) {
            const int64_t v = (face < 3 ? side - 1 : 0) * strides[face % 3] + cell % (side - 1) * u +
                              cell / (side - 1) * w - vertices;
            mesh << "f " << v << ' ' << v + u << ' ' << v + u + w << ' ' << v + w << '\n';
        }
    }
}

bool recover(const std::string& mesh_file) {
    const ream::array<int64_t> corners = tetrahedra();
    ream::array<int64_t> each_vertex({vertices, 1});
    std::iota(each_vertex.data(), each_vertex.data() + vertices, 0);
    const array rest = remainder(floor(each_vertex / array({1, 3}, {1, side, side * side})), side);
    const array inverse_rest = inv(edges_of(take(rest, corners, 0)));
    // A neo-Hookean energy that stays finite when flat or inside out. It is 0 at rest, which is its minimum.
    const auto energy = [&](const lazy& points) -> lazy {
        const lazy f = matmul(edges_of(points), inverse_rest), swelling = det(f) - 1;
        return 0.5 * (sum(f * f) - 3) - swelling + 2 * square(swelling);
    };

    array x = rest;
    const lazy points = take(x, corners, 0);
    const auto [energies, slopes] = ream::value_and_grad(energy, points);
    // A little inertia at each vertex keeps the body from drifting or spinning.
    const ream::sparse_pattern pattern(3 * vertices, 3 * vertices,
                                       {hessian_blocks(corners, 3), hessian_blocks(each_vertex, 3)});
    const lazy stiffness = pattern.assemble(nearest_psd(ream::hessian(energy, points)), 0.2 * ream::eye<double>(3));
    ream::plan linearise(batch_sum(energies), scatter_add(ream::zeros<double>(x.shape()), corners, slopes, 0),
                         stiffness);
    const auto& [total, gradient, values] = linearise.run();
    std::printf("at rest: energy %.3g, largest force %.3g\n", total.item(), eval(max(abs(gradient))).item());

    std::ofstream mesh(mesh_file);
    draw(mesh, x, 0);
    x = x * array({1, 3}, {1, 1, 0});
    Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> solver;
    solver.analyzePattern(as_eigen(pattern, values));
    array step = x;
    for (int k = 0; k < 100; ++k) {
        linearise.run();
        std::printf("step %d: energy %.3g, height %.4f\n", k, total.item(), eval(max(x, 0) - min(x, 0))(0, 2));
        if (k < 3) draw(mesh, x, k + 1);
        if (total.item() < 1e-10) break;
        solver.factorize(as_eigen(pattern, values));
        Eigen::VectorXd::Map(step.data(), step.size()) =
            solver.solve(Eigen::VectorXd::Map(gradient.data(), gradient.size()));
        // Halve the step until it lowers the energy.
        while (eval(batch_sum(energy(take(x - step, corners, 0)))).item() > total.item() + 1e-11) step *= 0.5;
        x -= step;
    }
    draw(mesh, x, 4);
    if (!mesh.flush()) throw std::runtime_error("cannot write " + mesh_file);
    return total.item() < 1e-10;
}

}  // namespace

int main(int argc, char** argv) try {
    std::string mesh = "elastic.obj";
    CLI::App app("Lets a flattened elastic cube recover, and saves it side by side at some of its steps.");
    app.add_option("mesh", mesh, "Where to save it, as Wavefront OBJ")->capture_default_str();
    CLI11_PARSE(app, argc, argv);
    return recover(mesh) ? 0 : 1;
} catch (const std::exception& e) {
    std::fprintf(stderr, "elastic: %s\n", e.what());
    return 2;
}
