// Any bytes as a .npy file: what is read is no larger than the file, and comes back unchanged from a save.
#include <complex>
#include <detail/io/npy.hpp>

#include "support.hpp"

namespace {

template <class T>
fuzz::elements<T> read_array(std::string_view bytes) {
    fuzz::elements<T> result;
    ream::detail::read_npy<T>(fuzz::source(bytes), [&](const ream::shape& extents) {
        fuzz::require(static_cast<std::size_t>(extents.size()) <= bytes.size(), "the file holds every element");
        return result.allocate(extents);
    });
    return result;
}

template <class T>
void read_and_save(std::string_view bytes) {
    const auto first = fuzz::unless_refused([&] { return read_array<T>(bytes); });
    if (!first) return;
    ream::detail::memory_sink saved;
    ream::detail::write_npy(saved, first->values.get(), first->extents);
    const auto again = read_array<T>(saved.bytes);
    fuzz::require(again.extents == first->extents && again.bytes() == first->bytes(), "a save changes nothing");
}

}  // namespace

extern "C" int fuzz_npy(const std::uint8_t* data, std::size_t size) {
    const auto bytes = fuzz::text(data, size);
    switch (size % 6) {
        case 0: read_and_save<std::complex<double>>(bytes); break;
        case 1: read_and_save<double>(bytes); break;
        case 2: read_and_save<float>(bytes); break;
        case 3: read_and_save<std::int64_t>(bytes); break;
        case 4: read_and_save<std::uint8_t>(bytes); break;
        default: read_and_save<bool>(bytes);
    }
    return 0;
}
