#include "core/format/csv/csv_source.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fcntl.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <set>

#include "core/base/parallel.h"
#include "core/base/string_util.h"
#include "core/format/csv/csv_parser.h"
#include "core/format/csv/csv_sniffer.h"
#include "core/format/csv/csv_splitter.h"
#include "core/format/csv/decimal_mark.h"
#include "core/format/csv/formula_escape.h"
#include "core/format/csv/header_detection.h"
#include "core/io/file.h"
#include "core/io/process.h"
#include "core/types/number_collisions.h"
#include "core/types/type_inference.h"
#include "core/types/value_pattern.h"

namespace hivize {
namespace {

constexpr int64_t kSampleMemoryBytes = 64 * kMiB;
constexpr int64_t kTextBytesPerThread = 32 * kMiB;
// For all columns together, in each thread. A value takes about 80 bytes.
constexpr size_t kMaxComparedValues = 100'000;

struct CsvColumn {
  std::string name;
  bool is_named = false;  // A column with neither a name in a header nor a value is omitted.
  std::optional<TextParser> declared;
  std::optional<ColumnSpec> target;  // The type in the schema file, or else in the dataset.
  TypeInference inference;
  NumberCollisionDetector collision_detector;
  bool has_colliding_numbers = false;

  void Declare(const ColumnSpec& spec) {
    declared.emplace(target.emplace(spec), TextParser::Strictness::kLenient);
  }
  const std::shared_ptr<arrow::DataType>& type() const {
    return declared ? declared->type() : inference.type();
  }
  bool exists() const { return is_named || type()->id() != arrow::Type::NA; }
};

struct CsvFile {
  TextFile text;
  CsvLayout layout;
  std::vector<int> column_indices;  // For each cell of a row, the index of its column in the source.
};

struct CsvFileBlock {
  const CsvFile* file;
  TextBlock block;
};

// Except in a semicolon-delimited file, 1,2 is as likely a list as a number, unless `preferred` is numeric.
DecimalMark ChooseDecimalMark(char delimiter, const arrow::DataType* preferred) {
  if (delimiter == ';') return DecimalMark::kProbablyComma;
  const bool is_number =
      preferred != nullptr && (arrow::is_numeric(*preferred) || arrow::is_decimal(*preferred));
  return delimiter != ',' && is_number ? DecimalMark::kEither : DecimalMark::kPoint;
}

// Returns the `null_values` option with the `current` and `added` values, shell-quoted, for use in advice.
std::string FormatNullValuesOption(const std::vector<std::string>& current, std::set<std::string> added) {
  added.insert_range(current);
  return FormatMessage("[[null_values]] {}", QuoteShellWords({fmt::to_string(fmt::join(added, ","))}));
}

std::optional<std::string> DescribeInferredType(const CsvColumn& column,
                                                const std::string& null_values_option) {
  const std::string subject = "column " + QuoteValue(column.name);
  const auto& collision = column.collision_detector.collision();
  if (const std::set<std::string> placeholders = column.inference.GetBlockingPlaceholders();
      !placeholders.empty()) {
    return fmt::format("{} is kept as text because of '{}'; if that means NULL, add {}", subject,
                       *placeholders.begin(), null_values_option);
  }
  if (const std::optional<std::string> value = column.inference.GetBlockingValue()) {
    return FormatMessage("{} is kept as text because of {}; [[schema]] can give a type and format", subject,
                         QuoteValue(*value));
  }
  if (column.has_colliding_numbers) {
    return FormatMessage(
        "{} is kept as text because {} and {} would become the same number; [[schema]] can give a type",
        subject, QuoteValue(collision->first), QuoteValue(collision->second));
  }
  if (column.inference.IsInferredDouble() && column.collision_detector.has_mixed_styles()) {
    return FormatMessage(
        "{} mixes number formats, as versions and codes do, and double does not keep them; [[schema]] can "
        "declare it as string",
        subject);
  }
  return std::nullopt;
}

// `text` starts at `offset` in the file.
void ForEachCsvBatch(const CsvFile& file, std::string_view text, int64_t offset, MemoryBudget& memory,
                     const std::function<void(const CsvRows&)>& sink) {
  try {
    ParseCsvRows(text, file.layout, memory, sink);
  } catch (const LineError& problem) {
    throw Error(file.text.DescribeError(problem, offset));
  }
}

// Compares up to `max_value_count` distinct numbers in each column.
void InferColumnTypes(const CsvFile& file, std::string_view text, int64_t offset, size_t max_value_count,
                      MemoryBudget& memory, std::vector<CsvColumn>& columns) {
  ForEachCsvBatch(file, text, offset, memory, [&](const CsvRows& rows) {
    for (int index = 0; index < std::ssize(file.column_indices); ++index) {
      CsvColumn& column = columns[file.column_indices[index]];
      if (column.declared) continue;
      column.inference.Observe(rows.column(index), memory);
      if (max_value_count > 0 && column.inference.MayBecomeDouble())
        column.collision_detector.AddValues(rows.column(index), max_value_count);
    }
  });
}

void RejectErrorCells(const CsvRows& rows, Cells cells, const std::string& column) {
  const auto cell = std::ranges::find_if(cells, IsErrorCell);
  if (cell == cells.end()) return;
  rows.RejectRow(
      cell - cells.begin(),
      fmt::format("column {} contains the error {}; correct or clear that cell", QuoteValue(column), *cell));
}

ParsedCells ParseCsvColumn(const CsvColumn& column, const CsvRows& rows, Cells cells, const CsvLayout& layout,
                           bool has_options, MemoryBudget& memory) {
  const char delimiter = layout.dialect.delimiter;
  if (const auto ambiguous =
          column.target ? FindAmbiguousNumber(cells, delimiter, *column.target) : std::nullopt) {
    rows.RejectRow(ambiguous->row, ambiguous->message);
  }
  if (!column.declared) return column.inference.Parse(cells, memory);
  ParsedCells parsed = column.declared->Parse(cells, memory);
  if (parsed.values != nullptr) return parsed;
  const TextParser parser(InferDecimalComma(cells, delimiter, *column.target),
                          TextParser::Strictness::kLenient);
  parsed = parser.Parse(cells, memory);
  if (parsed.values != nullptr) return parsed;
  std::string problem = parser.DescribeParseError(cells[parsed.error_index]);
  if (const std::string cell(TrimWhitespace(cells[parsed.error_index]));
      has_options && IsNullPlaceholder(cell) && !std::ranges::contains(layout.null_values, cell)) {
    problem += "; if it means NULL, add " + FormatNullValuesOption(layout.null_values, {cell});
  }
  rows.RejectRow(parsed.error_index, problem);
  std::unreachable();  // GCC ignores [[noreturn]] on a virtual function.
}

class CsvSource final : public Source {
 public:
  CsvSource(std::vector<InputFile> inputs, const CsvOptions& options) : options_(options) {
    CsvSniffer sniffer(options);
    MemoryBudget memory(kSampleMemoryBytes);
    const int64_t sample_bytes = ComputeSampleBytes(std::ssize(inputs));
    for (InputFile& input : inputs) {
      ThrowIfCancelled();
      input_bytes_ += File(input.path, O_RDONLY).Stat().st_size;
      TextFile text{std::move(input), options.encoding};
      if (auto sample = sniffer.Sniff(text, sample_bytes)) {
        AddFile(std::move(text), std::move(*sample), memory);
      }
    }
  }

