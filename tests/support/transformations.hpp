// What the tests of the transformations share. Its functions take any f of one type, so that each compiles only once.
#pragma once

#include <functional>

#include "test.hpp"

namespace test::transformations {

using expr = lazy<double>;
using doubles = ream::array<double>;
using function = std::function<expr(const expr&)>;

inline expr gradient(const function& f, const expr& x) { return ream::grad(f, x); }
inline expr tangent(const function& f, const expr& x, const expr& t) { return std::get<1>(ream::jvp(f, x, t)); }
inline expr curvature(const function& f, const expr& x, const expr& t) { return ream::hvp(f, x, t); }
inline expr jacobian_of(const function& f, const expr& x) { return ream::jacobian(f, x); }
inline expr hessian_of(const function& f, const expr& x) { return ream::hessian(f, x); }
inline double gradient_error(const function& f, const expr& x) { return ream::check_grad(f, x); }

inline expr times(const expr& a, const expr& b) { return a * b; }
inline expr plus(const expr& a, const expr& b) { return a + b; }
inline expr squared(const expr& x) { return x * x; }
inline expr kept(const lazy<bool>& mask, const expr& x) { return where(mask, x, expr(0.0)); }

}  // namespace test::transformations
