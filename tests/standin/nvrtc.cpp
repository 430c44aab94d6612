// NVRTC, by way of a C compiler for the host. The "cubin" is the size of a shared library, and then that library.
#include <nvrtc.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "block.hpp"
#include "policy.hpp"

using namespace standin;

struct _nvrtcProgram {  // NOLINT(bugprone-reserved-identifier): nvrtc.h names it
    std::string source, cubin;
};

namespace {

/// For each kernel: a function that takes its argument by address, and its bound on a block's threads.
std::string entry_points(const std::string& source) {
    std::string text = "const int argument_bytes = sizeof(struct arguments);\n";
    const std::string_view start = "\nKERNEL(", middle = ") void ";
    for (std::size_t at = source.find(start); at != std::string::npos; at = source.find(start, at + 1)) {
        const std::size_t bound = at + start.size(), end = source.find(middle, bound), first = end + middle.size();
        const std::string name = source.substr(first, source.find('(', first) - first);
        text.append("void enter_")
            .append(name)
            .append("(const struct arguments* a) { ")
            .append(name)
            .append("(*a); }\n");
        text.append("const int threads_of_")
            .append(name)
            .append(" = ")
            .append(source, bound, end - bound)
            .append(";\n");
    }
    return text;
}

/// The default compiler takes milliseconds, and never contracts a product into a sum.
std::string compiled(const std::string& source) {
    const char* const chosen = std::getenv("REAM_TEST_KERNEL_COMPILER");
    std::string folder = std::filesystem::temp_directory_path() / "ream-kernel-XXXXXX";
    require(mkdtemp(folder.data()) != nullptr, "a folder", "cannot be made");
    std::ofstream(folder + "/kernel.c") << kernel_prelude << source << entry_points(source);
    const std::string command = std::string(chosen != nullptr ? chosen : "tcc -Werror") + " -shared -o '" + folder +
                                "/kernel.so' '" + folder + "/kernel.c'";
    require(std::system(command.c_str()) == 0, "the source", ("does not compile; it is in " + folder).c_str());
    std::ifstream file(folder + "/kernel.so", std::ios::binary);
    const std::string library(std::istreambuf_iterator<char>(file), {});
    std::filesystem::remove_all(folder);
    const std::size_t size = library.size();
    return std::string(reinterpret_cast<const char*>(&size), sizeof size) + library;
}

nvrtcResult create(nvrtcProgram* program, const char* source, const char* /*name*/, int /*headers*/,
                   const char* const* /*contents*/, const char* const* /*names*/) {
    *program = new _nvrtcProgram{source, {}};
    return NVRTC_SUCCESS;
}

nvrtcResult compile(nvrtcProgram program, int count, const char* const* options) {
    const std::lock_guard lock(immortal<std::recursive_mutex>());
    count_compilation();
    if (immortal<settings>().nvrtc == nvrtc_state::too_old) return NVRTC_ERROR_INVALID_OPTION;
    try {
        const std::vector<std::string_view> given(options, options + count);
        require(std::count(given.begin(), given.end(), "--fmad=false") == 1, "the options", "let products contract");
        program->cubin = compiled(program->source);
        return NVRTC_SUCCESS;
    } catch (const refusal& r) {
        report_violation("nvrtcCompileProgram", r.what());
        return NVRTC_ERROR_COMPILATION;
    }
}

/// Checks a function against its declaration in nvrtc.h.
#define ENTRY(name, ...) \
    { #name, reinterpret_cast < void*>(static_cast <decltype(&(name))>(__VA_ARGS__)) }

}  // namespace

void* standin::nvrtc_symbol(const char* name) {
    static const auto& entries = *new std::map<std::string_view, void*>{
        ENTRY(nvrtcCreateProgram, create),
        ENTRY(nvrtcCompileProgram, compile),
        ENTRY(nvrtcDestroyProgram, [](nvrtcProgram* p) { return delete *p, NVRTC_SUCCESS; }),
        ENTRY(nvrtcGetCUBINSize, [](nvrtcProgram p, size_t* size) { return *size = p->cubin.size(), NVRTC_SUCCESS; }),
        ENTRY(nvrtcGetCUBIN,
              [](nvrtcProgram p, char* to) { return p->cubin.copy(to, p->cubin.size()), NVRTC_SUCCESS; }),
        ENTRY(nvrtcGetProgramLogSize, [](nvrtcProgram, size_t* size) { return *size = 1, NVRTC_SUCCESS; }),
        ENTRY(nvrtcGetProgramLog, [](nvrtcProgram, char* to) { return *to = '\0', NVRTC_SUCCESS; })};
    const std::lock_guard lock(immortal<std::recursive_mutex>());
    return immortal<settings>().nvrtc == nvrtc_state::missing ? nullptr : entries.at(name);
}
