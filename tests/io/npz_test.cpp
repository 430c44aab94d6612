#include <ream/npz.hpp>

#include "../support/test.hpp"
#include "support.hpp"

namespace npz_test {

BOOST_AUTO_TEST_SUITE(npz)

using host = ream::array<double>;

template <class Key>
void check_round_trip(const Key& first, const Key& second) {
    const host w({2, 3}, {1, 2, 3, 4, test::nan, 6});
    const ream::tensor_map<double, Key> map{{first, transpose(w)}, {second, 2.5}};
    const auto back = ream::decode<double, Key>(encode(map));
    BOOST_TEST((back.keys() == map.keys()));
    BOOST_TEST(test::mismatch(ream::eval(back.lookup(first)), host(transpose(w)), 0) == "");
    BOOST_TEST(test::mismatch(ream::eval(back.lookup(second)), host({}, {2.5}), 0) == "");
}

BOOST_AUTO_TEST_CASE(every_kind_of_key_comes_back) {
    check_round_trip<std::string>("../layer/\"w\".npy", "größe");
    check_round_trip<std::int64_t>(-7, std::numeric_limits<std::int64_t>::max());
    check_round_trip<ream::tensor_key>(-0.0F, ream::array<int>({2, 1}, {3, 4}));
    BOOST_TEST(ream::decode<float>(encode(ream::tensor_map<float>())).size() == 0);
}

BOOST_AUTO_TEST_CASE(a_key_may_hold_a_signature_of_the_format_at_any_place) {
    for (const char* signature : {"PK\1\2", "PK\3\4", "PK\5\6", "PK\6\6", "PK\6\7"}) {
        for (std::size_t after = 0; after < 24; ++after)
            check_round_trip<std::string>("A", signature + std::string(after, 'x'));
    }
}

BOOST_AUTO_TEST_CASE(a_file_holds_the_encoded_bytes_and_survives_a_failed_save) {
    const io_test::scratch_directory folder;
    const auto path = folder / "map.npz";
    const ream::tensor_map<double> map{{"p", 1.0}, {"q", 2.0}};
    save_npz(path, map);
    CHECK_THROWS(ream::io_error, "is not UTF-8", save_npz(path, map.insert("z\xFF", 3.0)));
    CHECK_THROWS(ream::io_error, "are reserved", save_npz(path, map.insert("__ream__/x", 3.0)));
    BOOST_TEST(std::filesystem::file_size(path) == encode(map).size());
    BOOST_TEST(encode(ream::load_npz<double>(path)) == encode(map));
    BOOST_TEST(folder.entries() == 1);
}

BOOST_AUTO_TEST_CASE(a_newer_version_or_another_kind_of_key_is_refused_by_name) {
    ream::detail::memory_sink sink;
    ream::detail::zip::writer archive(sink);
    const std::int64_t version = 2;
    const ream::detail::npy_image image(&version, {});
    archive.add("__ream__/version.npy", {image.header, image.data});
    archive.finish();
    CHECK_THROWS(ream::io_error, "its format is version 2", ream::decode<double>(sink.bytes));

    const auto named = encode(ream::tensor_map<double>{{"07", 1.0}});
    CHECK_THROWS(ream::io_error, "is not an integer", ream::decode<double, int>(named));
    CHECK_THROWS(ream::io_error, "is not a tensor_key", ream::decode<double, ream::tensor_key>(named));
    CHECK_THROWS(ream::io_error, "is a tensor_key",
                 ream::decode<double>(encode(ream::tensor_map<double, ream::tensor_key>{{1, 1.0}})));
}

BOOST_AUTO_TEST_CASE(chosen_members_load_past_those_that_cannot_be_read) {
    ream::detail::memory_sink sink;
    ream::detail::zip::writer archive(sink);
    const double numbers[] = {1.5, -2};
    const ream::detail::npy_image image(numbers, ream::shape(2));
    std::string strings = image.header;
    strings.replace(strings.find("f8"), 2, "U2");
    archive.add("labels.npy", {strings, image.data});
    for (const char* name : {"w.npy", "b.npy", "7.npy"}) archive.add(name, {image.header, image.data});
    archive.add("notes.txt", {"free text"});
    archive.finish();
    const io_test::scratch_directory folder;
    folder.put("model.npz", sink.bytes);
    const auto path = folder / "model.npz";

    CHECK_THROWS(ream::io_error, "member 'labels.npy'", ream::load_npz<double>(path));
    CHECK_THROWS(ream::io_error, "give load_npz a list of their keys", ream::load_npz<double>(path));
    const auto weights = ream::load_npz<double>(path, {"w", "b"});
    BOOST_TEST((weights.keys() == std::vector<std::string>{"b", "w"}));
    BOOST_TEST(test::mismatch(ream::eval(weights.lookup("w")), host(ream::shape(2), {1.5, -2}), 0) == "");
    BOOST_TEST(encode(ream::decode<double>(sink.bytes, weights.keys())) == encode(weights));
    BOOST_TEST(ream::load_npz<double>(path, {"w", "w"}).size() == 1);
    BOOST_TEST(ream::load_npz<double>(path, std::vector<std::string_view>()).size() == 0);
    BOOST_TEST((ream::load_npz<double, int>(path, {7}).keys() == std::vector{7}));
    CHECK_THROWS(ream::io_error, "member 'labels.npy'", ream::load_npz<double>(path, {"labels"}));
    CHECK_THROWS(ream::io_error, "no array has the key x; its arrays are 'labels', 'w', 'b', '7'",
                 ream::load_npz<double>(path, {"w", "x"}));

    const auto keyed = encode(ream::tensor_map<double, ream::tensor_key>{{1, 10.0}, {2, 20.0}});
    const auto second = ream::decode<double, ream::tensor_key>(keyed, {2});
    BOOST_TEST(second.size() == 1);
    BOOST_TEST(test::mismatch(ream::eval(second.lookup(2)), host({}, {20.0}), 0) == "");
}

// The files in tests/io/stored are the record of what every later release must read. They never change.
BOOST_AUTO_TEST_CASE(the_stored_files_still_load_and_are_what_a_save_writes) {
    const auto stored = std::filesystem::path(__FILE__).parent_path() / "stored";
    const auto bytes_of = [](const std::filesystem::path& path) {
        const auto source = ream::detail::byte_source::open("load", path);
        return source.read(0, source.size(), "the file");
    };
    const host w({2, 3}, {1, -2.5, 0x1p-1074, test::inf, test::nan, 6}), b({}, {0.1});
    const auto check_map = [&]<class Key>(const char* name, const Key& first, const Key& second) {
        const auto loaded = ream::load_npz<double, Key>(stored / name);
        BOOST_TEST(loaded.size() == 2);
        BOOST_TEST(test::mismatch(ream::eval(loaded.lookup(first)), w, 0) == "");
        BOOST_TEST(test::mismatch(ream::eval(loaded.lookup(second)), b, 0) == "");
        BOOST_TEST(encode(ream::tensor_map<double, Key>{{first, w}, {second, b}}) == bytes_of(stored / name));
    };
    check_map("string_keys.npz", std::string("layer/w"), std::string("größe"));
    check_map("integer_keys.npz", std::int64_t{-7}, std::int64_t{1} << 40);
    check_map("tensor_keys.npz", ream::tensor_key(-0.0F), ream::tensor_key(ream::array<int>({2, 1}, {3, 4})));

    BOOST_TEST(test::mismatch(ream::load_npy<double>(stored / "array.npy"), w, 0) == "");
    BOOST_TEST(test::mismatch(ream::load_csv<double>(stored / "table.csv", {.columns = {"x", "y", "z"}}), w, 0) == "");
    const io_test::scratch_directory folder;
    ream::save_npy(folder / "array.npy", w);
    BOOST_TEST(folder.get("array.npy") == bytes_of(stored / "array.npy"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace npz_test
