// Maps from and to NumPy's .npz archives, in files or in memory. Paths and element types are as in ream/io.hpp, and an
// archive that cannot be read, understood or written throws `io_error`. To read compressed members, define
// `REAM_HAS_ZLIB` and link zlib. The format is in docs/files.md.
#pragma once

#include <initializer_list>
#include <iterator>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "../detail/io/npz_keys.hpp"
#include "../detail/io/zip_writer.hpp"
#include "io.hpp"
#include "tensor_map.hpp"

namespace ream::inline REAM_TARGET {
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
        const strided_layout& evaluated = storage_of(to_value<host_space>(x.as_expression())).layout;
        add_array(name, reinterpret_cast<const T*>(evaluated.data()), x.shape());
    });
    archive.finish();
}

/// A key is compared by its type and bytes, so it is read as it was stored, with no conversion.
[[nodiscard]] inline tensor_key read_tensor_key(const byte_source& source) {
    const npy_header header = read_npy_header(source);
    if (header.swapped || header.fortran_order) source.where().fail("a key must be in native byte order and C order");
    return {header.type.kind, header.type.size, header.extents,
            source.read(header.data_offset, header.data_bytes(), "the key")};
}

[[nodiscard]] inline bool is_npz_value(const zip::member& member) {
    return !member.name.starts_with(npz_reserved) && !(member.name.ends_with('/') && member.size == 0);
}

template <class Key>
[[nodiscard]] Key read_npz_key(const zip::reader& archive, const zip::member& member) {
    const origin& where = archive.where();
    const std::string stem = member.name.substr(0, member.name.size() - 4);
    const zip::member* stored_key = archive.find(text_of(npz_key_prefix, member.name));
    if ((stored_key != nullptr) != std::is_same_v<Key, tensor_key>) {
        where.fail("the key of ", excerpt(stem), stored_key != nullptr ? " is" : " is not",
                   " a tensor_key; load it with the key type that was saved");
    }
    if constexpr (std::is_same_v<Key, tensor_key>) {
        return read_tensor_key(open_npy_member(archive, *stored_key));
    } else if constexpr (std::is_integral_v<Key>) {
        return integer_key<Key>(stem, where);
    } else {
        return Key(stem);
    }
}

template <class T>
[[nodiscard]] array<T> read_npz_value(const zip::reader& archive, const zip::member& member) {
    std::optional<array<T>> values;
    read_npy<T>(open_npy_member(archive, member), [&](const shape& extents) { return values.emplace(extents).data(); });
    return std::move(*values);
}

template <class T, class Key>
[[nodiscard]] tensor_map<T, Key> read_npz(byte_source source) {
    const zip::reader archive(std::move(source));
    const origin& where = archive.where();
    require_known_version(archive, where);
    const auto advice = text_of("; to load only other members, give ", where.function, " a list of their keys");
    tensor_map<T, Key> map;
    for (const zip::member& member : archive.members()) {
        if (!is_npz_value(member)) continue;
        if (!member.name.ends_with(".npy")) {
            where.fail("the member ", excerpt(member.name), " is not a .npy array", advice);
        }
        const Key key = read_npz_key<Key>(archive, member);
        if (map.contains(key)) where.fail("two members have the key ", key);
        try {
            map = map.insert(key, read_npz_value<T>(archive, member));
        } catch (const io_error& failure) {
            throw io_error(failure.what() + advice);
        }
    }
    return map;
}

/// Opens only the members that `keys` names, so the other members may hold anything.
template <class T, class Key>
[[nodiscard]] tensor_map<T, Key> read_npz(byte_source source, const std::set<Key>& keys) {
    const zip::reader archive(std::move(source));
    const origin& where = archive.where();
    require_known_version(archive, where);
    std::set<std::string> wanted_names;
    if constexpr (!std::is_same_v<Key, tensor_key>) {
        for (const Key& key : keys) wanted_names.insert(text_of(key, ".npy"));
    }
    tensor_map<T, Key> map;
    std::vector<std::string_view> names;
    for (const zip::member& member : archive.members()) {
        if (!is_npz_value(member) || !member.name.ends_with(".npy")) continue;
        names.emplace_back(member.name.data(), member.name.size() - 4);
        if (!std::is_same_v<Key, tensor_key> && !wanted_names.contains(member.name)) continue;
        const Key key = read_npz_key<Key>(archive, member);
        if (!keys.contains(key)) continue;
        if (map.contains(key)) where.fail("two members have the key ", key);
        map = map.insert(key, read_npz_value<T>(archive, member));
    }
    constexpr std::size_t most_shown = 30;
    for (const Key& key : keys) {
        if (map.contains(key)) continue;
        where.fail("no array has the key ", key, "; its arrays are ",
                   names.empty() ? "none" : short_list(names, most_shown, excerpt));
    }
    return map;
}

