// Device memory through DLPack, and a profile and a drawing of a device plan.
#include "models.hpp"

#include <ream/inspect.hpp>

#if __has_include(<dlpack/dlpack.h>)
#include <ream/dlpack.hpp>
#endif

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
#endif

BOOST_AUTO_TEST_CASE(a_profile_and_a_drawing_have_each_node) {
    const auto host = covariances({5, 3, 3});
    const auto l = cholesky(ream::to_device(host));
    ream::plan p(matmul(l, transpose(l)));
    const auto times = ream::profile(p, 2);
    BOOST_REQUIRE_EQUAL(times.nodes.size(), 2U);
    for (const auto& n : times.nodes) {
        BOOST_CHECK_EQUAL(n.calls, 1);
        BOOST_CHECK_NE(ream::explain_graphviz(p).find(n.name), std::string::npos);
    }
    CHECK_CLOSE(p.run(), 30 * epsilon<double>, host);
}

BOOST_AUTO_TEST_SUITE_END()
