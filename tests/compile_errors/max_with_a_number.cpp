#include <ream/core.hpp>

int main() {
    const ream::array<double> x(ream::shape{3, 3});
    // error: no matching function for call to 'max
    const auto y = max(x, 0.0);
}
