// Saving and opening files on disk: a save replaces the old file whole or not at all.
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <boost/test/unit_test.hpp>
#include <csignal>

#include "../../include/detail/io/atomic_file.hpp"
#include "support.hpp"

namespace disk_test {

namespace {

using namespace io_test;
using namespace ream::detail;
using namespace std::string_literals;

void save(const file_path& path, std::string_view bytes) {
    atomic_file file("save", path);
    file.write(bytes);
    file.commit();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(files_on_disk)

BOOST_AUTO_TEST_CASE(a_save_that_runs_out_of_room_leaves_the_old_file_and_no_other) {
    const scratch_directory folder;
    folder.put("x", "old");
    rlimit usual{};
    BOOST_REQUIRE(::getrlimit(RLIMIT_FSIZE, &usual) == 0);
    const rlimit small{16, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    ::setrlimit(RLIMIT_FSIZE, &small);
    const auto failed = fails_with("cannot write", [&] { save(folder / "x", std::string(100, 'n')); });
    ::setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);
    BOOST_TEST(failed);
    BOOST_TEST(folder.get("x") == "old");
    BOOST_TEST(folder.entries() == 1);
}

BOOST_AUTO_TEST_CASE(a_save_that_is_killed_halfway_leaves_the_old_file_and_the_next_succeeds) {
    const scratch_directory folder;
    folder.put("x", "old");
    const pid_t child = ::fork();
    BOOST_REQUIRE(child >= 0);
    if (child == 0) {
        const rlimit small{16, 16};
        std::signal(SIGXFSZ, [](int /*signal*/) { std::raise(SIGKILL); });
        ::setrlimit(RLIMIT_FSIZE, &small);
        save(folder / "x", std::string(100, 'n'));
        ::_exit(0);
    }
    int status = 0;
    BOOST_REQUIRE(::waitpid(child, &status, 0) == child);
    BOOST_TEST((WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    BOOST_TEST(folder.get("x") == "old");
    save(folder / "x", "new");
    BOOST_TEST(folder.get("x") == "new");
}

BOOST_AUTO_TEST_CASE(overlapping_saves_show_nothing_until_they_commit) {
    const scratch_directory folder;
    folder.put("x", "old");
    atomic_file first("save", folder / "x");
    first.write("first");
    BOOST_TEST(folder.get("x") == "old");
    save(folder / "x", "second");
    BOOST_TEST(folder.get("x") == "second");
    first.commit();
    BOOST_TEST(folder.get("x") == "first");
    BOOST_TEST(folder.entries() == 1);
}

BOOST_AUTO_TEST_CASE(a_save_keeps_links_and_permissions) {
    namespace fs = std::filesystem;
    const scratch_directory folder;
    folder.put("x", "old");
    fs::permissions(folder / "x", fs::perms{0640});
    fs::create_symlink("x", folder / "link");
    save(folder / "link", "new");
    BOOST_TEST(fs::is_symlink(folder / "link"));
    BOOST_TEST(folder.get("x") == "new");
    BOOST_TEST((fs::status(folder / "x").permissions() == fs::perms{0640}));
}

BOOST_AUTO_TEST_CASE(a_pipe_is_written_and_read_in_place) {
    std::array<int, 2> ends{};
    BOOST_REQUIRE(::pipe(ends.data()) == 0);
    descriptor out(ends[0]), in(ends[1]);
    save(text_of("/dev/fd/", in.get()), "abc");
    in.close();
    BOOST_TEST(byte_source::open("load", text_of("/dev/fd/", out.get())).read(0, 3, "it") == "abc");
}

BOOST_AUTO_TEST_CASE(a_bad_path_is_named_with_the_reason) {
    const scratch_directory folder;
    BOOST_TEST(fails_with("absent: cannot open", [&] { return folder.get("absent"); }));
    BOOST_TEST(fails_with("is a directory", [&] { return folder.get("."); }));
    BOOST_TEST(fails_with("absent/x: cannot create", [&] { save(folder / "absent/x", ""); }));
    BOOST_TEST(fails_with("zero byte", [&] { save((folder / "a").string() + "\0b"s, ""); }));
    BOOST_TEST(folder.entries() == 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace disk_test
