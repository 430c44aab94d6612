// The entry point of every test program.
#define BOOST_TEST_MODULE ream
#define BOOST_TEST_NO_MAIN
#include <boost/test/unit_test.hpp>
#include <cstdio>

#ifdef __CUDACC__
#include <cuda_runtime_api.h>
#endif
#ifdef REAM_TEST_STAND_IN
#include "../standin/control.hpp"
#endif

int main(int argc, char** argv) {
#ifdef __CUDACC__
    if (int count = 0; cudaGetDeviceCount(&count) != cudaSuccess || count == 0) {
        std::puts("skipped: there is no GPU");
        return 77;  // which Meson reports as a skip
    }
#endif
    const int result = boost::unit_test::unit_test_main(init_unit_test, argc, argv);
#ifdef REAM_TEST_STAND_IN
    // A violation in a free, such as a block written past its end, throws nothing.
    if (standin::counters().violations > 0) return 1;
#endif
    return result;
}
