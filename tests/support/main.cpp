#define BOOST_TEST_MODULE ream
#include <boost/test/unit_test.hpp>
