// Limits, ranges and overlaps of operands.
#include "operands.hpp"

#include <algorithm>
#include <limits>

namespace standin {
namespace {

constexpr std::int64_t int_max = std::numeric_limits<int>::max();

// XsyevBatched fails near twice this. No limit is documented for the others, which is not to say there is none.
constexpr std::int64_t largest_batch = 16384;

// Never zero, so that forgetting the host workspace always shows.
constexpr std::size_t host_workspace_bytes = 96;

}  // namespace

void require_extents(const char* name, extents e, std::int64_t count) {
    require(count > 0, "the batch", "is empty");
    require(count <= largest_batch, "the batch", "has more than 16384 items");
    require(e.rows > 0 && e.cols > 0, name, "is empty");
    require(e.ld >= e.rows, name, "has a leading dimension below its number of rows");
    require(e.ld <= int_max / e.cols / count, name, "spans more elements than an int can count");
}

int workspace_elements(const char* name, extents e, std::int64_t count, bool vectors, std::int64_t extra_for_each) {
    require_extents(name, e, count);
    // Grows with every argument, so that a size asked for one problem does not serve a larger one.
    const std::int64_t elements = ((vectors ? 2 : 1) * e.rows * e.cols + 8 + extra_for_each) * count;
    require(elements <= int_max, "the workspace", "has more elements than an int can count");
    return static_cast<int>(elements);
}

void operands::claim(const char* name, const void* data, extents e, std::size_t element_size, bool written) {
    const std::size_t column = static_cast<std::size_t>(e.rows) * element_size;
    const std::size_t step = static_cast<std::size_t>(e.ld) * element_size;
    const std::size_t span = static_cast<std::size_t>(e.cols - 1) * step + column;
    const auto begin = reinterpret_cast<std::uintptr_t>(data);

    arena::block& block = arena::block_holding(name, data, span);
    // CUDA aligns a complex number to its whole size, which std::complex does not.
    require(begin % element_size == 0, name, "is misaligned");
    require(block.device == current_device(), name, "is on another device");
    block.use(name, stream_, written);

    // Column by column, since blocks of one matrix interleave without overlapping.
    const std::size_t piece = step == column ? span : column;
    for (std::size_t offset = 0; offset < span; offset += std::max(step, piece)) {
        intervals_.push_back({begin + offset, begin + offset + piece, name, written});
    }
}

void operands::workspace(void* data, std::int64_t given, std::int64_t needed, std::size_t element_size) {
    require(given >= needed, "the workspace", "is smaller than its query asked for");
    // The routine may use all that it is told of, but wrecking a large pooled buffer on each call would be slow.
    claim("the workspace", data, {given, 1, given}, element_size, true);
    scratch_.device = data;
    scratch_.device_bytes = static_cast<std::size_t>(needed) * element_size;
}

void operands::workspace(const workspaces& given, std::int64_t needed, std::size_t element_size) {
    workspace(given.device, static_cast<std::int64_t>(given.device_bytes / element_size), needed, element_size);
    require_host("the host workspace", given.host);
    require(given.host_bytes >= host_workspace_bytes, "the host workspace", "is smaller than its query asked for");
    scratch_.host = given.host;
    scratch_.host_bytes = host_workspace_bytes;
}

void operands::seal() {
    std::sort(intervals_.begin(), intervals_.end(), [](const auto& a, const auto& b) { return a.begin < b.begin; });
    interval furthest{};
    interval furthest_written{};
    for (const interval& next : intervals_) {
        const interval& rival = next.written ? furthest : furthest_written;
        if (next.begin < rival.end) refuse(next.name, (std::string("overlaps ") + rival.name).c_str());
        if (next.end > furthest.end) furthest = next;
        if (next.written) furthest_written = next;
    }

    if (scratch_.device != nullptr) poison(scratch_.device, scratch_.device_bytes);
    if (scratch_.host != nullptr) {
        poison(scratch_.host, scratch_.host_bytes);
        hold_host_memory(stream_, scratch_.host, scratch_.host_bytes);
    }
}

void answer_elements(int* result, int elements) {
    require_host("lwork", result);
    *result = elements;
}

void answer_bytes(std::size_t* device, std::size_t* host, int elements, cudaDataType type) {
    require_host("workspaceInBytesOnDevice", device);
    require_host("workspaceInBytesOnHost", host);
    with_type(type, [&](auto element) { *device = static_cast<std::size_t>(elements) * sizeof(element); });
    *host = host_workspace_bytes;
}

char letter(cublasFillMode_t uplo) {
    require(uplo == CUBLAS_FILL_MODE_LOWER || uplo == CUBLAS_FILL_MODE_UPPER, "uplo", "is neither LOWER nor UPPER");
    return uplo == CUBLAS_FILL_MODE_LOWER ? 'L' : 'U';
}

char letter(cublasOperation_t op) {
    switch (op) {
        case CUBLAS_OP_N: return 'N';
        case CUBLAS_OP_T: return 'T';
        case CUBLAS_OP_C: return 'C';
        default: refuse("the operation", "is none of N, T and C");
    }
}

char letter(cusolverEigMode_t job) {
    require(job == CUSOLVER_EIG_MODE_VECTOR || job == CUSOLVER_EIG_MODE_NOVECTOR, "the job", "is unknown");
    return job == CUSOLVER_EIG_MODE_VECTOR ? 'V' : 'N';
}

cudaDataType real_type(cudaDataType type) { return type == CUDA_R_32F || type == CUDA_C_32F ? CUDA_R_32F : CUDA_R_64F; }

}  // namespace standin
