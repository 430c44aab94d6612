// A wrapper of an MPI communicator, with the few collective calls that ream makes.
#pragma once

// Leaves out MPI's C++ bindings, which were withdrawn long ago and need a library of their own.
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif
#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <type_traits>
#include <vector>

#include "../base/errors.hpp"

namespace ream::inline REAM_TARGET::detail::mpi {

class communicator {
public:
    /// `function` is the name of the public function, for error messages.
    communicator(const char* function, MPI_Comm handle) : function_(function), handle_(handle) {
        int started = 0, ended = 0;
        MPI_Initialized(&started);
        MPI_Finalized(&ended);
        if (started == 0 || ended != 0) fail<error>(function, "this must come between MPI_Init and MPI_Finalize");
        if (handle == MPI_COMM_NULL) fail<error>(function, "the communicator is null");
        check(MPI_Comm_rank(handle, &rank_));
        check(MPI_Comm_size(handle, &size_));
    }

    [[nodiscard]] const char* function() const noexcept { return function_; }
    [[nodiscard]] int rank() const noexcept { return rank_; }
    [[nodiscard]] int size() const noexcept { return size_; }

    /// Sums on rank 0, and sends the result to all. MPI_Allreduce need not give every rank the same bits, and an
    /// optimiser could then take different branches on different ranks.
    void sum(std::vector<double>& terms) const {
        constexpr std::size_t most = std::size_t{1} << 26;
        for (std::size_t done = 0; done < terms.size(); done += most) {
            double* const data = terms.data() + done;
            const auto count = static_cast<int>(std::min(most, terms.size() - done));
            check(MPI_Reduce(rank_ == 0 ? MPI_IN_PLACE : data, rank_ == 0 ? data : nullptr, count, MPI_DOUBLE, MPI_SUM,
                             0, handle_));
            check(MPI_Bcast(data, count, MPI_DOUBLE, 0, handle_));
        }
    }

    /// Every rank's record, in the order of the ranks.
    template <class Record>
    [[nodiscard]] std::vector<Record> gather(const Record& mine) const {
        static_assert(std::is_trivially_copyable_v<Record>);
        std::vector<Record> all(static_cast<std::size_t>(size_));
        check(MPI_Allgather(&mine, sizeof mine, MPI_BYTE, all.data(), sizeof mine, MPI_BYTE, handle_));
        return all;
    }

    [[nodiscard]] std::string text_from(int sender, std::string text) const {
        auto length = static_cast<int>(text.size());
        check(MPI_Bcast(&length, 1, MPI_INT, sender, handle_));
        text.resize(static_cast<std::size_t>(length));
        check(MPI_Bcast(text.data(), length, MPI_CHAR, sender, handle_));
        return text;
    }

private:
    void check(int code) const {
        if (code == MPI_SUCCESS) return;
        char reason[MPI_MAX_ERROR_STRING] = {};
        int length = 0;
        MPI_Error_string(code, reason, &length);
        fail<error>(function_, "MPI failed: ", std::string(reason));
    }

    const char* function_;
    MPI_Comm handle_;
    int rank_ = 0, size_ = 1;
};

}  // namespace ream::inline REAM_TARGET::detail::mpi
