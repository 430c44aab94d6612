// A program that holds the module twice, built for different targets. Its argument is a compressed archive.
#define BOOST_TEST_MODULE targets
#include <boost/test/unit_test.hpp>

#include "module.hpp"

using namespace test;

namespace {

const char* archive() {
    const auto& suite = boost::unit_test::framework::master_test_suite();
    return suite.argv[suite.argc - 1];
}

bool calls_gemm(const functions& module) {
    return module.explain(module.squared(ones(700))).find("gemm") != std::string::npos;
}

bool inflates(const functions& module) {
    try {
        return module.evaluate(module.load(archive()))(0, 1) == -2.5;
    } catch (const ream::io_error& e) {
        BOOST_CHECK(std::string_view(e.what()).find("REAM_HAS_ZLIB") != std::string_view::npos);
        return false;
    }
}

/// In tiles, one matrix at a time, and on gemm.
void check_results(const functions& builder, const functions& evaluator) {
    for (const std::int64_t n : {3, 100, 200, 300, 700}) {
        const array a = ones(n, std::max<std::int64_t>(1, 90000 / (n * n)));
        const auto want = static_cast<double>(n);
        const array square = evaluator.evaluate(builder.squared(a)), w = evaluator.evaluate(builder.eigenvalues(a));
        const array g = evaluator.gradient(builder.squared_norm, a);
        BOOST_CHECK_EQUAL(std::count(square.data(), square.data() + a.size(), want), a.size());
        BOOST_CHECK_CLOSE_FRACTION(w.data()[w.size() - 1], want, 1e-12);
        BOOST_CHECK_EQUAL(std::count(g.data(), g.data() + a.size(), 2), a.size());
    }
}

}  // namespace

// This case also runs on emulated processors without AVX-512.
BOOST_AUTO_TEST_CASE(the_plain_module_works_alone) {
    check_results(plain_module, plain_module);
    BOOST_CHECK(!calls_gemm(plain_module));
    BOOST_CHECK(!inflates(plain_module));
}

BOOST_AUTO_TEST_CASE(the_full_module_uses_its_libraries) {
    check_results(full_module, full_module);
    BOOST_CHECK_EQUAL(calls_gemm(full_module), REAM_TEST_FOUND_LAPACK);
    BOOST_CHECK_EQUAL(inflates(full_module), REAM_TEST_FOUND_ZLIB);
}

BOOST_AUTO_TEST_CASE(each_evaluates_and_differentiates_what_the_other_built) {
    check_results(full_module, plain_module);
    check_results(plain_module, full_module);
}
