// Opens an array of a .npz archive.
#pragma once

#include "npy_header.hpp"
#include "zip_reader.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A compressed member can unpack to a thousand times its size. So for a large one, the .npy header is unpacked first,
/// and must account for the whole size that the member claims.
[[nodiscard]] inline byte_source open_npy_member(const zip::reader& archive, const zip::member& member) {
    constexpr std::uint64_t room_for_header = 2 * max_npy_header;
    if (member.method == zip::deflated && member.size > room_for_header) {
        const byte_source start = archive.open(member, room_for_header);
        const npy_header header = parse_npy_header(start);
        if (member.size != header.data_offset + header.data_bytes()) {
            start.where().fail("it claims ", member.size, " bytes, but 'shape' ", header.extents, " of ", header.type,
                               " needs ", header.data_offset + header.data_bytes());
        }
    }
    return archive.open(member);
}

}  // namespace ream::inline REAM_TARGET::detail
