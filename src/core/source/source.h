#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/base/memory_budget.h"

namespace hivize {

inline constexpr int kMaxColumnCount = 10'000;

// Receives a batch, which is valid only during the call.
using BatchSink = std::function<void(const arrow::RecordBatch&)>;

// A part of a source that one thread reads, concurrently with other splits.
struct Split {
  std::string origin;       // The file name, for messages.
  int64_t input_bytes = 0;  // This split's part of Source::input_bytes().
  // Passes the rows to the sink in order, in batches of at most a few MiB unless one row is larger.
  std::function<void(const BatchSink&)> read;

  // Routes each batch through `transform`, which passes its result to the sink.
  void Intercept(std::function<void(const arrow::RecordBatch&, const BatchSink&)> transform) {
    read = [transform = std::move(transform), inner = std::move(read)](const BatchSink& sink) {
      inner([&](const arrow::RecordBatch& batch) { transform(batch, sink); });
    };
  }
};

// Thrown by Split::read if a value does not fit the column type that was inferred from a sample.
class InferredSchemaMismatch : public Error {
 public:
  using Error::Error;
};

// A table that is read in splits.
class Source {
 public:
  virtual ~Source() = default;

  // Returns the union of the columns of all splits. A batch uses the same names, but may lack columns, order
  // them differently, have a narrower type, or encode strings as a dictionary.
  virtual std::shared_ptr<arrow::Schema> schema() const = 0;

  // Returns the size on disk, by which progress is measured.
  virtual int64_t input_bytes() const = 0;

  // Allows batches to omit all columns except `columns`, which are matched ignoring case.
  virtual void SetProjection(const std::vector<std::string>& /*columns*/) {}

  // Sets the number of reading threads, so that the source can produce enough splits.
  virtual void SetParallelism(int /*thread_count*/) {}

  // Restarts at the first split. Required before the first NextSplit. No split may exist during the call.
  virtual void Rewind() = 0;

  // Returns the next split in input order. Callers serialize the calls, so expensive work belongs in
  // Split::read. The split allocates from `memory`, which has at least 24 MiB; the source itself keeps no
  // allocation from it.
  virtual std::optional<Split> NextSplit(MemoryBudget& memory) = 0;

  // Infers schema() from all rows instead of a sample. InferredSchemaMismatch is not thrown afterwards.
  virtual void InferSchemaFromAllRows(int /*thread_count*/, int64_t /*memory_limit_bytes*/) {}

  // Returns notes for the user on how the input was read. Call it after all rows are read.
  virtual std::vector<std::string> notes() const { return {}; }
};

// Forwards to another source; a subclass overrides what it changes. Does not forward SetProjection, because
// the subclass may rename columns.
class ForwardingSource : public Source {
 public:
  explicit ForwardingSource(Source* borrowed) : inner_(*borrowed) {}
  explicit ForwardingSource(std::unique_ptr<Source> owned) : inner_(*owned), owned_(std::move(owned)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return inner_.schema(); }
  int64_t input_bytes() const override { return inner_.input_bytes(); }
  void SetParallelism(int thread_count) override { inner_.SetParallelism(thread_count); }
  void Rewind() override { inner_.Rewind(); }
  std::optional<Split> NextSplit(MemoryBudget& memory) override { return inner_.NextSplit(memory); }
  void InferSchemaFromAllRows(int thread_count, int64_t memory_limit_bytes) override {
    inner_.InferSchemaFromAllRows(thread_count, memory_limit_bytes);
  }
  std::vector<std::string> notes() const override { return inner_.notes(); }

 protected:
  Source& inner_;

 private:
  std::unique_ptr<Source> owned_;
};

}  // namespace hivize
