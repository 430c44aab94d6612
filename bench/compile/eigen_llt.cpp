// The yardstick of the compile-time row: an LLT solve and an inverse, with dynamic sizes.
#include <Eigen/Dense>
#include <iostream>

int main(int argc, char** /*argv*/) {
    const Eigen::MatrixXd root = Eigen::MatrixXd::Random(argc, argc);
    const Eigen::MatrixXd a = root * root.transpose();
    const Eigen::VectorXd x = a.llt().solve(Eigen::VectorXd::Ones(argc));
    const Eigen::MatrixXd inverse = a.inverse();
    std::cout << x << '\n' << inverse << '\n';
}
