// Maps from and to NumPy's .npz archives, in files or in memory. Failures throw io_error.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "../detail/io/npz_keys.hpp"
#include "../detail/io/zip_writer.hpp"
#include "io.hpp"
#include "tensor_map.hpp"

namespace ream {
namespace detail {

template <class Sink, class T, class Key>
void write_npz(Sink& sink, const tensor_map<T, Key>& map) {
    zip::writer archive(sink);
    const auto add_array = [&](const std::string& name, const auto* data, const shape& extents) {
        const npy_image image(data, extents);
        archive.add(name, {image.header, image.data});
    };
    // String and integer keys are the members' names, so nothing is added to NumPy's format for them.
    if constexpr (std::is_same_v<Key, tensor_key>) add_array(std::string(npz_version_member), &npz_version, {});
    std::int64_t position = 0;
    eval(map).for_each([&](const Key& key, const lazy<T>& x) {
        std::string name;
        if constexpr (std::is_same_v<Key, tensor_key>) {
            name = text_of(position++, ".npy");
            archive.add(text_of(npz_key_prefix, name),
                        {npy_header_bytes({key.kind(), key.element_bytes()}, key.shape()), key.bytes()});
        } else {
            name = text_of(key, ".npy");
            if (name.starts_with(npz_reserved))
                sink.where().fail("keys that start with ", npz_reserved, " are reserved");
            if (!is_utf8(name)) sink.where().fail("the key ", excerpt(name), " is not UTF-8");
        }
        const tensor& evaluated = storage_of(to_value<host_space>(x.as_expression())).layout;
        add_array(name, reinterpret_cast<const T*>(evaluated.data()), x.shape());
    });
    archive.finish();
}

/// A key keeps its type and bytes, so it is not converted.
[[nodiscard]] inline tensor_key read_tensor_key(const byte_source& source) {
    const npy_header header = read_npy_header(source);
    if (header.swapped || header.fortran_order) source.where().fail("a key must be in native byte order and C order");
    return {header.type.kind, header.type.size, header.extents,
            source.read(header.data_offset, header.data_bytes(), "the key")};
}

template <class T, class Key>
[[nodiscard]] tensor_map<T, Key> read_npz(byte_source source) {
    const origin where = source.where();
    const zip::reader archive(std::move(source));
    require_known_version(archive, where);
    tensor_map<T, Key> map;
    for (const zip::member& member : archive.members()) {
        if (member.name.starts_with(npz_reserved) || (member.name.ends_with('/') && member.size == 0)) continue;
        if (!member.name.ends_with(".npy")) where.fail("the member ", excerpt(member.name), " is not a .npy array");
        const std::string stem = member.name.substr(0, member.name.size() - 4);
        const zip::member* stored_key = archive.find(text_of(npz_key_prefix, member.name));
        if ((stored_key != nullptr) != std::is_same_v<Key, tensor_key>) {
            where.fail("the key of ", excerpt(stem), stored_key != nullptr ? " is" : " is not",
                       " a tensor_key; load it with the key type that was saved");
        }
        const Key key = [&] {
            if constexpr (std::is_same_v<Key, tensor_key>) {
                return read_tensor_key(open_npy_member(archive, *stored_key));
            } else if constexpr (std::is_integral_v<Key>) {
                return integer_key<Key>(stem, where);
            } else {
                return Key(stem);
            }
        }();
        if (map.contains(key)) where.fail("two members have the key ", key);
        std::optional<array<T>> values;
        read_npy<T>(open_npy_member(archive, member),
                    [&](const shape& extents) { return values.emplace(extents).data(); });
        map = map.insert(key, *values);
    }
    return map;
}

}  // namespace detail

/// Evaluates the map and writes it. If the save fails, the file that was there stays whole.
template <class T, class Key>
void save_npz(const detail::file_path& path, const tensor_map<T, Key>& map) {
    detail::atomic_file file("save_npz", path);
    detail::write_npz(file, map);
    file.commit();
}

/// Converts each member as `load_npy` does.
template <detail::file_element T, map_key Key = std::string>
[[nodiscard]] tensor_map<T, Key> load_npz(const detail::file_path& path) {
    return detail::read_npz<T, Key>(detail::byte_source::open("load_npz", path));
}

/// The bytes that `save_npz` writes.
template <class T, class Key>
[[nodiscard]] std::string encode(const tensor_map<T, Key>& map) {
    detail::memory_sink sink{{"encode", "the archive"}};
    detail::write_npz(sink, map);
    return std::move(sink.bytes);
}

template <detail::file_element T, map_key Key = std::string>
[[nodiscard]] tensor_map<T, Key> decode(std::string_view bytes) {
    return detail::read_npz<T, Key>(detail::byte_source::borrowing({"decode", "the archive"}, bytes));
}

}  // namespace ream
