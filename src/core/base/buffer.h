#pragma once

#include <arrow/buffer.h>
#include <arrow/memory_pool.h>

#include <algorithm>
#include <cassert>
#include <cstring>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "core/base/error.h"

namespace hivize {

// The bytes past the end of a Buffer that may be read or overwritten, so that hot loops can copy whole words.
inline constexpr int64_t kPaddingBytes = 64;

// A growable array in a memory pool. Unlike std::vector, it leaves new elements uninitialized.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  explicit Buffer(arrow::MemoryPool& pool) : pool_(&pool) {}
  Buffer(Buffer&& other) noexcept : pool_(other.pool_) { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() {
    if (data_ != nullptr)
      pool_->Free(reinterpret_cast<uint8_t*>(data_), GetAllocationBytes(capacity_), kAlignment);
  }

  T* data() const { return data_; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }
  T& operator[](int64_t i) const {
    assert(i >= 0 && i < size_);
    return data_[i];
  }
  int64_t size() const { return size_; }
  int64_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  std::span<T> span() const { return {data_, static_cast<size_t>(size_)}; }

  void Clear() { size_ = 0; }
  void Reserve(int64_t capacity) {
    if (capacity > capacity_ || data_ == nullptr) SetCapacity(std::max(capacity, capacity_));
  }
  void ShrinkToFit() { SetCapacity(size_); }
  T* Resize(int64_t size) {
    assert(size >= 0);
    if (size > capacity_ || data_ == nullptr) [[unlikely]] {
      SetCapacity(std::max(size, capacity_ + capacity_ / 2));
    }
    size_ = size;
    return data_;
  }
  // Appends `count` uninitialized elements and returns a pointer to the first.
  T* Extend(int64_t count) {
    const int64_t old_size = size_;
    return Resize(old_size + count) + old_size;
  }
  // Drops the elements from `end` on. Call it after writing fewer elements than Extend appended.
  void TruncateAt(const T* end) {
    assert(end >= data_ && end <= data_ + size_);
    size_ = end - data_;
  }
  void PushBack(const T& value) { *Extend(1) = value; }
  void Append(const void* values, int64_t count) {
    if (count > 0) std::memcpy(Extend(count), values, count * sizeof(T));
  }

  // Returns a non-owning Arrow buffer, which is valid until this buffer is modified.
  std::shared_ptr<arrow::Buffer> WrapInArrowBuffer() const { return arrow::Buffer::Wrap(data_, size_); }
  // Transfers the allocation to an Arrow buffer, and leaves this buffer empty.
  std::shared_ptr<arrow::Buffer> MoveToArrowBuffer() && {
    struct OwningView {
      Buffer owner;
      arrow::Buffer view{reinterpret_cast<const uint8_t*>(owner.data_), owner.size_ * int64_t{sizeof(T)}};
    };
    const auto owning_view = std::make_shared<OwningView>(std::move(*this));
    return {owning_view, &owning_view->view};
  }

 private:
  static constexpr int64_t kAlignment = 16;  // A larger alignment makes small allocations much slower.

  static int64_t GetAllocationBytes(int64_t capacity) {
    return capacity * static_cast<int64_t>(sizeof(T)) + kPaddingBytes;
  }

  [[gnu::noinline]] void SetCapacity(int64_t capacity) {
    auto* bytes = reinterpret_cast<uint8_t*>(data_);
    CheckStatus(bytes == nullptr ? pool_->Allocate(GetAllocationBytes(capacity), kAlignment, &bytes)
                                 : pool_->Reallocate(GetAllocationBytes(capacity_),
                                                     GetAllocationBytes(capacity), kAlignment, &bytes));
    data_ = reinterpret_cast<T*>(bytes);
    capacity_ = capacity;
  }

  void swap(Buffer& other) noexcept {
    std::swap(pool_, other.pool_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  arrow::MemoryPool* pool_;
  T* data_ = nullptr;
  int64_t size_ = 0;
  int64_t capacity_ = 0;
};

using Bytes = Buffer<uint8_t>;

}  // namespace hivize
