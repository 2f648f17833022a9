#include "inventory/gpfs/policy_log.h"

#include <arrow/record_batch.h>

#include <algorithm>

#include "core/base/string_util.h"
#include "core/types/type_coercion.h"
#include "inventory/gpfs/dialect_inference.h"
#include "inventory/gpfs/line_tracker.h"
#include "inventory/gpfs/log_batch_builder.h"

namespace hivize {
namespace {

constexpr int64_t kLogDetectionBytes = 256 * kKiB;
constexpr size_t kMaxSampledLogs = 8;

// The state that all splits of a log share.
struct LogState {
  std::vector<LogFile> files;
  LogOptions options;
  std::string root;
  LogDialect dialect;
  bool is_dialect_final = false;  // The dialect was inferred from every line.
};

// Converts the lines of one split into batches.
class LogSplitReader {
 public:
  LogSplitReader(const LogState& log, LineTracker& tracker, LineTracker::SplitState& state,
                 MemoryBudget& memory, const BatchSink& sink)
      : log_(log),
        file_(log.files[state.file_index]),
        tracker_(tracker),
        state_(state),
        memory_(memory),
        sink_(sink),
        parser_(log.dialect, file_.positions, memory) {}

  void Read(const LogSplit& log_split) {
    log_split.read([&](const TextBlock& block) {
      const size_t complete_bytes =
          ForEachLine(file_, block, [&](std::string_view text, int64_t offset) { ReadLine(text, offset); });
      if (complete_bytes < block.text().size())
        ReadUnterminatedLine(block.text().substr(complete_bytes), block.offset + complete_bytes);
    });
    Flush();
    tracker_.CloseSplit();
  }

 private:
  void ReadLine(std::string_view text, int64_t offset) {
    ++state_.line_count;
    const LogLine line = TokenizeLogLine(text);
    if (line.kind == LogLine::Kind::kIgnored) return;
    if (line.kind == LogLine::Kind::kComment) return ReadComment(line.show, text, offset);
    try {
      const LogEntry entry = parser_.Parse(line);
      AppendRow(entry, offset);
      if (text.ends_with('\r') && entry.path.ends_with('\r') && !entry.path.ends_with("/Icon\r")) {
        state_.has_ambiguous_cr = true;
      }
    } catch (const BadLogLine& error) {
      std::string problem = error.what();
      if (offset == 0 && state_.file_index > 0 && line.kind == LogLine::Kind::kUnknown) {
        problem += " (the line may have been divided by split -b)";
      }
      tracker_.SkipBadLine(state_, offset, text, std::move(problem));
    }
    if (batch_ && batch_->is_full()) Flush();
  }

  void AppendRow(const LogEntry& entry, int64_t offset) {
    if (entry.values.size() > log_.dialect.fields.size()) {
      Fail<InferredSchemaMismatch>("{}: the SHOW field {} is not in the sampled lines", file_.input.name,
                                   QuoteValue(parser_.show_parser().fields().back().name));
    }
    if (entry.is_ambiguous) RejectAmbiguousEscape(entry.path, offset);
    if (!batch_) batch_.emplace(log_.dialect.fields, log_.root, memory_);
    batch_->Append(entry);
    ++state_.row_count;
  }

  [[noreturn]] void RejectAmbiguousEscape(std::string_view path, int64_t offset) const {
    const std::string problem = FormatMessage(
        "cannot determine whether %XX is an escape or literal text in the entry for {}; set [[escape]] to "
        "percent if the policy has ESCAPE '%', and otherwise to none",
        QuoteValue(path));
    if (!log_.is_dialect_final) Fail<InferredSchemaMismatch>("{}: {}", file_.input.name, problem);
    Fail("{}: {}", file_.FormatLocation(offset), problem);
  }

  void ReadComment(std::string_view comment, std::string_view text, int64_t offset) {
    if (const auto row_count = ParseEndComment(comment)) state_.AddEndComment(text, *row_count);
    const std::optional<std::vector<std::string>> names = ParseFieldsComment(comment);
    if (!names || file_.positions.empty() || !log_.options.show_fields.empty()) return;
    const auto get_field = [&](int position) { return log_.dialect.fields[position]; };
    const auto resolve_field = [&](const std::string& name) {
      return ResolveShowField(name, log_.dialect.fields);
    };
    if (!std::ranges::equal(*names, file_.positions, {}, resolve_field, get_field)) {
      Fail("{}: the fields change at this comment; pass each log as a separate file",
           file_.FormatLocation(offset));
    }
  }

  // The path may be truncated, so the line does not become a row even if it parses.
  void ReadUnterminatedLine(std::string_view text, int64_t offset) {
    ++state_.line_count;
    const std::string padded_line = std::string(text) + '\n' + std::string(kPaddingBytes, 0);
    const LogLine line = TokenizeLogLine(std::string_view(padded_line).substr(0, text.size()));
    if (line.kind == LogLine::Kind::kComment && ParseEndComment(line.show)) {
      return ReadComment(line.show, text, offset);
    }
    const std::string problem = "the last line has no line ending, so the log is truncated";
    // The remainder, at the start of the next file, could parse as a complete line.
    if (state_.file_index + 1 < log_.files.size()) {
      Fail("{}: {}; if these are chunks from split -b, join them with cat, or create them with split -l",
           file_.FormatLocation(offset), problem);
    }
    tracker_.SkipBadLine(state_, offset, text, problem);
  }

