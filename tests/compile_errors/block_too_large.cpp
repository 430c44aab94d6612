#include <ream/core.hpp>

int main() {
    const ream::array<double, 3, 1> a(ream::shape{3, 1});
    // error: ream::block: the block is larger than x, or an extent is negative; give its rows, then its columns
    const auto c = ream::block<1, 3>(a, 0, 0);
}
