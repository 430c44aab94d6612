// What a piece of work asks of the stand-in.
#pragma once

#include "../standin/control.hpp"
#include "../support/test.hpp"

namespace test {

template <class Function>
standin::counts calls_of(Function f) {
    BOOST_CHECK_EQUAL(standin::last_violation(), "");
    standin::reset();
    f();
    return standin::counters();
}

}  // namespace test
