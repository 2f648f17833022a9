#include "cli/row_printer.h"

#include <arrow/array.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <fmt/ranges.h>
#include <parquet/arrow/writer.h>

#include "core/base/percent_encoding.h"
#include "core/base/string_util.h"
#include "core/format/csv/csv_writer.h"
#include "core/types/to_text.h"

namespace hivize {
namespace {

class CsvPrinter final : public RowPrinter {
 public:
  CsvPrinter(const arrow::Schema& schema, std::unique_ptr<Output> output, CsvStyle style)
      : RowPrinter(std::move(output)), style_(style), names_(schema.field_names()) {}
  void AddRows(const arrow::RecordBatch& rows) override {
    AppendCsvRows(rows, style_, pending_lines_);
    has_null_rows_ = has_null_rows_ || (!has_printed_header_ && HasNullRow(rows));
    if (has_printed_header_ || pending_lines_.size() >= kLookaheadBytes) PrintPendingLines();
  }
  void WriteEnd() override { PrintPendingLines(); }

 private:
  // The header is delayed by this many bytes of rows, because its quoting announces a row of NULLs.
  static constexpr size_t kLookaheadBytes = 1 << 20;

  void PrintPendingLines() {
    if (!std::exchange(has_printed_header_, true)) {
      WriteBytes(FormatCsvHeader(names_, style_, has_null_rows_));
    }
    WriteBytes(std::exchange(pending_lines_, ""));
  }

  CsvStyle style_;
  std::vector<std::string> names_;
  std::string pending_lines_;
  bool has_null_rows_ = false;
  bool has_printed_header_ = false;
};

class JsonPrinter final : public RowPrinter {
 public:
  JsonPrinter(const arrow::Schema& schema, std::unique_ptr<Output> output) : RowPrinter(std::move(output)) {
    // Most readers would keep only the last value of a repeated key.
    for (const std::string& name : DeduplicateNames(schema.field_names())) {
      keys_.push_back((keys_.empty() ? "" : ",") + QuoteJsonString(name) + ":");
    }
  }

  void AddRows(const arrow::RecordBatch& rows) override {
    std::vector<std::shared_ptr<arrow::StringArray>> columns;
    for (const auto& column : rows.columns()) columns.push_back(ToJsonText(column));
    std::string text;
    for (int64_t row = 0; row < rows.num_rows(); ++row) {
      text += std::exchange(has_rows_, true) ? ",\n{" : "[\n{";
      for (size_t i = 0; i < columns.size(); ++i) text.append(keys_[i]).append(columns[i]->GetView(row));
      text += '}';
    }
    WriteBytes(text);
  }

  void WriteEnd() override { WriteBytes(has_rows_ ? "\n]\n" : "[]\n"); }

 private:
  std::vector<std::string> keys_;
  bool has_rows_ = false;
};

// Escapes the C0 and C1 control characters in `value`, so that data cannot inject terminal escape sequences.
std::string EscapeControlCharacters(std::string_view value) {
  const std::string text = EncodeInvalidUtf8(value);
  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<uint8_t>(text[i]);
    const size_t length = byte == 0xC2 && static_cast<uint8_t>(text[i + 1]) < 0xA0 ? 2 : 1;
    if (byte >= ' ' && byte != 0x7F && length == 1) {
      escaped += text[i];
      continue;
    }
    const std::string quoted = fmt::format("{:?}", text.substr(i, length));
    escaped += quoted.substr(1, quoted.size() - 2);
    i += length - 1;
  }
  return escaped;
}

// Returns the width of `text` in terminal cells, derived from the padding that fmt adds.
size_t GetDisplayWidth(const std::string& text) {
  const size_t padded_width = 2 * text.size();
  return padded_width - (fmt::formatted_size("{:{}}", text, padded_width) - text.size());
}

class TablePrinter final : public RowPrinter {
 public:
  TablePrinter(const arrow::Schema& schema, std::unique_ptr<Output> output)
      : RowPrinter(std::move(output)), pending_lines_(1) {
    for (const auto& field : schema.fields()) {
      const arrow::Type::type type = field->type()->id();
      pending_lines_[0].push_back(EscapeControlCharacters(field->name()));
      columns_.push_back({.is_number = arrow::is_numeric(type) || arrow::is_decimal(type)});
    }
  }

  void AddRows(const arrow::RecordBatch& rows) override {
    const size_t first = pending_lines_.size();
    pending_lines_.resize(first + rows.num_rows());
    for (const auto& column : rows.columns()) {
      const auto texts = ToText(column);
      for (int64_t row = 0; row < rows.num_rows(); ++row) {
        pending_lines_[first + row].push_back(EscapeControlCharacters((*texts)[row].value_or("NULL")));
      }
    }
    if (pending_lines_.size() > kAlignmentRowCount) PrintPendingLines();
  }

