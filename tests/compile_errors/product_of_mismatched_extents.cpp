#include <ream/core.hpp>

int main() {
    const ream::array<double, 3, 2> a(ream::shape{3, 2});
    // error: transpose one, or swap them
    const auto c = matmul(a, a);
}
