// What only the stand-in can provoke or count in the lowering of eigh.
#include "../kernels/eigh.hpp"

#include "../cuda/settings.hpp"
#include "../support/test.hpp"
#include "control.hpp"

namespace stand_in_eigh_test {

using namespace test;
using ream::shape;

BOOST_FIXTURE_TEST_SUITE(eigh_lowering, default_settings)

BOOST_AUTO_TEST_CASE(a_matrix_that_cusolver_gives_up_on_fails_alone) {
    const auto a = place(ream::array<double>(shape{2, 2, 2}, {1, 0, 0, 2, 3, 0, 0, 4}));
    standin::fail_to_converge(1);
    CHECK_THROWS(ream::linalg_error, "the first is [1], which did not converge", fetch(eigvalsh(a)));
    const ream::errstate quiet(ream::on_failure::nan);
    const double lost = test::nan;
    standin::fail_to_converge(1);
    CHECK_CLOSE(eigh(a).vectors, 0, ream::array<double>(shape{2, 2, 2}, {1, 0, 0, 1, lost, lost, lost, lost}));
}

BOOST_AUTO_TEST_CASE(a_long_batch_takes_a_few_calls) {
    for (const std::int64_t batch : {32769, 32770}) {
        const auto a = random<double>({batch, 1, 1}, 1);
        standin::reset();
        CHECK_CLOSE(eigh(place(a)).values, 0, a);
        BOOST_CHECK_EQUAL(standin::counters().calls_to("syev"), 3);
    }
}

BOOST_AUTO_TEST_CASE(a_million_small_matrices_take_under_a_gigabyte) {
    const auto a = place(ream::array<double>(shape{1'000'000, 3, 3}));
    const std::int64_t before = standin::counters().live_bytes;
    const ream::plan planned(eigh(a).vectors);
    BOOST_TEST_MESSAGE("The plan takes " << standin::counters().live_bytes - before << " bytes");
    BOOST_CHECK_LT(standin::counters().live_bytes - before, 500'000'000);
}

BOOST_AUTO_TEST_CASE(larger_matrices_are_cut_to_share_one_workspace) {
    using T = std::complex<float>;
    constexpr std::int64_t batch = 700, n = 33;
    ream::array<T> a(shape{batch, n, n});
    ream::array<float> want(shape{batch, n, 1});
    for (std::int64_t i = 0; i < batch * n; ++i) a.data()[i * n + i % n] = want.data()[i] = static_cast<float>(i);
    const std::int64_t before = standin::counters().live_bytes;
    ream::plan planned(eigh(place(a)).values);
    BOOST_CHECK_LT(standin::counters().live_bytes - before, 320'000'000);
    standin::reset();
    CHECK_CLOSE(planned.run(), 1e-6, want);
    BOOST_CHECK_EQUAL(standin::counters().calls_to("XsyevBatched"), 2);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace stand_in_eigh_test
