// How the keys of a map are stored in a .npz archive.
#pragma once

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "npy.hpp"
#include "npz_member.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Members under this prefix are ream's own, and never values.
inline constexpr std::string_view npz_reserved = "__ream__/";
inline constexpr std::string_view npz_version_member = "__ream__/version.npy";
inline constexpr std::string_view npz_key_prefix = "__ream__/keys/";
inline constexpr std::int64_t npz_version = 1;

/// NumPy decodes names as UTF-8, and cannot open an archive in which one is not.
[[nodiscard]] inline bool is_utf8(std::string_view text) noexcept {
    for (std::size_t i = 0; i < text.size();) {
        const unsigned lead = static_cast<unsigned char>(text[i++]);
        if (lead < 0x80) continue;
        const unsigned more = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : 1;
        unsigned point = lead & (0x3FU >> more);
        for (unsigned k = 0; k < more; ++k) {
            const unsigned next = i < text.size() ? static_cast<unsigned char>(text[i++]) : 0;
            if ((next & 0xC0) != 0x80) return false;
            point = point << 6 | (next & 0x3F);
        }
        const unsigned least = more == 1 ? 0x80 : more == 2 ? 0x800 : 0x10000;
        if (lead < 0xC0 || lead > 0xF4 || point < least || point > 0x10FFFF || (point >> 11) == 0x1B) return false;
    }
    return true;
}

/// Refuses an archive that a newer ream wrote. One with no version is plain NumPy's.
inline void require_known_version(const zip::reader& archive, const origin& where) {
    const zip::member* member = archive.find(std::string(npz_version_member));
    if (member == nullptr) return;
    std::int64_t version = 0;
    read_npy<std::int64_t>(open_npy_member(archive, *member), [&](const shape& extents) {
        if (extents.size() != 1) where.fail(npz_version_member, " must hold one number, but has shape ", extents);
        return &version;
    });
    if (version < 1 || version > npz_version) {
        where.fail("its format is version ", version, ", and this ream reads versions up to ", npz_version);
    }
}

template <class Integer>
[[nodiscard]] Integer integer_key(std::string_view name, const origin& where) {
    Integer key = 0;
    std::from_chars(name.data(), name.data() + name.size(), key);
    if (std::to_string(key) != name) where.fail("the name ", excerpt(name), " is not an integer of the key's type");
    return key;
}

}  // namespace ream::inline REAM_TARGET::detail
