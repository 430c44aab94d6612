// Writes a zip archive, for .npz, whose members are not compressed. The same members always give the same bytes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <unordered_set>

#include "byte_sink.hpp"
#include "crc32.hpp"
#include "little_endian.hpp"
#include "zip_format.hpp"

namespace ream::inline REAM_TARGET::detail::zip {

template <byte_sink Sink>
class writer {
public:
    /// Sizes and offsets from `zip64_from` up go into ZIP64 records.
    explicit writer(Sink& sink, std::uint64_t zip64_from = full32) : sink_(sink), zip64_from_(zip64_from) {}

    /// Adds a member whose bytes are the pieces, one after another. The name is UTF-8.
    void add(const std::string& name, std::initializer_list<std::string_view> pieces) {
        const origin& where = sink_.where();
        if (name.size() > full16) where.fail("the name ", excerpt(name), " is longer than ", full16, " bytes");
        if (name.find('\0') != std::string::npos) where.fail("the name ", excerpt(name), " holds a zero byte");
        if (names_.size() == max_members) where.fail("an archive holds at most ", max_members, " members");
        if (!names_.insert(name).second) where.fail("two members are named ", excerpt(name));

        member entry{.name = name, .offset = written_};
        for (const auto piece : pieces) {
            entry.size += piece.size();
            entry.crc = zip_crc(static_cast<std::uint32_t>(entry.crc), piece);
        }
        emit(local_header(entry));
        for (const auto piece : pieces) emit(piece);
        directory_ += directory_entry(entry);
    }

    /// Writes the central directory, without which the archive cannot be read.
    void finish() {
        const std::uint64_t count = names_.size(), size = directory_.size(), offset = written_;
        emit(directory_);
        if (count >= full16 || size >= zip64_from_ || offset >= zip64_from_) {
            const auto end64_offset = written_;
            emit(record(end64_signature, {{end64_size - 12, 8}, {version64, 2}, {version64, 2}, {0, 8}}) +
                 record("", {{count, 8}, {count, 8}, {size, 8}, {offset, 8}}));
            emit(record(locator_signature, {{0, 4}, {end64_offset, 8}, {1, 4}}));
        }
        const auto count16 = std::min(count, full16);
        emit(record(end_signature,
                    {{0, 4}, {count16, 2}, {count16, 2}, {narrow(size), 4}, {narrow(offset), 4}, {0, 2}}));
    }

private:
    static constexpr std::uint64_t version = 20, version64 = 45;
    static constexpr std::uint64_t made_on_unix = 3 << 8, ordinary_file = 0100644U << 16;
    static constexpr std::uint64_t earliest_time = (1 << 5 | 1) << 16;  // Midnight, 1 January 1980.

    struct field {
        std::uint64_t value;
        std::size_t width;
    };

    [[nodiscard]] static std::string record(std::string_view signature, std::initializer_list<field> fields) {
        std::string bytes(signature);
        for (const auto [value, width] : fields) append_little_endian(bytes, value, width);
        return bytes;
    }

    /// A value for a 32-bit field, or the mark that says that it is in a ZIP64 record.
    [[nodiscard]] std::uint64_t narrow(std::uint64_t value) const { return value < zip64_from_ ? value : full32; }

    /// The ZIP64 extra field, which holds those of the values that `narrow` leaves out.
    [[nodiscard]] std::string zip64_extra(std::initializer_list<std::uint64_t> values) const {
        std::string body;
        for (const auto value : values) {
            if (value >= zip64_from_) append_little_endian(body, value, 8);
        }
        return body.empty() ? body : record("", {{zip64_tag, 2}, {body.size(), 2}}) + body;
    }

    /// The run of fields that the local header and the directory entry share.
    [[nodiscard]] std::string description(const member& entry, std::size_t extra_size) const {
        const auto size = narrow(entry.size);
        const auto needs = size == full32 || narrow(entry.offset) == full32 ? version64 : version;
        return record("", {{needs, 2}, {entry.flags, 2}, {entry.method, 2}, {earliest_time, 4}, {entry.crc, 4}}) +
               record("", {{size, 4}, {size, 4}, {entry.name.size(), 2}, {extra_size, 2}});
    }

    [[nodiscard]] std::string local_header(const member& entry) const {
        const auto extra = zip64_extra({entry.size, entry.size});
        return text_of(local_signature, description(entry, extra.size()), entry.name, extra);
    }

    [[nodiscard]] std::string directory_entry(const member& entry) const {
        const auto extra = zip64_extra({entry.size, entry.size, entry.offset});
        return record(entry_signature, {{made_on_unix | version64, 2}}) + description(entry, extra.size()) +
               record("", {{0, 6}, {ordinary_file, 4}, {narrow(entry.offset), 4}}) + entry.name + extra;
    }

    void emit(std::string_view bytes) {
        sink_.write(bytes);
        written_ += bytes.size();
    }

    Sink& sink_;
    std::uint64_t zip64_from_;
    std::uint64_t written_ = 0;
    std::string directory_;
    std::unordered_set<std::string> names_;
};

}  // namespace ream::inline REAM_TARGET::detail::zip