/// A container of keys. A single string does not count as one, although its characters convert to integers.
template <class Keys, class Key>
concept key_list = !std::is_convertible_v<const Keys&, std::string_view> && requires(const Keys& keys) {
    Key(*std::begin(keys));
    std::end(keys);
};

template <class Key, class Keys>
[[nodiscard]] std::set<Key> key_set(const Keys& keys) {
    return std::set<Key>(std::begin(keys), std::end(keys));
}

}  // namespace detail

/// Evaluates a map and writes it as an uncompressed .npz archive, which `numpy.load` reads.
///
/// If the save fails, the file that was there stays whole.
/// @throws io_error Also if a string key is not UTF-8, holds a zero byte, or starts with `__ream__/`.
template <class T, class Key>
void save_npz(const detail::file_path& path, const tensor_map<T, Key>& map) {
    detail::atomic_file file("save_npz", path);
    detail::write_npz(file, map);
    file.commit();
}

/// Reads every member of a .npz archive into a map, converting the elements as `load_npy` does.
/// @tparam Key `std::string` for the members' names without `.npy`; an integer type if those names are integers; or
/// @ref ream::tensor_key for an archive that was saved with such keys.
/// @throws io_error Also if any member cannot be read, such as an array of strings.
template <detail::file_element T, map_key Key = std::string>
[[nodiscard]] tensor_map<T, Key> load_npz(const detail::file_path& path) {
    return detail::read_npz<T, Key>(detail::byte_source::open("load_npz", path));
}

/// Reads only the members of a .npz archive whose keys are in a container. The other members may hold anything.
/// @throws io_error Also if the archive lacks one of the keys.
template <detail::file_element T, map_key Key = std::string, detail::key_list<Key> Keys>
[[nodiscard]] tensor_map<T, Key> load_npz(const detail::file_path& path, const Keys& keys) {
    return detail::read_npz<T, Key>(detail::byte_source::open("load_npz", path), detail::key_set<Key>(keys));
}

/// Reads only the members of a .npz archive whose keys are listed in braces: `load_npz<double>(path, {"w", "b"})`.
template <detail::file_element T, map_key Key = std::string>
[[nodiscard]] tensor_map<T, Key> load_npz(const detail::file_path& path,
                                          std::initializer_list<std::type_identity_t<Key>> keys) {
    return load_npz<T, Key>(path, detail::key_set<Key>(keys));
}

/// Evaluates a map, and gives the bytes of the archive that `save_npz` would write.
template <class T, class Key>
[[nodiscard]] std::string encode(const tensor_map<T, Key>& map) {
    detail::memory_sink sink{{"encode", "the archive"}};
    detail::write_npz(sink, map);
    return std::move(sink.bytes);
}

/// Reads every member of a .npz archive that is in memory, as `load_npz` does for a file. The map does not refer to
/// `bytes`.
template <detail::file_element T, map_key Key = std::string>
[[nodiscard]] tensor_map<T, Key> decode(std::string_view bytes) {
    return detail::read_npz<T, Key>(detail::byte_source::borrowing({"decode", "the archive"}, bytes));
}

/// Reads from a .npz archive in memory only the members whose keys are in a container.
template <detail::file_element T, map_key Key = std::string, detail::key_list<Key> Keys>
[[nodiscard]] tensor_map<T, Key> decode(std::string_view bytes, const Keys& keys) {
    return detail::read_npz<T, Key>(detail::byte_source::borrowing({"decode", "the archive"}, bytes),
                                    detail::key_set<Key>(keys));
}

/// Reads from a .npz archive in memory only the members whose keys are listed in braces.
template <detail::file_element T, map_key Key = std::string>
[[nodiscard]] tensor_map<T, Key> decode(std::string_view bytes, std::initializer_list<std::type_identity_t<Key>> keys) {
    return decode<T, Key>(bytes, detail::key_set<Key>(keys));
}

}  // namespace ream::inline REAM_TARGET
