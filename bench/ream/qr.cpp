// QR, with Q formed.
#include "measure.hpp"

int main(int argc, char** argv) {
    return bench::run(argc, argv, [](const auto& job) {
        const auto [q, r] = ream::qr(input(job, 0));
        measure(job, q, r);
    });
}
