// Without a GPU the program exits with 77, which Meson reports as a skip. It can still list its cases.
#include <cuda_runtime_api.h>

#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <iostream>

namespace {

struct needs_a_gpu {
    needs_a_gpu() {
        int devices = 0;
        const cudaError_t status = cudaGetDeviceCount(&devices);
        if (status == cudaSuccess && devices > 0) return;
        std::cout << "built by nvcc, but there is no GPU to run on (" << cudaGetErrorName(status) << ")" << std::endl;
        std::_Exit(77);
    }
};

}  // namespace

BOOST_TEST_GLOBAL_FIXTURE(needs_a_gpu);
