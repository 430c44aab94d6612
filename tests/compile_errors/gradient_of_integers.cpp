#include <ream/core.hpp>

int main() {
    const ream::array<int> n(ream::shape{3, 3});
    // error: ream: integers and masks have no gradient; use cast<double>(x)
    const auto g = ream::grad([](const auto& x) { return sum(x * x); }, n);
}
