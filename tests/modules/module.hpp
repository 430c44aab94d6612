// What one build of module.cpp offers to the rest of a program.
#pragma once

#include <ream/core.hpp>
#include <string>

namespace test {

using array = ream::array<double>;
using lazy = ream::lazy<double>;

struct functions {
    lazy (*squared_norm)(const lazy& x);
    lazy (*squared)(const array& a);
    lazy (*eigenvalues)(const array& a);
    array (*evaluate)(const lazy& x);
    array (*gradient)(lazy (*f)(const lazy&), const array& x);
    std::string (*explain)(const lazy& x);
    /// The member "array" of an archive.
    lazy (*load)(const char* path);
};

/// The matrix of ones, whose largest eigenvalue is n, as is each entry of its square.
inline array ones(std::int64_t n, std::int64_t count = 1) {
    array a(ream::shape{count, n, n});
    for (std::int64_t i = 0; i < a.size(); ++i) a.data()[i] = 1;
    return a;
}

}  // namespace test

// Built with every option that was found, for this processor.
extern "C" __attribute__((visibility("default"))) const test::functions full_module;
// Built with none, for any processor.
extern "C" __attribute__((visibility("default"))) const test::functions plain_module;