  std::shared_ptr<arrow::Schema> schema() const override {
    arrow::FieldVector fields;
    for (const CsvColumn& column : columns_) {
      if (column.exists()) fields.push_back(arrow::field(column.name, column.type()));
    }
    return arrow::schema(std::move(fields));
  }

  int64_t input_bytes() const override { return input_bytes_; }

  void Rewind() override {
    reader_.reset();
    next_file_index_ = 0;
  }

  std::optional<Split> NextSplit(MemoryBudget& memory) override {
    std::shared_ptr<const CsvFileBlock> next = ReadNextBlock(memory);
    if (next == nullptr) return std::nullopt;
    return Split{
        next->file->text.input.name, next->block.input_bytes, [this, next, &memory](const BatchSink& sink) {
          ForEachCsvBatch(*next->file, next->block.text(), next->block.offset, memory,
                          [&](const CsvRows& rows) { sink(*ConvertRows(*next->file, rows, memory)); });
        }};
  }

  void InferSchemaFromAllRows(int thread_count, int64_t memory_limit_bytes) override {
    thread_count =
        static_cast<int>(std::clamp<int64_t>(memory_limit_bytes / kTextBytesPerThread, 1, thread_count));
    try {
      InferFromAllRows(thread_count, memory_limit_bytes / thread_count);
    } catch (const MemoryLimitExceeded&) {
      if (thread_count == 1) throw;
      InferFromAllRows(1, memory_limit_bytes);
    }
    for (CsvColumn& column : columns_) {
      column.collision_detector.ReleaseValues();
      if (!column.inference.IsInferredDouble() || !column.collision_detector.collision()) continue;
      column.inference.ExcludeDoubles();
      column.has_colliding_numbers = true;
    }
    has_seen_all_rows_ = true;
    Rewind();
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> notes;
    if (titled_file_count_ > 0) {
      const std::string others = fmt::format(
          ", and likewise in {}", FormatCount(titled_file_count_ - 1, "other file", "other files"));
      notes.push_back(first_title_note_ + (titled_file_count_ > 1 ? others : ""));
    }
    std::vector<std::string> unused_names;
    for (const ColumnSpec& spec : options_.declared) {
      if (!index_by_name_.contains(ToLowercase(spec.name))) unused_names.push_back(QuoteValue(spec.name));
    }
    if (!options_.is_tab && !unused_names.empty()) {
      notes.push_back(FormatMessage("[[schema]] declares columns that no text file has: {}",
                                    fmt::join(unused_names, ", ")));
    }
    if (has_padded_rows_)
      notes.push_back(
          FormatMessage("some rows have fewer cells than [[columns]] has names; the missing cells are NULL"));
    if (has_null_lines_) notes.emplace_back("empty lines in a file of one column are read as NULL");
    std::set<std::string> placeholders;
    for (const CsvColumn& column : columns_) placeholders.merge(column.inference.GetBlockingPlaceholders());
    const std::string null_values_option = FormatNullValuesOption(options_.null_values, placeholders);
    for (const CsvColumn& column : columns_) {
      if (auto note = options_.is_tab ? std::nullopt : DescribeInferredType(column, null_values_option))
        notes.push_back(std::move(*note));
    }
    return notes;
  }

