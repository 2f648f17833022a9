#include "inventory/gpfs/dialect_inference.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "core/base/parallel.h"
#include "core/base/string_util.h"

namespace hivize {
namespace {

constexpr int64_t kLogBytesPerThread = 24 * kMiB;

// What the start of a file shows without decoding any entry.
struct LogHeader {
  std::vector<std::string> names;
  int64_t line_count = 0;
  bool is_all_crlf = true;
};

LogHeader ReadLogHeader(const LogFile& file, const TextBlock& prefix) {
  LogHeader header;
  bool has_entries = false;
  ForEachLine(file, prefix, [&](std::string_view text, int64_t offset) {
    ++header.line_count;
    header.is_all_crlf &= text.ends_with('\r');
    const LogLine line = TokenizeLogLine(text);
    has_entries |= line.kind == LogLine::Kind::kEntry;
    if (has_entries) return;
    if (line.kind == LogLine::Kind::kComment) {
      header.names = ParseFieldsComment(line.show).value_or(header.names);
    }
    if (line.kind == LogLine::Kind::kRecord) {
      Fail(
          "{}: this log is in the record format, and only the file-list format can be read; add an EXTERNAL "
          "LIST rule to the policy, and run mmapplypolicy with -I defer -f PREFIX",
          file.FormatLocation(offset));
    }
  });
  return header;
}

template <class Failure>
std::vector<int> ResolvePositions(const std::vector<std::string>& names, std::string_view origin,
                                  ShowFields& fields) {
  std::vector<int> positions;
  for (const std::string& name : names) {
    if (TrimWhitespace(name).empty()) Fail<Failure>("{} has an empty name", origin);
    const int field = FindOrAddField(fields, ResolveShowField(TrimWhitespace(name), fields));
    if (std::ranges::contains(positions, field)) {
      Fail<Failure>("{} has {} twice", origin, QuoteValue(fields[field].name));
    }
    if (fields.size() > kMaxShowFields) {
      Fail<Failure>("{} exceeds the limit of {} names", origin, kMaxShowFields);
    }
    positions.push_back(field);
  }
  return positions;
}

void ApplyLogHeaders(std::span<const LogHeader> headers, const std::vector<std::string>& show_fields,
                     std::span<LogFile> files, ShowFields& fields) {
  std::vector<int> positions =
      ResolvePositions<UsageError>(show_fields, FormatMessage("[[show_fields]]"), fields);
  const bool are_all_crlf = std::ranges::all_of(headers, &LogHeader::is_all_crlf);
  for (size_t i = 0; i < files.size(); ++i) {
    const LogHeader& header = headers[i];
    // In a chunk of one line, the CR could also be the last byte of the path.
    files[i].has_crlf = header.is_all_crlf && (header.line_count > 1 || are_all_crlf);
    if (show_fields.empty() && !header.names.empty()) {
      positions =
          ResolvePositions<Error>(header.names, files[i].input.name + ": the '# fields:' comment", fields);
    }
    // Only a log's first chunk has the comment.
    files[i].positions = positions;
  }
  for (LogFile& file : files) {
    if (file.positions.empty()) file.positions = positions;
  }
}

// Parses the entries in `block`, and returns the number of valid ones that have a SHOW.
int64_t ParseSampleBlock(const LogFile& file, const TextBlock& block, LogEntryParser& parser,
                         std::vector<std::string>* paths) {
  int64_t show_count = 0;
  ForEachLine(file, block, [&](std::string_view text, int64_t /*offset*/) {
    const LogLine line = TokenizeLogLine(text);
    if (line.kind != LogLine::Kind::kEntry) return;
    try {
      const LogEntry entry = parser.Parse(line);
      if (paths != nullptr && entry.path.starts_with('/')) paths->emplace_back(entry.path);
      show_count += line.show.empty() ? 0 : 1;
    } catch (const BadLogLine&) {
      return;
    }
  });
  return show_count;
}

void MergeIntoDialect(const LogEntryParser& parser, LogDialect& dialect) {
  for (const ShowField& field : parser.show_parser().fields()) FindOrAddField(dialect.fields, field);
  if (dialect.fields.size() > kMaxShowFields) {
    Fail("the log exceeds the limit of {} SHOW fields", kMaxShowFields);
  }
  dialect.evidence.Merge(parser.evidence());
}

}  // namespace

LogDialect InferDialectFromSample(std::span<LogFile> files, const LogOptions& options,
                                  ShowFields initial_fields, std::vector<std::string>* paths) {
  const int64_t sample_bytes = ComputeSampleBytes(std::ssize(files));
  MemoryBudget memory(kLogBytesPerThread);
  std::vector<LogHeader> headers;
  for (const LogFile& file : files) {
    ThrowIfCancelled();
    headers.push_back(ReadLogHeader(file, file.ReadPrefix(sample_bytes, memory)));
  }
  LogDialect dialect{.fields = std::move(initial_fields), .escape = options.escape};
  ApplyLogHeaders(headers, options.show_fields, files, dialect.fields);

  const LogFile* unnamed_file = nullptr;
  int64_t show_count = 0;
  bool has_positional_values = false;
  const LogFile* named_file = nullptr;
  for (const LogFile& file : files) {
    ThrowIfCancelled();
    LogEntryParser parser(dialect, file.positions, memory);
    show_count += ParseSampleBlock(file, file.ReadPrefix(sample_bytes, memory), parser, paths);
    MergeIntoDialect(parser, dialect);
    if (unnamed_file == nullptr && parser.show_parser().rejected_unnamed_values()) unnamed_file = &file;
    if (named_file == nullptr && parser.show_parser().parsed_named_values()) named_file = &file;
    has_positional_values |= parser.show_parser().parsed_positional_values();
  }
  if (!options.show_fields.empty() && named_file != nullptr && !has_positional_values) {
    Fail<UsageError>(
        "[[show_fields]] names positional SHOW values, but {} has named fields (KEY=VALUE); omit "
        "[[show_fields]]",
        named_file->input.name);
  }
  if (unnamed_file != nullptr && show_count == 0) {
    Fail("{}: the SHOW values have no names; list them in order, as in [[show_fields]] size,modify,uid",
         unnamed_file->input.name);
  }
  return dialect;
}

void InferDialectFromAllLines(std::span<const LogFile> files, int thread_count, int64_t memory_limit_bytes,
                              LogDialect& dialect) {
  thread_count =
      static_cast<int>(std::clamp<int64_t>(memory_limit_bytes / kLogBytesPerThread, 1, thread_count));
  std::deque<MemoryBudget> budgets;
  for (int i = 0; i < thread_count; ++i) budgets.emplace_back(memory_limit_bytes / thread_count);
  const LogDialect initial_dialect = dialect;
  LogSplitter splitter(files);
  std::mutex mutex;
  RunWorkers(thread_count, [&](int worker) {
    std::unique_lock lock(mutex);
    const std::optional<LogSplit> split = splitter.Next(budgets[worker]);
    if (!split) return false;
    lock.unlock();
    const LogFile& file = files[split->file_index];
    LogEntryParser parser(initial_dialect, file.positions, budgets[worker]);
    split->read([&](const TextBlock& block) {
      ThrowIfCancelled();
      ParseSampleBlock(file, block, parser, nullptr);
    });
    lock.lock();
    MergeIntoDialect(parser, dialect);
    return true;
  });
  // The column order must not depend on thread scheduling.
  std::ranges::sort(std::span(dialect.fields).subspan(initial_dialect.fields.size()), {}, &ShowField::name);
}

}  // namespace hivize
