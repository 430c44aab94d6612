// The energy ½ (I - 3) + 2 (det F - 1.2)² - ½ log(I + 1) of a mesh, with I = ‖F‖², on fixed-size Eigen with derivatives
// by hand. Each Hessian is projected, and added into a pattern whose positions were found beforehand.
#pragma once

#include <Eigen/Dense>
#include <Eigen/SparseCore>
#include <cmath>
#include <cstdint>
#include <vector>

namespace jobs {

class mesh_by_hand {
    using by_rows = Eigen::Matrix<double, 3, 3, Eigen::RowMajor>;
    using matrix9 = Eigen::Matrix<double, 9, 9>;
    using matrix12 = Eigen::Matrix<double, 12, 12>;
    using vector9 = Eigen::Matrix<double, 9, 1>;

public:
    double energy = 0;
    Eigen::VectorXd gradient;
    Eigen::SparseMatrix<double> hessian;

    /// `inverse_rest` has a row-major 3 x 3 matrix for each tetrahedron, and `corners` four vertices.
    mesh_by_hand(const std::int64_t* corners, const double* inverse_rest, std::int64_t count, std::int64_t vertices)
        : gradient(3 * vertices),
          hessian(3 * vertices, 3 * vertices),
          corners_(corners),
          inverse_rest_(inverse_rest),
          count_(count) {
        const auto for_each_run = [&](const auto& f) {
            for (const std::int64_t* c = corners; c != corners + 4 * count; c += 4) {
                for (int run = 0; run < 48; ++run) f(3 * c[run % 4], 3 * c[run / 12] + run / 4 % 3);
            }
        };
        std::vector<Eigen::Triplet<double, std::int64_t>> entries;
        for_each_run([&](std::int64_t row, std::int64_t column) {
            for (int i = 0; i < 3; ++i) entries.emplace_back(row + i, column, 0);
        });
        hessian.setFromTriplets(entries.begin(), entries.end());
        for_each_run([&](std::int64_t row, std::int64_t column) {
            positions_.push_back(static_cast<int>(&hessian.coeffRef(row, column) - hessian.valuePtr()));
        });
    }

    void evaluate(const double* x) {
        energy = 0;
        gradient.setZero();
        hessian.coeffs().setZero();
        const int* position = positions_.data();
        for (std::int64_t t = 0; t < count_; ++t) {
            const matrix12 h = projected(add_element(x, corners_ + 4 * t, by_rows::Map(inverse_rest_ + 9 * t)));
            for (Eigen::Index run = 0; run < 48; ++run)
                Eigen::Vector3d::Map(hessian.valuePtr() + *position++) += Eigen::Vector3d::Map(h.data() + 3 * run);
        }
    }

private:
    /// Adds its energy and gradient, and returns its Hessian.
    matrix12 add_element(const double* x, const std::int64_t* corners, const by_rows& inverse_rest) {
        Eigen::Matrix<double, 3, 4> points;
        for (int a = 0; a < 4; ++a) points.col(a) = Eigen::Vector3d::Map(x + 3 * corners[a]);
        Eigen::Matrix<double, 4, 3> shape;
        shape << -inverse_rest.colwise().sum(), inverse_rest;
        const Eigen::Matrix3d f = points * shape;
        Eigen::Matrix3d cofactors;
        for (int j = 0; j < 3; ++j) cofactors.col(j) = f.col((j + 1) % 3).cross(f.col((j + 2) % 3));
        const double stretch = f.squaredNorm(), volume = f.col(0).dot(cofactors.col(0)) - 1.2,
                     inverse = 1 / (stretch + 1);
        energy += 0.5 * (stretch - 3) + 2 * volume * volume - 0.5 * std::log(stretch + 1);
        const Eigen::Matrix<double, 3, 4> forces = ((1 - inverse) * f + 4 * volume * cofactors) * shape.transpose();
        for (int a = 0; a < 4; ++a) gradient.segment<3>(3 * corners[a]) += forces.col(a);

        const vector9 along = f.reshaped(), normal = cofactors.reshaped();
        matrix9 in_f = 2 * inverse * inverse * along * along.transpose() + 4 * normal * normal.transpose();
        in_f.diagonal().array() += 1 - inverse;
        for (Eigen::Index j = 0; j < 3; ++j) {
            const Eigen::Vector3d v = 4 * volume * f.col((j + 2) % 3);
            const Eigen::Matrix3d cross{{0, -v[2], v[1]}, {v[2], 0, -v[0]}, {-v[1], v[0], 0}};
            in_f.block<3, 3>(3 * j, 3 * ((j + 1) % 3)) -= cross;
            in_f.block<3, 3>(3 * ((j + 1) % 3), 3 * j) += cross;
        }
        Eigen::Matrix<double, 9, 12> half;
        matrix12 h;
        half.reshaped(27, 4) = in_f.reshaped(27, 3).lazyProduct(shape.transpose());
        const Eigen::Matrix<double, 12, 9> turned = half.transpose();
        h.reshaped(36, 4) = turned.reshaped(36, 3).lazyProduct(shape.transpose());
        return h;
    }

    /// Only the negative eigenvalues need any work.
    static matrix12 projected(matrix12 h) {
        const Eigen::SelfAdjointEigenSolver<matrix12> solver(h);
        for (int k = 0; k < 12 && solver.eigenvalues()[k] < 0; ++k)
            h.noalias() -=
                solver.eigenvalues()[k] * solver.eigenvectors().col(k) * solver.eigenvectors().col(k).transpose();
        return h;
    }

    const std::int64_t* corners_;
    const double* inverse_rest_;
    std::int64_t count_;
    std::vector<int> positions_;
};

}  // namespace jobs