  void Flush() {
    if (batch_) sink_(*batch_->Finish());
    batch_.reset();
  }

  const LogState& log_;
  const LogFile& file_;
  LineTracker& tracker_;
  LineTracker::SplitState& state_;
  MemoryBudget& memory_;
  const BatchSink& sink_;
  LogEntryParser parser_;
  std::optional<LogBatchBuilder> batch_;
};

class LogSource final : public PolicyLogSource {
 public:
  explicit LogSource(LogState log) : log_(std::move(log)) { Rewind(); }

  std::shared_ptr<arrow::Schema> schema() const override { return MakeLogSchema(log_.dialect.fields); }

  int64_t input_bytes() const override { return splitter_->total_bytes(); }

  void Rewind() override {
    splitter_.emplace(log_.files);
    tracker_.emplace(log_.files, log_.options.max_bad_lines);
  }

  std::optional<Split> NextSplit(MemoryBudget& memory) override {
    std::optional<LogSplit> log_split = splitter_->Next(memory);
    if (!log_split) {
      tracker_->MarkAllSplitsOpened();
      return std::nullopt;
    }
    LineTracker::SplitState& state = tracker_->OpenSplit(log_split->file_index);
    return Split{log_.files[log_split->file_index].input.name, log_split->input_bytes,
                 [this, &state, &memory, log_split = *log_split](const BatchSink& sink) {
                   LogSplitReader(log_, *tracker_, state, memory, sink).Read(log_split);
                 }};
  }

  void InferSchemaFromAllRows(int thread_count, int64_t memory_limit_bytes) override {
    InferDialectFromAllLines(log_.files, thread_count, memory_limit_bytes, log_.dialect);
    log_.is_dialect_final = true;
    Rewind();
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> notes;
    if (log_.dialect.evidence.has_raw_bytes) {
      notes.push_back(
          FormatMessage("some paths contain bytes that ESCAPE '%' always encodes, so % was read as literal "
                        "text (see [[escape]])"));
    }
    if (tracker_->has_ambiguous_cr()) {
      notes.emplace_back("only some lines end in CRLF, so their CR was kept as the last byte of the path");
    }
    return notes;
  }

  std::vector<std::string> GetBadLines() const override { return tracker_->bad_lines(); }

 private:
  LogState log_;
  std::optional<LogSplitter> splitter_;
  std::optional<LineTracker> tracker_;
};

// Returns the text columns of `schema` that have a GPFS attribute name, which GetShowField would rename.
ShowFields FindGpfsTextFields(const arrow::Schema& schema) {
  ShowFields fields;
  for (const auto& column : schema.fields()) {
    const std::string name = ToLowercase(column->name());
    if (IsTextType(column->type()) && GetGpfsName(GetShowField(name).name) == name) fields.push_back({name});
  }
  return fields;
}

}  // namespace

bool IsPolicyLog(const InputFile& file) {
  MemoryBudget memory(2 * kLogDetectionBytes + 4 * kMiB);
  const LogFile log(file);
  TextBlock prefix = log.ReadPrefix(kLogDetectionBytes, memory);
  // A Parquet file can contain any text.
  if (prefix.text().starts_with("PAR1")) return false;
  prefix.bytes.PushBack('\n');
  bool has_entry = false;
  bool has_comment = false;
  bool has_unknown_line = false;
  ForEachLine(log, prefix, [&](std::string_view text, int64_t offset) {
    const LogLine::Kind kind = TokenizeLogLine(text).kind;
    const bool is_truncated = offset + std::ssize(text) == kLogDetectionBytes;
    has_entry |= kind == LogLine::Kind::kEntry || kind == LogLine::Kind::kRecord;
    has_unknown_line |= kind == LogLine::Kind::kUnknown && !is_truncated;
    has_comment |= !TrimWhitespace(text).empty() && kind != LogLine::Kind::kUnknown;
  });
  // A log's last chunk may have only comments and status lines.
  return has_entry || (has_comment && !has_unknown_line);
}

std::vector<std::string> SamplePolicyLogPaths(const std::vector<InputFile>& files,
                                              const LogOptions& options) {
  std::vector<LogFile> sampled_files;
  const size_t count = std::min(files.size(), kMaxSampledLogs);
  sampled_files.reserve(count);
  for (size_t i = 0; i < count; ++i) sampled_files.emplace_back(files[i * files.size() / count]);
  std::vector<std::string> paths;
  InferDialectFromSample(sampled_files, options, {}, &paths);
  return paths;
}

std::unique_ptr<PolicyLogSource> OpenPolicyLog(std::vector<InputFile> files, const LogOptions& options,
                                               std::string root, const arrow::Schema* dataset_schema) {
  LogState log{.options = options, .root = std::move(root)};
  for (InputFile& file : files) log.files.emplace_back(std::move(file));
  log.dialect = InferDialectFromSample(
      log.files, options, dataset_schema != nullptr ? FindGpfsTextFields(*dataset_schema) : ShowFields());
  return std::make_unique<LogSource>(std::move(log));
}

}  // namespace hivize
