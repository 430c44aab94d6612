// A byte sink that replaces a file entirely or not at all.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <string>
#include <string_view>

#include "descriptor.hpp"
#include "file_path.hpp"
#include "origin.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Bytes go to a temporary file beside the target, which `commit` renames and the destructor otherwise removes.
class atomic_file {
public:
    atomic_file(std::string_view function, const file_path& path) : where_{std::string(function), path.text()} {
        struct stat old {};
        const bool exists = ::stat(where_.path(), &old) == 0;
        if (exists && !S_ISREG(old.st_mode)) {
            // A rename would replace the pipe or device itself.
            file_ = descriptor(::open(where_.path(), O_WRONLY | O_CLOEXEC));
            if (!file_) where_.fail_system("write");
            return;
        }
        // A rename needs only the directory's permission, and would overrule a read-only file.
        if (exists && ::access(where_.path(), W_OK) != 0) where_.fail_system("write");
        follow_links();
        create_temporary(exists ? 0600 : 0666);
        if (exists) ::fchmod(file_.get(), old.st_mode & 0777);
    }

    atomic_file(const atomic_file&) = delete;
    atomic_file& operator=(const atomic_file&) = delete;
    ~atomic_file() {
        if (!temporary_.empty()) ::unlink(temporary_.c_str());
    }

    [[nodiscard]] const origin& where() const noexcept { return where_; }

    void write(std::string_view bytes) {
        while (!bytes.empty()) {
            const auto written = ::write(file_.get(), bytes.data(), bytes.size());
            if (written < 0 && errno != EINTR) where_.fail_system("write");
            if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
        }
    }

    void commit() {
        if (temporary_.empty()) return;
        if (::fsync(file_.get()) != 0 || !file_.close()) where_.fail_system("write");
        if (std::rename(temporary_.c_str(), target_.c_str()) != 0) where_.fail_system("replace");
        temporary_.clear();
        // Makes the rename survive a power cut. Not every file system can, and the save has succeeded anyway.
        const descriptor folder(::open((directory() + ".").c_str(), O_RDONLY | O_CLOEXEC));
        if (folder) ::fsync(folder.get());
    }

private:
    /// The directory of the target with its final slash, or empty for the current directory.
    [[nodiscard]] std::string directory() const { return target_.substr(0, target_.rfind('/') + 1); }

    /// Saving through a symbolic link replaces the file it points to, even one that does not exist yet.
    void follow_links() {
        target_ = where_.name;
        std::string link(PATH_MAX, '\0');
        for (int depth = 0; depth < 40; ++depth) {
            const auto length = ::readlink(target_.c_str(), link.data(), link.size());
            if (length <= 0) return;
            target_ = (link[0] == '/' ? "" : directory()) + link.substr(0, static_cast<std::size_t>(length));
        }
        where_.fail("cannot write: the symbolic links form a loop");
    }

    void create_temporary(mode_t permissions) {
        for (int attempt = 0; !file_; ++attempt) {
            const auto name = text_of(directory(), ".ream-", ::getpid(), "-", attempt, ".tmp");
            file_ = descriptor(::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions));
            if (file_) temporary_ = name;
            if (!file_ && errno != EEXIST) where_.fail_system("create");
        }
    }

    origin where_;
    std::string target_;
    std::string temporary_;
    descriptor file_;
};

}  // namespace ream::inline REAM_TARGET::detail