 private:
  void AddFile(TextFile text, CsvSample sample, MemoryBudget& memory) {
    if (sample.title_count > 0 && titled_file_count_++ == 0) {
      first_title_note_ = FormatSkippedTitlesNote(sample.title_count, text.input.name, !options_.no_header);
    }
    CsvFile& file = files_.emplace_back(std::move(text), std::move(sample.layout));
    std::vector<std::string> names = file.layout.names;
    std::ranges::copy(options_.columns, names.begin());
    for (const std::string& header_name : names) {
      std::string name =
          header_name.empty() ? fmt::format("column_{}", file.column_indices.size() + 1) : header_name;
      while (header_name.empty() &&
             std::ranges::any_of(names, [&](auto& other) { return EqualsIgnoringCase(other, name); })) {
        name += '_';
      }
      file.column_indices.push_back(FindOrAddColumn(name, file));
      CsvColumn& column = columns_[file.column_indices.back()];
      column.is_named |= !header_name.empty();
      if (options_.is_tab && column.is_named && !column.declared) column.Declare({name, arrow::utf8()});
    }
    InferColumnTypes(file, sample.rows, file.layout.rows_offset, /*max_value_count=*/0, memory, columns_);
  }

  int FindOrAddColumn(const std::string& name, const CsvFile& file) {
    const auto [entry, is_new] = index_by_name_.try_emplace(ToLowercase(name), columns_.size());
    if (!is_new) return entry->second;
    if (columns_.size() == kMaxColumnCount) {
      Fail("{}: with this file there are over {} columns, the limit", file.text.input.name,
           FormatCount(kMaxColumnCount));
    }
    std::shared_ptr<arrow::DataType> preferred;
    for (int i = 0; options_.preferred != nullptr && i < options_.preferred->num_fields(); ++i) {
      const arrow::Field& field = *options_.preferred->field(i);
      if (EqualsIgnoringCase(field.name(), name)) preferred = field.type();
    }
    CsvColumn column{.name = name,
                     .inference = TypeInference(
                         preferred, ChooseDecimalMark(file.layout.dialect.delimiter, preferred.get()))};
    if (preferred) column.target = {name, preferred};
    if (options_.is_tab) column.inference.AllowOnlyText();
    for (const ColumnSpec& spec : options_.declared) {
      if (!options_.is_tab && EqualsIgnoringCase(spec.name, name)) column.Declare(spec);
    }
    columns_.push_back(std::move(column));
    return entry->second;
  }

  // Returns null after the last block. Only one file is open at a time.
  std::unique_ptr<CsvFileBlock> ReadNextBlock(MemoryBudget& memory) {
    while (true) {
      if (std::optional<TextBlock> block = reader_ ? reader_->ReadBlock(memory) : std::nullopt) {
        return std::make_unique<CsvFileBlock>(&files_[next_file_index_ - 1], std::move(*block));
      }
      reader_.reset();
      if (next_file_index_ == files_.size()) return nullptr;
      const CsvFile& file = files_[next_file_index_++];
      reader_.emplace(file.text, file.layout.rows_offset, [&file](std::string_view text, bool is_last) {
        return FindLastRowEnd(text, file.layout.dialect, is_last);
      });
    }
  }

