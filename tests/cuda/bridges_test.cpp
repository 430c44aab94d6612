// Device memory through DLPack, and a profile and a drawing of a device plan.
#include "models.hpp"
#include "settings.hpp"

#include <ream/inspect.hpp>

#if __has_include(<dlpack/dlpack.h>)
#include <ream/dlpack.hpp>
#endif

#ifdef REAM_TEST_STAND_IN
#include "../standin/control.hpp"
#endif

namespace bridges_test {

using namespace test;

BOOST_AUTO_TEST_SUITE(bridges)

#if __has_include(<dlpack/dlpack.h>)
BOOST_AUTO_TEST_CASE(device_memory_crosses_dlpack_without_a_copy) {
    const auto host = covariances({5, 3, 3});
    auto placed = ream::to_device(host);
    const double* const memory = placed.data();
    DLManagedTensor* tensor = ream::to_dlpack(array<double>(std::move(placed)));
    DLDevice& device = tensor->dl_tensor.device;
    BOOST_CHECK(tensor->dl_tensor.data == memory && device.device_type == kDLCUDA);
    BOOST_CHECK_EQUAL(device.device_id, ream::cuda::context::current().device());

    CHECK_THROWS(ream::device_error, "name device_space", ream::from_dlpack<double>(tensor));
    ++device.device_id;
    CHECK_THROWS(ream::device_error, "but the current one is", ream::from_dlpack<double, space>(tensor));
    --device.device_id;
    const lazy<double> later = ream::from_dlpack<const double, space>(tensor);
    CHECK_CLOSE(later, 0, host);
}

#ifdef REAM_TEST_STAND_IN
// The stand-in refuses to free memory of a pool that is still in use, or to read what another stream still writes.
BOOST_AUTO_TEST_CASE(a_producer_gets_its_memory_back_only_when_every_stream_has_finished_with_it) {
    const own_stream unordered;
    ream::cuda::context other({.stream = unordered.stream});
    void* memory = nullptr;
    BOOST_REQUIRE(cudaMallocAsync(&memory, 6 * sizeof(double), nullptr) == cudaSuccess);
    BOOST_REQUIRE(cudaStreamSynchronize(nullptr) == cudaSuccess);
    std::int64_t extents[] = {2, 3};
    cudaError_t freed = cudaErrorUnknown;
    DLManagedTensor lent{{memory, {kDLCUDA, 0}, 2, {kDLFloat, 64, 1}, extents, nullptr, 0}, &freed, nullptr};
    lent.deleter = [](DLManagedTensor* self) {
        *static_cast<cudaError_t*>(self->manager_ctx) = cudaFree(self->dl_tensor.data);
    };
    {
        const auto taken = ream::from_dlpack<double, space>(&lent);
        const ream::cuda::context_scope scope(other);
        (void)eval(-taken);
    }
    BOOST_CHECK_EQUAL(freed, cudaSuccess);
}

BOOST_AUTO_TEST_CASE(an_exported_array_has_its_own_device_and_its_work_is_done) {
    standin::set_device_count(2);
    for (const int device : {0, 1}) {
        cudaSetDevice(device);
        const own_stream unordered;
        cudaSetDevice(0);
        ream::cuda::context other({.device = device, .stream = unordered.stream});
        array<double> there = [&] {
            const ream::cuda::context_scope scope(other);
            return array<double>(-array<double>(ream::shape{1, 1}, {2}));
        }();
        DLManagedTensor* tensor = ream::to_dlpack(there);
        BOOST_CHECK_EQUAL(tensor->dl_tensor.device.device_id, device);
        cudaSetDevice(device);
        BOOST_CHECK_EQUAL(cudaMemsetAsync(tensor->dl_tensor.data, 0, sizeof(double), nullptr), cudaSuccess);
        cudaStreamSynchronize(nullptr);
        cudaSetDevice(0);
        tensor->deleter(tensor);
    }
    standin::set_device_count(1);
}
#endif
#endif

BOOST_AUTO_TEST_CASE(a_profile_and_a_drawing_have_each_node) {
    const auto host = covariances({5, 3, 3});
    const auto l = cholesky(ream::to_device(host));
    for (const bool compiles : {false, true}) {
        const with_settings chosen({.compiles = compiling(compiles)});
        ream::plan p(matmul(l, transpose(l)));
        const auto times = ream::profile(p, 2);
        // Between kernels, the factorisation has a node on each side of its call.
        BOOST_REQUIRE_EQUAL(times.nodes.size(), compiles ? 4U : 2U);
        for (const auto& n : times.nodes) {
            BOOST_CHECK_EQUAL(n.calls, 1);
            BOOST_CHECK_NE(ream::explain_graphviz(p).find(n.name), std::string::npos);
        }
        CHECK_CLOSE(p.run(), 30 * epsilon<double>, host);
    }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace bridges_test
