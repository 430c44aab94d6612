#include <ream/ream.hpp>

int main() {
    const ream::array<double> a(ream::shape{3, 3});
    // error: needs LAPACK
    const auto result = ream::eval(ream::eig(a));
}
