#define BOOST_TEST_MODULE ream
#ifdef BOOST_TEST_DYN_LINK
#include <boost/test/unit_test.hpp>
#else
#include <boost/test/included/unit_test.hpp>
#endif

#include <cstdlib>
#include <detail/base/host_engine.hpp>
#include <string_view>

namespace {

/// REAM_TEST_ENGINE=compiled runs the whole suite on compiled code, however small the batch.
ream::host_engine engine_of_suite() {
    const char* name = std::getenv("REAM_TEST_ENGINE");
    return name != nullptr && std::string_view(name) == "compiled" ? ream::host_engine::compiled
                                                                   : ream::host_engine::automatic;
}

const ream::use_engine engine(engine_of_suite());

}  // namespace
