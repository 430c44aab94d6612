// Usage: load FILE [SAVED]. Loads a file by its extension, and prints its shape and elements or saves it again.
#include <cstdio>
#include <ream/npz.hpp>

int main(int argc, char** argv) try {
    if (argc < 2) return 2;
    const std::string_view path = argv[1];
    if (path.ends_with(".npz")) {
        const auto map = ream::load_npz<double>(path);
        if (argc > 2) save_npz(argv[2], map);
        std::puts(ream::detail::text_of(map.size(), " members").c_str());
        return 0;
    }
    const auto a = path.ends_with(".npy") ? ream::load_npy<double>(path) : ream::load_csv<double>(path);
    if (argc > 2) ream::save_npy(argv[2], a);
    std::puts(ream::detail::text_of(a.shape()).c_str());
    for (std::int64_t i = 0; i < std::min<std::int64_t>(a.size(), 100); ++i) std::printf("%.17g\n", a.data()[i]);
    return 0;
} catch (const ream::error& e) {
    std::fprintf(stderr, "%s\n", e.what());
    return 1;
}
