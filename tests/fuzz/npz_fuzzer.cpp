// Any bytes as a .npz archive: what is read can be saved, and comes back unchanged.
#include <ream/npz.hpp>

#include "support.hpp"

namespace {

/// Changed bytes seldom pass a CRC. So an input that is no archive is packed into a sound one, as a name, a member,
/// a name, and so on, with "--" between them.
std::string packed(std::string_view rest) {
    const auto take = [&] {
        const auto piece = rest.substr(0, rest.find("--"));
        rest.remove_prefix(std::min(rest.size(), piece.size() + 2));
        return piece;
    };
    ream::detail::memory_sink sink;
    ream::detail::zip::writer archive(sink);
    while (!rest.empty()) {
        const std::string name(take());
        archive.add(name, {take()});
    }
    archive.finish();
    return sink.bytes;
}

template <class Key>
void decode_and_encode(std::string_view bytes) {
    const auto saved = fuzz::unless_refused([&] { return ream::encode(ream::decode<double, Key>(bytes)); });
    if (saved) fuzz::require(ream::encode(ream::decode<double, Key>(*saved)) == *saved, "a save changes nothing");
}

}  // namespace

extern "C" int fuzz_npz(const std::uint8_t* data, std::size_t size) {
    const auto input = fuzz::text(data, size);
    const auto bytes =
        fuzz::unless_refused([&] { return input.starts_with("PK") ? std::string(input) : packed(input); });
    if (!bytes) return 0;
    decode_and_encode<std::string>(*bytes);
    decode_and_encode<int>(*bytes);
    decode_and_encode<ream::tensor_key>(*bytes);
    return 0;
}