  void WriteEnd() override { PrintPendingLines(); }

 private:
  using Line = std::vector<std::string>;
  struct Column {
    bool is_number;
    size_t width = 0;
  };

  static constexpr size_t kAlignmentRowCount = 1000;
  // A longer value is printed whole, but does not widen the other rows.
  static constexpr size_t kMaxColumnWidth = 120;

  void PrintPendingLines() {
    for (const Line& line : pending_lines_) {
      for (size_t i = 0; i < line.size(); ++i) {
        columns_[i].width = std::clamp(GetDisplayWidth(line[i]), columns_[i].width, kMaxColumnWidth);
      }
    }
    if (!std::exchange(has_header_, true)) {
      Line separator_line;
      for (const Column& column : columns_) separator_line.emplace_back(column.width, '-');
      pending_lines_.insert(pending_lines_.begin() + 1, separator_line);
    }
    std::string text;
    for (Line& line : pending_lines_) {
      for (size_t i = 0; i < line.size(); ++i) {
        const size_t width = columns_[i].is_number || i + 1 < line.size() ? columns_[i].width : 0;
        line[i] = fmt::format(fmt::runtime(columns_[i].is_number ? "{:>{}}" : "{:<{}}"), line[i], width);
      }
      text += fmt::format("{}\n", fmt::join(line, "  "));
    }
    pending_lines_.clear();
    WriteBytes(text);
  }

  std::vector<Column> columns_;
  std::vector<Line> pending_lines_;
  bool has_header_ = false;
};

class ParquetPrinter final : public RowPrinter {
 public:
  ParquetPrinter(const arrow::Schema& schema, std::unique_ptr<Output> output)
      : RowPrinter(std::move(output)),
        writer_(UnwrapResult(parquet::arrow::FileWriter::Open(
            schema, arrow::system_memory_pool(), stream_,
            parquet::WriterProperties::Builder().compression(parquet::Compression::ZSTD)->build()))) {}

  void AddRows(const arrow::RecordBatch& rows) override {
    CheckStatus(writer_->WriteRecordBatch(rows));
    WriteBytes(std::exchange(stream_->pending_bytes, ""));
  }

  void WriteEnd() override {
    CheckStatus(writer_->Close());
    WriteBytes(stream_->pending_bytes);
  }

 private:
  // Buffers the output, so that the footer that Arrow writes during stack unwinding is not printed.
  struct PendingBytesStream final : arrow::io::OutputStream {
    arrow::Status Write(const void* bytes, int64_t size) override {
      pending_bytes.append(static_cast<const char*>(bytes), size);
      position += size;
      return arrow::Status::OK();
    }
    arrow::Result<int64_t> Tell() const override { return position; }
    arrow::Status Close() override { return arrow::Status::OK(); }
    bool closed() const override { return false; }

    std::string pending_bytes;
    int64_t position = 0;
  };

  std::shared_ptr<PendingBytesStream> stream_ = std::make_shared<PendingBytesStream>();
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
};

RowFormat InferRowFormat(const fs::path& file, const Output& output) {
  const std::string extension = ToLowercase(file.extension().string());
  if (extension == ".json") return RowFormat::kJson;
  if (extension == ".parquet") return RowFormat::kParquet;
  return output.is_terminal() ? RowFormat::kTable : RowFormat::kCsv;
}

}  // namespace

std::unique_ptr<RowPrinter> OpenRowPrinter(const arrow::Schema& schema, RowFormat format,
                                           const fs::path& file, const Readers& readers) {
  auto output = std::make_unique<Output>(file, readers);
  if (format == RowFormat::kAutomatic) format = InferRowFormat(file, *output);
  if (format == RowFormat::kTable) return std::make_unique<TablePrinter>(schema, std::move(output));
  if (format == RowFormat::kCsv) {
    const CsvStyle style = output->is_regular_file() ? CsvStyle::kSpreadsheet : CsvStyle::kExact;
    return std::make_unique<CsvPrinter>(schema, std::move(output), style);
  }
  if (format == RowFormat::kJson) return std::make_unique<JsonPrinter>(schema, std::move(output));
  if (output->is_terminal()) Fail<UsageError>("cannot write Parquet to a terminal; specify a file with -o");
  return std::make_unique<ParquetPrinter>(schema, std::move(output));
}

}  // namespace hivize
