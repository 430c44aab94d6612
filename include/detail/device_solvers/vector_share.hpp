// One thread's share of a vector of L-BFGS, in device memory that is set aside for the whole fit.
#pragma once

#include <new>
#include <utility>

#include "../cuda/block_team.hpp"
#include "../solvers/vectors.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

class vector_share;

/// An allocator for the vectors of one thread, which all have the same size. Their entries are interleaved with those
/// of the other threads, so that accesses coalesce.
struct share_pool {
    /// The distance in doubles from one entry to the next, and from one vector to the next.
    index stride, spacing;
    /// The number of entries in this thread's share, and in the whole vector.
    index size, whole_size;
    /// The number of threads that share the problem: one, or a whole block.
    int members;
    block_team team;
    double *first, *unused, *end;
    /// Room for a list of secants for each `vectors::purpose`.
    vectors::secant<vector_share>* lists[2];
    /// The offset of the vector that was freed last, or -1. The first entry of each freed vector holds the offset of
    /// the next.
    index freed = -1;
    bool is_exhausted = false;

    [[nodiscard]] REAM_INLINE double* take() {
        if (freed >= 0) {
            double* const again = first + freed;
            freed = static_cast<index>(*again);
            return again;
        }
        is_exhausted = is_exhausted || unused == end;
        return is_exhausted ? first : (unused += spacing) - spacing;
    }

    REAM_INLINE void give_back(double* entries) {
        if (is_exhausted) return;
        *entries = static_cast<double>(freed);
        freed = entries - first;
    }
};

/// The device's Vector, with the interface of `vectors::whole_vector`.
class vector_share {
public:
    class secants;

    vector_share() = default;
    /// Its entries are not set.
    REAM_INLINE explicit vector_share(share_pool& pool) : pool_(&pool), entries_(pool.take()) {}
    [[gnu::noinline]] REAM_PORTABLE vector_share(const vector_share& other)
        : pool_(other.pool_), entries_(other.empty() ? nullptr : pool_->take()) {
        for (index i = 0; i < size(); ++i) (*this)[i] = other[i];
    }
    REAM_INLINE vector_share(vector_share&& other) noexcept : pool_(other.pool_), entries_(other.entries_) {
        other.entries_ = nullptr;
    }
    REAM_INLINE vector_share& operator=(vector_share other) noexcept {
        clear();
        pool_ = other.pool_;
        entries_ = other.entries_;
        other.entries_ = nullptr;
        return *this;
    }
    REAM_INLINE ~vector_share() { clear(); }

    [[nodiscard, gnu::noinline]] REAM_PORTABLE vector_share zeros() const {
        vector_share made(*pool_);
        for (index i = 0; i < size(); ++i) made[i] = 0;
        return made;
    }

    [[nodiscard]] REAM_INLINE index size() const { return empty() ? 0 : pool_->size; }
    [[nodiscard]] REAM_INLINE index whole_size() const { return pool_->whole_size; }
    [[nodiscard]] REAM_INLINE index position(index i) const {
        return pool_->members == 1 ? i : i * pool_->members + pool_->team.member;
    }
    [[nodiscard]] REAM_INLINE bool empty() const { return entries_ == nullptr; }
    REAM_INLINE void clear() {
        if (!empty()) pool_->give_back(entries_);
        entries_ = nullptr;
    }
    [[nodiscard]] REAM_INLINE double& operator[](index i) { return entries_[i * pool_->stride]; }
    [[nodiscard]] REAM_INLINE double operator[](index i) const { return entries_[i * pool_->stride]; }

    [[nodiscard, gnu::noinline]] REAM_PORTABLE double total(double own) const {
        return pool_->members == 1 ? own : pool_->team.total(own);
    }
    [[nodiscard, gnu::noinline]] REAM_PORTABLE double largest(double own) const {
        return pool_->members == 1 ? own : pool_->team.largest(own);
    }

private:
    share_pool* pool_ = nullptr;
    double* entries_ = nullptr;
};

/// Lists with the same purpose share their storage, so only one of them at a time may hold anything.
class vector_share::secants {
    using secant = vectors::secant<vector_share>;

public:
    REAM_INLINE explicit secants(vectors::purpose use) : use_(use) {}
    secants(const secants&) = delete;
    REAM_INLINE secants& operator=(secants&& other) noexcept {
        clear();
        all_ = other.all_;
        count_ = other.count_;
        other.count_ = 0;
        return *this;
    }
    REAM_INLINE ~secants() { clear(); }

    [[nodiscard]] REAM_INLINE index size() const { return count_; }
    [[nodiscard]] REAM_INLINE secant& operator[](index k) const { return all_[k]; }

    REAM_INLINE void push_back(secant last) {
        all_ = last.s.pool_->lists[static_cast<int>(use_)];
        new (all_ + count_++) secant(std::move(last));
    }
    REAM_INLINE void drop_first() {
        for (index k = 1; k < count_; ++k) all_[k - 1] = std::move(all_[k]);
        all_[--count_].~secant();
    }
    REAM_INLINE void clear() {
        while (count_ > 0) all_[--count_].~secant();
    }

private:
    vectors::purpose use_;
    secant* all_ = nullptr;
    index count_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
