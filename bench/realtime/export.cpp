// Prints the exported models, and the functions through which measure.cpp calls them.
#include <iostream>

#include "models.hpp"

int main() {
    using array = ream::array<double>;
    const auto without_pragma = [](const std::string& header) {
        return header.substr(header.find('\n', header.find("#pragma once")));
    };
    std::cout << without_pragma(
                     ream::export_cpp("step", realtime::filter_step, array({4, 1}), array({4, 4}), array({2, 1})))
              << without_pragma(ream::export_cpp("camera", realtime::camera, array({12, 1}))) << R"(
extern "C" int exported_step(const double* m, const double* p, const double* z, double* new_m, double* new_p) {
    return step(m, p, z, new_m, new_p);
}
extern "C" int exported_steps(size_t n, const double* m, const double* p, const double* z, double* new_m, double* new_p) {
    return step_batch(n, m, p, z, new_m, new_p);
}
extern "C" int exported_camera(const double* x, double* pixel, double* jacobian) { return camera(x, pixel, jacobian); }
)";
}
