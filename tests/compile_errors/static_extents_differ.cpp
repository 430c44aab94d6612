#include <ream/core.hpp>

int main() {
    const ream::array<double, 3, 3> a(ream::shape{3, 3});
    const ream::array<double, 4, 4> b(ream::shape{4, 4});
    // error: ream: the static extents of these operands do not broadcast; make them equal or 1
    const auto c = a + b;
}
