// The .npy and zip formats.
#include <algorithm>
#include <array>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <complex>
#include <limits>

#include "../../include/detail/io/npy.hpp"
#include "../../include/detail/io/npz_member.hpp"
#include "../../include/detail/io/zip_writer.hpp"
#include "support.hpp"

namespace binary_test {

namespace {

using namespace io_test;
using namespace ream::detail;
using namespace std::string_literals;
using ream::shape;
using doubles = std::vector<double>;

constexpr double inf = std::numeric_limits<double>::infinity();

doubles one_to_six(double scale = 1) { return {scale, 2 * scale, 3 * scale, 4 * scale, 5 * scale, 6 * scale}; }

template <class T>
std::string bytes_of(const std::vector<T>& values, std::endian order = std::endian::little) {
    std::string bytes;
    for (const auto value : values) {
        auto raw = std::bit_cast<std::array<char, sizeof(T)>>(value);
        if (order != std::endian::native) std::reverse(raw.begin(), raw.end());
        bytes.append(raw.data(), raw.size());
    }
    return bytes;
}

std::string with_header(const std::string& dictionary, const std::string& data = "", char version = 1) {
    auto bytes = "\x93NUMPY"s + version + '\0';
    append_little_endian(bytes, dictionary.size() + 1, version == 1 ? 2 : 4);
    return bytes + dictionary + "\n" + data;
}

std::string npy(const char* descr, const char* extents, const std::string& data = "", bool fortran = false,
                char version = 1) {
    const char* order = fortran ? "True" : "False";
    return with_header(text_of("{'descr': '", descr, "', 'fortran_order': ", order, ", 'shape': ", extents, ", }"),
                       data, version);
}

template <class T = double>
loaded<T> load(const byte_source& source) {
    loaded<T> result;
    read_npy<T>(source, result.allocator());
    return result;
}

template <class T = double>
loaded<T> load(const std::string& bytes) {
    return load<T>(source_of(bytes));
}

template <class T = double>
auto refused(const std::string& bytes, std::string_view part) {
    return fails_with(part, [&] { return load<T>(bytes); });
}

/// Holds p = a and q = 2 a, for the 2 x 3 matrix a of 1 to 6.
std::string archive(std::uint64_t zip64_from = zip::full32) {
    memory_sink sink;
    zip::writer writer(sink, zip64_from);
    for (const int scale : {1, 2}) {
        const auto values = one_to_six(scale);
        const npy_image image(values.data(), shape{2, 3});
        writer.add(scale == 1 ? "p.npy" : "q.npy", {image.header, image.data});
    }
    writer.finish();
    return sink.bytes;
}

std::string patched(std::string bytes, std::size_t at, std::uint64_t value, std::size_t width) {
    std::string field;
    append_little_endian(field, value, width);
    return bytes.replace(at, width, field);
}

doubles member_values(const std::string& bytes, const std::string& name) {
    const zip::reader reader(byte_source::borrowing({"load", "file"}, bytes));
    const auto* member = reader.find(name);
    if (member == nullptr) throw ream::key_error(name);
    return load(open_npy_member(reader, *member)).values();
}

auto member_refused(const std::string& bytes, std::string_view part) {
    return fails_with(part, [&] { return member_values(bytes, "q.npy"); });
}

/// A damaged p.npy, then a q.npy whose deflate stream is `packed` and stands for `plain`.
std::string deflated_archive(const std::string& packed, const std::string& plain) {
    memory_sink sink;
    zip::writer writer(sink);
    writer.add("p.npy", {"not an array"});
    writer.add("q.npy", {packed});
    writer.finish();
    const auto entry = sink.bytes.rfind(zip::entry_signature);
    const auto marked = patched(sink.bytes, entry + 10, zip::deflated, 2);
    return patched(patched(marked, entry + 16, zip_crc(0, plain), 4), entry + 24, plain.size(), 4);
}

/// The simplest deflate stream: one final block of literal bytes.
std::string literal_block(const std::string& plain) {
    std::string packed = "\1";
    append_little_endian(packed, plain.size(), 2);
    append_little_endian(packed, ~plain.size(), 2);
    return packed + plain;
}

#ifdef REAM_HAS_ZLIB
std::string compressed(const std::string& plain) {
    std::string packed(plain.size(), '\0');
    uLongf size = packed.size();
    const auto* input = reinterpret_cast<const Bytef*>(plain.data());
    BOOST_REQUIRE(compress2(reinterpret_cast<Bytef*>(packed.data()), &size, input, plain.size(), 9) == Z_OK);
    return packed.substr(2, size - 6);  // Without zlib's own header and checksum.
}
#endif

}  // namespace

BOOST_AUTO_TEST_SUITE(npy_files)

BOOST_AUTO_TEST_CASE(memory_order_byte_order_and_version_do_not_change_the_values) {
    const auto a = one_to_six();
    for (const auto& bytes :
         {npy("<f8", "(2, 3)", bytes_of(doubles{1, 4, 2, 5, 3, 6}), true),
          npy(">f8", "(2, 3)", bytes_of(a, std::endian::big)), npy("<f8", "(2, 3)", bytes_of(a), false, 2),
          npy("<f8", "(2, 3)", bytes_of(a), false, 3)}) {
        BOOST_TEST(load(bytes).extents == shape(2, 3));
        BOOST_TEST(load(bytes).values() == a);
    }
}

BOOST_AUTO_TEST_CASE(a_scalar_and_an_empty_batch_keep_their_shapes) {
    const auto scalar = load(npy("<f8", "()", bytes_of(doubles{2.5})));
    BOOST_TEST(scalar.extents.rank() == 0);
    BOOST_TEST(scalar.values() == doubles{2.5});
    BOOST_TEST(load(npy("<f8", "(0, 3, 3)")).extents == shape(0, 3, 3));
    BOOST_TEST(load(npy(">i2", "(3, 0)", "", true)).extents == shape(3, 0));
}

BOOST_AUTO_TEST_CASE(fortran_order_is_undone_over_every_axis_of_a_large_array) {
    std::vector<std::int32_t> stored(30030);
    doubles expected;
    for (std::size_t i = 0; i < 7; ++i) {
        for (std::size_t j = 0; j < 110; ++j) {
            for (std::size_t k = 0; k < 39; ++k) {
                expected.push_back(stored[i + 7 * (j + 110 * k)] = static_cast<std::int32_t>(expected.size()));
            }
        }
    }
    BOOST_TEST(load(npy("<i4", "(7, 110, 39)", bytes_of(stored), true)).values() == expected);
}

BOOST_AUTO_TEST_CASE(every_stored_type_converts_exactly) {
    BOOST_TEST(load(npy("|b1", "(3,)", "\0\1\7"s)).values() == (doubles{0, 1, 1}));
    BOOST_TEST(load(npy("|i1", "(2,)", "\x80\x7f")).values() == (doubles{-128, 127}));
    BOOST_TEST(load(npy("|u1", "(1,)", "\xff")).values() == doubles{255});
    BOOST_TEST(load(npy(">i2", "(1,)", "\xff\xfe")).values() == doubles{-2});
    BOOST_TEST(load(npy("<u4", "(1,)", "\xff\xff\xff\xff")).values() == doubles{0x1p32 - 1});
    BOOST_TEST(load(npy("<f4", "(1,)", bytes_of<float>({0.1F}))).values() == doubles{0.1F});
    const auto halves = load(npy("<f2", "(6,)", bytes_of<std::uint16_t>({0xc100, 0x7bff, 1, 0xfc00, 0x8000, 0x7e00})));
    BOOST_TEST(doubles(&halves.data[0], &halves.data[4]) == (doubles{-2.5, 65504, 0x1p-24, -inf}));
    BOOST_TEST(std::signbit(halves.data[4]));
    BOOST_TEST(std::isnan(halves.data[5]));
    const auto largest = std::numeric_limits<std::int64_t>::max();
    BOOST_TEST(load<std::int64_t>(npy("<u8", "(1,)", bytes_of<std::int64_t>({largest}))).data[0] == largest);
}

BOOST_AUTO_TEST_CASE(complex_data_loads_only_as_complex) {
    using complex = std::complex<double>;
    const auto bytes = npy(">c8", "(1,)", bytes_of<float>({1.5F, -2}, std::endian::big));
    BOOST_TEST(load<complex>(bytes).data[0] == complex(1.5, -2));
    BOOST_TEST(load<complex>(npy("|i1", "(1,)", "\3")).data[0] == complex(3, 0));
    BOOST_TEST(refused(bytes, "'descr' is complex64"));
}

BOOST_AUTO_TEST_CASE(a_value_that_an_integer_cannot_hold_is_refused) {
    const auto real = [](double x) { return npy("<f8", "(2,)", bytes_of(doubles{1, x})); };
    BOOST_TEST(load<std::int64_t>(real(-0x1p63)).data[1] == std::numeric_limits<std::int64_t>::min());
    for (const double x : {0.5, 0x1p63, inf, std::nan("")}) BOOST_TEST(refused<std::int64_t>(real(x), "element 1 is"));
    BOOST_TEST(refused<bool>(real(2), "is 2, which bool cannot hold"));
    BOOST_TEST(refused<std::uint8_t>(npy("|i1", "(1,)", "\xff"), "is -1, which uint8"));
    BOOST_TEST(refused<std::int64_t>(npy("<u8", "(1,)", std::string(8, '\xff')), "18446744073709551615"));
}

BOOST_AUTO_TEST_CASE(what_is_not_numbers_is_refused_by_its_field) {
    BOOST_TEST(refused(npy("|O", "(1,)"), "'descr' '|O' describes pickled"));
    BOOST_TEST(refused(npy("<U2", "(1,)"), "'descr' '<U2' describes strings"));
    BOOST_TEST(refused(npy("<M8[D]", "(1,)"), "'descr' '<M8[D]' describes dates"));
    BOOST_TEST(refused(npy("<f16", "(1,)"), "'descr' '<f16' describes no type"));
    BOOST_TEST(refused(with_header("{'descr': [('x', '<f8')]}"), "describes records"));
    BOOST_TEST(refused(archive(), "zip archive"));
    BOOST_TEST(refused("1,2,3\n", "not a .npy file"));
}

BOOST_AUTO_TEST_CASE(the_header_is_read_as_a_dictionary) {
    const auto bytes = with_header(R"({ "shape":(2L,1L) ,'fortran_order' : False,"descr":"u1"})", "\4\5");
    BOOST_TEST(load(bytes).values() == (doubles{4, 5}));
    BOOST_TEST(refused(with_header("{'descr': '<f8', 'shape': ()}"), "lacks 'fortran_order'"));
    BOOST_TEST(refused(with_header("{'shape': (), 'shape': ()}"), "repeated key 'shape'"));
    BOOST_TEST(refused(npy("<f8", "(-1,)"), "an extent of 'shape'"));
    BOOST_TEST(refused(npy("<f8", "()", "", false, 4), "version 4.0"));
}

BOOST_AUTO_TEST_CASE(limits_are_checked_before_anything_is_allocated) {
    const auto refused_unallocated = [](const std::string& bytes, std::string_view part) {
        const auto allocate = [](const shape&) -> double* { throw std::logic_error("allocated"); };
        return fails_with(part, [&] { read_npy<double>(source_of(bytes), allocate); });
    };
    BOOST_TEST(refused_unallocated(npy("<f8", "(1,1,1,1,1,1,1,1,1)"), "more than 8 axes"));
    BOOST_TEST(refused_unallocated(npy("<f8", "(4294967296, 4294967296)"), "overflows 64 bits"));
    BOOST_TEST(refused_unallocated(npy("<f8", "(99999999999999999999,)"), "overflows 64 bits"));
    BOOST_TEST(refused_unallocated(npy("<f8", "(1000000000000,)"), "needs 8000000000000 bytes"));
    BOOST_TEST(refused_unallocated("\x93NUMPY\2\0\xff\xff\xff\xff"s, "header length"));
    const auto whole = npy("<f8", "(2, 3)", bytes_of(one_to_six()));
    for (std::size_t size = 0; size < whole.size(); ++size)
        BOOST_TEST(refused_unallocated(whole.substr(0, size), "file: "));
}

BOOST_AUTO_TEST_CASE(a_written_header_is_aligned_and_spelt_as_numpy_reads_it) {
    const std::array<bool, 2> mask = {true, false};
    memory_sink sink;
    write_npy(sink, mask.data(), shape{2});
    const std::string dictionary = "{'descr': '|b1', 'fortran_order': False, 'shape': (2,), }";
    BOOST_TEST(sink.bytes == with_header(dictionary + std::string(117 - dictionary.size(), ' '), "\1\0"s));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(zip_archives)

BOOST_AUTO_TEST_CASE(the_checksum_is_crc_32_however_the_bytes_are_split) {
    BOOST_TEST(zip_crc(0, "123456789") == 0xcbf43926U);
    BOOST_TEST(zip_crc(zip_crc(0, "1234"), "56789") == 0xcbf43926U);
}

BOOST_AUTO_TEST_CASE(a_stored_member_is_read_alone_with_sizes_from_the_directory) {
    for (const auto zip64_from : {zip::full32, std::uint64_t{200}, std::uint64_t{0}}) {
        auto bytes = archive(zip64_from);
        BOOST_TEST((bytes.find(zip::end64_signature) != std::string::npos) == (zip64_from != zip::full32));
        bytes = patched(bytes, bytes.rfind(zip::local_signature) + 18, ~std::uint64_t{0}, 8);
        BOOST_TEST(member_values(bytes, "p.npy") == one_to_six());
        bytes[100] ^= 1;
        BOOST_TEST(member_values(bytes, "q.npy") == one_to_six(2));
        BOOST_TEST(fails_with("member 'p.npy': its CRC", [&] { return member_values(bytes, "p.npy"); }));
    }
}

#ifdef REAM_HAS_ZLIB
BOOST_AUTO_TEST_CASE(a_compressed_member_is_read_alone) {
    const auto plain = npy("<f8", "(2, 3)", bytes_of(one_to_six(2)));
    BOOST_TEST(member_values(deflated_archive(literal_block(plain), plain), "q.npy") == one_to_six(2));
}

BOOST_AUTO_TEST_CASE(a_member_of_many_blocks_unpacks_even_at_the_highest_ratio) {
    const auto plain = npy("<f8", "(400000,)", std::string(3200000, '\0'));
    BOOST_TEST(member_values(deflated_archive(compressed(plain), plain), "q.npy") == doubles(400000));
}

BOOST_AUTO_TEST_CASE(a_large_member_is_unpacked_only_if_its_header_needs_it) {
    // The stream is cut short, which only unpacking it all would show.
    const auto refused_early = [](const std::string& header, std::string_view part) {
        const auto plain = header + std::string(4000000, '\0');
        auto packed = compressed(plain);
        packed.resize(packed.size() - 4);
        return member_refused(deflated_archive(packed, plain), part);
    };
    BOOST_TEST(refused_early("", "not a .npy file"));
    BOOST_TEST(refused_early(npy("|O", "(1,)"), "pickled"));
    BOOST_TEST(refused_early(npy("<f8", "(2,)"), "but 'shape' (2) of float64 needs"));
    BOOST_TEST(refused_early(npy("<f8", "(500001,)"), "but 'shape' (500001) of float64 needs"));
    BOOST_TEST(refused_early(npy("<f8", "(500000,)"), "ends early"));
}

BOOST_AUTO_TEST_CASE(compressed_data_must_give_the_size_it_claims) {
    BOOST_TEST(member_refused(deflated_archive(literal_block("abc"), "ab"), "does not hold the 2 bytes"));
    BOOST_TEST(member_refused(deflated_archive(literal_block("abc"), "abcd"), "does not hold the 4 bytes"));
    BOOST_TEST(member_refused(deflated_archive(literal_block("abc").substr(0, 6), "abc"), "ends early"));
}
#else
BOOST_AUTO_TEST_CASE(without_zlib_a_compressed_member_names_the_cure) {
    BOOST_TEST(member_refused(deflated_archive(literal_block("abc"), "abc"), "-DREAM_HAS_ZLIB"));
}
#endif

BOOST_AUTO_TEST_CASE(false_claims_in_the_directory_are_refused) {
    const auto bytes = archive(), wide = archive(0);
    const auto entry = bytes.rfind(zip::entry_signature);
    BOOST_TEST(member_refused(patched(bytes, entry + 8, 1, 2), "encrypted"));
    BOOST_TEST(member_refused(patched(bytes, entry + 10, 14, 2), "method 14"));
    BOOST_TEST(member_refused(patched(bytes, entry + 20, 400, 4), "more bytes than the archive holds"));
    BOOST_TEST(member_refused(patched(patched(bytes, entry + 10, 8, 2), entry + 24, 1 << 30, 4), "cannot give"));
    BOOST_TEST(member_refused(patched(bytes, entry + 46, 'p', 1), "two members are named 'p.npy'"));
    BOOST_TEST(member_refused(patched(bytes, bytes.size() - 12, 1, 2), "more members than it counts"));
    BOOST_TEST(member_refused(patched(wide, wide.rfind(zip::end64_signature) + 32, 1ULL << 40, 8), "the limit is"));
    BOOST_TEST(member_refused(bytes.substr(0, bytes.size() - 1), "no end record"));
}

BOOST_AUTO_TEST_CASE(no_damaged_byte_gives_wrong_values) {
    const auto bytes = archive(0);
    for (std::size_t at = 0; at < bytes.size(); ++at) {
        auto damaged = bytes;
        damaged[at] = static_cast<char>(~damaged[at]);
        try {
            BOOST_TEST(member_values(damaged, "q.npy") == one_to_six(2));
        } catch (const ream::error&) {
            continue;
        }
    }
}

BOOST_AUTO_TEST_CASE(names_stay_text_and_an_archive_may_be_empty_or_have_a_comment) {
    memory_sink empty, sink;
    zip::writer(empty).finish();
    BOOST_TEST(zip::reader(source_of(empty.bytes)).members().empty());

    zip::writer writer(sink);
    writer.add("../é\"/x", {"a", "b"});
    BOOST_TEST(fails_with("two members", [&] { writer.add("../é\"/x", {}); }));
    writer.finish();
    const zip::reader reader(source_of(patched(sink.bytes, sink.bytes.size() - 2, 4, 2) + "PK\5\6"));
    BOOST_TEST(reader.members().at(0).name == "../é\"/x");
    BOOST_TEST(reader.open(reader.members().at(0)).read(0, 2, "it") == "ab");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace binary_test
