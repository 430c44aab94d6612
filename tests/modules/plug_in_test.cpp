// A program that holds one copy of the module and loads another, both with hidden symbols. Its argument is the plug-in.
#define BOOST_TEST_MODULE plug_in
#include <dlfcn.h>
#include <boost/test/unit_test.hpp>
#include <cstdlib>

#include "module.hpp"

using namespace test;

namespace {

const functions& plug_in() {
    const auto& suite = boost::unit_test::framework::master_test_suite();
    void* const library = dlopen(suite.argv[suite.argc - 1], RTLD_NOW | RTLD_LOCAL);
    BOOST_REQUIRE_MESSAGE(library != nullptr, dlerror());
    return *static_cast<const functions*>(dlsym(library, "full_module"));
}

array not_finite() { return array(ream::shape{1, 1}, {std::numeric_limits<double>::infinity()}); }

/// Large enough for LAPACK, and for a workspace that goes back to the system when it is freed.
bool finds_the_largest_eigenvalue() {
    constexpr int n = 300;
    return std::abs(full_module.evaluate(full_module.eigenvalues(ones(n))).data()[n - 1] - n) < 1e-9;
}

}  // namespace

BOOST_AUTO_TEST_CASE(gradients_pass_through_a_module_that_has_made_more_nodes_or_fewer) {
    const array x(ream::shape{3, 1}, {1, 2, 3});
    const functions* const modules[] = {&full_module, &plug_in()};
    BOOST_REQUIRE(modules[0]->squared_norm != modules[1]->squared_norm);
    for (int round = 0; round < 4; ++round) {
        for (int i = 0; i < 100; ++i) (void)modules[round / 2]->squared_norm(x);
        const array g = modules[round % 2]->gradient(modules[1 - round % 2]->squared_norm, x);
        for (int i = 0; i < 3; ++i) BOOST_CHECK_EQUAL(g(i, 0), 2 * x(i, 0));
    }
}

BOOST_AUTO_TEST_CASE(an_exception_of_a_plug_in_is_caught_by_its_type) {
    BOOST_CHECK_THROW(plug_in().evaluate(plug_in().eigenvalues(not_finite())), ream::linalg_error);
    BOOST_CHECK_THROW(plug_in().load(""), ream::io_error);
}

BOOST_AUTO_TEST_CASE(errstate_reaches_a_plug_in_of_a_program_that_exports_its_symbols) {
    const ream::errstate quiet(ream::on_failure::nan);
    BOOST_CHECK(std::isnan(plug_in().evaluate(plug_in().eigenvalues(not_finite())).item()));
}

BOOST_AUTO_TEST_CASE(a_static_destructor_evaluates) {
    struct last_words {
        // NOLINTNEXTLINE(bugprone-exception-escape): that would fail the test
        ~last_words() {
            if (!finds_the_largest_eigenvalue()) std::_Exit(EXIT_FAILURE);
        }
    };
    static const last_words at_exit;
    BOOST_CHECK(finds_the_largest_eigenvalue());
}
