// Lists a zip archive and reads any one member. Names are only text: nothing is extracted to disk.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "byte_source.hpp"
#include "crc32.hpp"
#include "inflate.hpp"
#include "little_endian.hpp"
#include "zip_format.hpp"

namespace ream::inline REAM_TARGET::detail::zip {

/// Sizes come from the central directory: NumPy leaves placeholders in the local headers.
class reader {
public:
    explicit reader(byte_source source) : source_(std::move(source)) {
        const auto [count, size, offset] = find_directory();
        if (count > max_members) where().fail("it claims ", count, " members; the limit is ", max_members);
        const auto directory = source_.read(offset, size, "the central directory");
        std::string_view rest = directory;
        std::uint64_t unclaimed = offset;
        while (members_.size() < count) {
            const auto& entry = members_.emplace_back(take_entry(rest));
            if (!by_name_.emplace(entry.name, members_.size() - 1).second) {
                where().fail("two members are named ", excerpt(entry.name));
            }
            // Members that shared their bytes could unpack to any multiple of the archive's size, as a zip bomb does.
            if (entry.packed_size > unclaimed) where().fail("the members claim more bytes than the archive holds");
            unclaimed -= entry.packed_size;
        }
        if (rest.starts_with(entry_signature)) where().fail("the central directory has more members than it counts");
    }

    [[nodiscard]] const origin& where() const noexcept { return source_.where(); }

    /// In the order of the archive.
    [[nodiscard]] const std::vector<member>& members() const noexcept { return members_; }

    /// Null if there is none.
    [[nodiscard]] const member* find(const std::string& name) const {
        const auto found = by_name_.find(name);
        return found == by_name_.end() ? nullptr : &members_[found->second];
    }

    /// The unpacked bytes of one member, checked against its CRC. If fewer are `wanted`, it may return just a prefix of
    /// at least that length, unchecked.
    [[nodiscard]] byte_source open(const member& entry, std::uint64_t wanted = ~std::uint64_t{0}) const {
        origin inside{where().function, text_of(where().name, ", member ", excerpt(entry.name))};
        if ((entry.flags & encrypted_flag) != 0) inside.fail("it is encrypted");
        if (entry.method != stored && entry.method != deflated) {
            inside.fail("compression method ", entry.method, " is neither stored (0) nor deflate (8)");
        }
        if (entry.method == stored ? entry.size != entry.packed_size
                                   : entry.size / max_deflate_ratio > entry.packed_size) {
            inside.fail("it claims ", entry.size, " bytes, which ", entry.packed_size, " packed bytes cannot give");
        }
        const auto local = source_.read(entry.offset, local_size, "a local header");
        if (!local.starts_with(local_signature)) inside.fail("its local header is damaged");
        const auto start = entry.offset + local_size + little_endian(local, 26, 2) + little_endian(local, 28, 2);

        auto bytes = source_.read(start, entry.packed_size, "a member");
        if (entry.method == deflated) bytes = inflate_about(inside, bytes, std::min(wanted, entry.size));
        if (bytes.size() < wanted || wanted >= entry.size) {
            if (bytes.size() != entry.size)
                inside.fail("the compressed data does not hold the ", entry.size, " bytes that it claims");
            if (zip_crc(0, bytes) != entry.crc) inside.fail("its CRC does not match: the data is damaged");
        }
        return byte_source::owning(std::move(inside), std::move(bytes));
    }

private:
    struct directory_extent {
        std::uint64_t count, size, offset;
    };

    /// The end record lies before a comment of up to 65,535 bytes, which may itself hold the signature.
    [[nodiscard]] directory_extent find_directory() const {
        const auto length = std::min(source_.size(), locator_size + end_size + full16);
        const auto tail = source_.read(source_.size() - length, length, "the end record");
        for (auto at = tail.size(); at > 0 && (at = tail.rfind(end_signature, at - 1)) != std::string::npos;) {
            if (at + end_size > tail.size() || at + end_size + little_endian(tail, at + 20, 2) > tail.size()) continue;
            const directory_extent stated{little_endian(tail, at + 10, 2), little_endian(tail, at + 12, 4),
                                          little_endian(tail, at + 16, 4)};
            // If the directory reaches up to this record, what looks like a ZIP64 locator is only the end of a member's
            // name.
            const bool adjoins = stated.offset + stated.size == source_.size() - length + at;
            if (!adjoins && at >= locator_size && tail.compare(at - locator_size, 4, locator_signature) == 0) {
                const auto end = source_.read(little_endian(tail, at - 12, 8), end64_size, "the ZIP64 end record");
                if (!end.starts_with(end64_signature)) where().fail("the ZIP64 end record is damaged");
                require_one_disk(little_endian(end, 16, 8));
                return {little_endian(end, 32, 8), little_endian(end, 40, 8), little_endian(end, 48, 8)};
            }
            require_one_disk(little_endian(tail, at + 4, 4));
            return stated;
        }
        where().fail("not a zip archive, or one cut short: it has no end record");
    }

    void require_one_disk(std::uint64_t disk_numbers) const {
        if (disk_numbers != 0) where().fail("this is one part of a split archive");
    }

    std::string_view take(std::string_view& rest, std::size_t count) const {
        if (count > rest.size()) where().fail("the central directory is cut short");
        return std::exchange(rest, rest.substr(count)).substr(0, count);
    }

    member take_entry(std::string_view& rest) const {
        const auto fixed = take(rest, entry_size);
        if (!fixed.starts_with(entry_signature)) where().fail("the central directory is damaged");
        member entry{.name = std::string(take(rest, little_endian(fixed, 28, 2))),
                     .size = little_endian(fixed, 24, 4),
                     .packed_size = little_endian(fixed, 20, 4),
                     .offset = little_endian(fixed, 42, 4),
                     .crc = little_endian(fixed, 16, 4),
                     .method = little_endian(fixed, 10, 2),
                     .flags = little_endian(fixed, 8, 2)};
        for (auto extras = take(rest, little_endian(fixed, 30, 2)); extras.size() >= 4;) {
            const auto head = take(extras, 4);
            auto body = take(extras, little_endian(head, 2, 2));
            if (little_endian(head, 0, 2) != zip64_tag) continue;
            for (auto* field : {&entry.size, &entry.packed_size, &entry.offset}) {
                if (*field == full32) *field = little_endian(take(body, 8), 0, 8);
            }
        }
        take(rest, little_endian(fixed, 32, 2));  // The member's comment.
        return entry;
    }

    byte_source source_;
    std::vector<member> members_;
    std::unordered_map<std::string, std::size_t> by_name_;
};

}  // namespace ream::inline REAM_TARGET::detail::zip