  std::shared_ptr<arrow::RecordBatch> ConvertRows(const CsvFile& file, const CsvRows& rows,
                                                  MemoryBudget& memory) {
    if (rows.has_padded_rows()) has_padded_rows_ = true;
    if (file.column_indices.size() == 1 && file.layout.blank_rows == BlankRowPolicy::kKeepAll &&
        std::ranges::contains(rows.column(0), nullptr, &std::string_view::data))
      has_null_lines_ = true;
    const char delimiter = options_.is_tab ? file.layout.dialect.delimiter : '\0';
    arrow::FieldVector fields;
    arrow::ArrayVector arrays;
    for (int index = 0; index < std::ssize(file.column_indices); ++index) {
      const CsvColumn& column = columns_[file.column_indices[index]];
      const Cells cells = rows.column(index);
      if (options_.is_tab) RejectErrorCells(rows, cells, column.name);
      ParsedCells parsed =
          ParseCsvColumn(column, rows, cells, file.layout, /*has_options=*/!options_.is_tab, memory);
      if (parsed.values != nullptr && !has_seen_all_rows_ && !column.declared &&
          column.inference.IsInferredDouble()) {
        if (const auto row = column.collision_detector.CheckStyle(cells)) parsed = {.error_index = *row};
      }
      if (parsed.values == nullptr) {
        Fail<InferredSchemaMismatch>("{}: {} in column {} does not fit the inferred type {}",
                                     file.text.input.name, QuoteValue(cells[parsed.error_index]),
                                     QuoteValue(column.name), column.type()->ToString());
      }
      if (!column.exists()) continue;
      fields.push_back(AnnotateDelimiter(arrow::field(column.name, column.type()), delimiter));
      arrays.push_back(std::move(parsed.values));
    }
    return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows.row_count(), std::move(arrays));
  }

  void InferFromAllRows(int thread_count, int64_t worker_memory_bytes) {
    std::vector<std::vector<CsvColumn>> worker_columns(thread_count, columns_);
    std::deque<MemoryBudget> budgets;
    while (std::ssize(budgets) < thread_count) budgets.emplace_back(worker_memory_bytes);
    Rewind();
    const size_t max_value_count = kMaxComparedValues / std::max<size_t>(columns_.size(), 1);
    std::mutex reader_mutex;
    RunWorkers(thread_count, [&](int index) {
      std::unique_lock lock(reader_mutex);
      const std::unique_ptr<CsvFileBlock> next = ReadNextBlock(budgets[index]);
      lock.unlock();
      if (next != nullptr) {
        InferColumnTypes(*next->file, next->block.text(), next->block.offset, max_value_count, budgets[index],
                         worker_columns[index]);
      }
      return next != nullptr;
    });
    for (const std::vector<CsvColumn>& columns : worker_columns) {
      for (size_t i = 0; i < columns_.size(); ++i) {
        columns_[i].inference.Merge(columns[i].inference);
        columns_[i].collision_detector.Merge(columns[i].collision_detector, max_value_count);
      }
    }
  }

  CsvOptions options_;
  bool has_seen_all_rows_ = false;
  std::atomic<bool> has_padded_rows_ = false;
  std::atomic<bool> has_null_lines_ = false;
  std::vector<CsvFile> files_;
  std::vector<CsvColumn> columns_;
  std::map<std::string, int> index_by_name_;  // Maps lowercase names to indices in columns_.
  int64_t input_bytes_ = 0;
  int64_t titled_file_count_ = 0;
  std::string first_title_note_;

  size_t next_file_index_ = 0;
  std::optional<BlockReader> reader_;
};

}  // namespace

void ValidateCsvOptions(const CsvOptions& options) {
  const char delimiter = options.delimiter;
  if (delimiter == '"' || delimiter == '\n' || delimiter == '\r' || (delimiter & 0x80) != 0) {
    Fail<UsageError>("[[delimiter]] must be an ASCII character other than a quote or a line end, not {}",
                     QuoteValue({&delimiter, 1}));
  }
  std::set<std::string> seen;
  for (const std::string& name : options.columns) {
    if (name.empty()) Fail<UsageError>("[[columns]] has an empty name");
    if (!seen.insert(ToLowercase(name)).second)
      Fail<UsageError>("[[columns]] has the name {} twice", QuoteValue(name));
  }
}

std::unique_ptr<Source> OpenCsvSource(std::vector<InputFile> files, const CsvOptions& options) {
  return std::make_unique<CsvSource>(std::move(files), options);
}

}  // namespace hivize
