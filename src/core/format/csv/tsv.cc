#include "core/format/csv/tsv.h"

#include <arrow/array/builder_binary.h>
#include <arrow/record_batch.h>
#include <arrow/util/utf8.h>
#include <fcntl.h>

#include <algorithm>
#include <deque>

#include "core/base/byte_order_mark.h"
#include "core/base/string_util.h"
#include "core/format/csv/csv_splitter.h"
#include "core/format/csv/delimiter_detection.h"
#include "core/io/block_reader.h"
#include "core/io/file.h"

namespace hivize {
namespace {

constexpr int64_t kTsvBatchBytes = 2 * kMiB;

// Reads the rows of a TSV file in order. The awk program in tsv_transfer.cc does the same on a gateway.
class TsvRowReader {
 public:
  // Reads `text`, and then the rest of `stream` unless it is null. `text` starts below `header`.
  TsvRowReader(std::string text, ByteStream* stream, const TsvHeader& header, std::string origin)
      : text_(std::move(text)),
        stream_(stream),
        dialect_{.delimiter = header.delimiter, .is_lenient = true},
        origin_(std::move(origin)),
        line_count_(header.line_count) {
    arrow::util::InitializeUTF8();
  }

  int64_t line_count() const { return line_count_; }
  size_t offset() const { return offset_; }

  // The cells of the current row, which are valid until the next ReadRow.
  const std::vector<CsvCell>& cells() const { return cells_; }

  // Advances to the next row that is not blank. Returns false at the end of the file.
  bool ReadRow() {
    while (offset_ < text_.size() || stream_ != nullptr) {
      size_t end = offset_;
      cells_.clear();
      while (!cells_.emplace_back(ScanCsvCell(text_, end, dialect_)).ends_row) continue;
      const bool may_continue = end == text_.size() || std::ranges::any_of(cells_, &CsvCell::has_open_quote);
      if (may_continue && ExtendText()) continue;
      const std::string_view row(text_.data() + offset_, end - offset_);
      if (stream_ != nullptr && !row.ends_with('\n')) {
        Fail("{} has a line of more than {}", origin_, FormatBytes(kMaxLineBytes));
      }
      offset_ = end;
      row_line_number_ = line_count_ + 1;
      line_count_ += std::ranges::count(row, '\n') + (row.ends_with('\n') ? 0 : 1);
      if (!arrow::util::ValidateUTF8(row)) RejectRow("the text is not UTF-8; convert it to UTF-8");
      if (!std::ranges::all_of(cells_, &std::string_view::empty, &CsvCell::raw)) return true;
    }
    return false;
  }

  [[noreturn]] void RejectRow(std::string_view problem) const {
    Fail("{}, line {}: {}", origin_, row_line_number_, problem);
  }

 private:
  // Drops the consumed text and reads more. Returns false at the end of the stream, or if a row or the search
  // for a closing quote has passed the size limit.
  bool ExtendText() {
    const int64_t unread_bytes = text_.size() - offset_;
    if (stream_ == nullptr || unread_bytes > kMaxLineBytes) return false;
    ThrowIfCancelled();
    text_.erase(0, std::exchange(offset_, 0));
    // Doubling keeps the time linear, although the unread text is scanned again.
    const int64_t capacity = std::clamp(2 * unread_bytes, kMiB, kMaxLineBytes + 1);
    text_.resize(capacity);
    text_.resize(unread_bytes + stream_->Read(std::span(text_).subspan(unread_bytes)));
    if (std::ssize(text_) < capacity) stream_ = nullptr;
    return true;
  }

  std::string text_;
  size_t offset_ = 0;   // Of the next row in `text_`.
  ByteStream* stream_;  // Null once it is exhausted.
  CsvDialect dialect_;
  std::vector<CsvCell> cells_;
  std::string origin_;
  int64_t line_count_;
  int64_t row_line_number_ = 0;
};

std::string ReadTsvHead(ByteStream& stream) {
  std::string head(kMaxTsvHeaderBytes, '\0');
  head.resize(stream.Read(head));
  return head;
}

class TsvSource final : public Source {
 public:
  TsvSource(const fs::path& path, std::string origin)
      : opened_(path, O_RDONLY),
        file_{GetDescriptorPath(opened_.descriptor()), std::move(origin)},
        header_(ParseTsvHeader(ReadTsvHead(*OpenByteStream(file_, "")), file_.name)) {
    arrow::FieldVector fields;
    for (const std::string& name : header_.value_or(TsvHeader()).names) {
      if (!name.empty()) fields.push_back(arrow::field(name, arrow::utf8()));
    }
    schema_ = arrow::schema(fields);
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }
  int64_t input_bytes() const override { return fs::file_size(file_.path); }
  void Rewind() override { is_consumed_ = false; }

  std::optional<Split> NextSplit(MemoryBudget& memory) override {
    if (!header_ || std::exchange(is_consumed_, true)) return std::nullopt;
    return Split{file_.name, input_bytes(),
                 [this, &memory](const BatchSink& sink) { ReadRows(memory, sink); }};
  }

 private:
  void ReadRows(MemoryBudget& memory, const BatchSink& sink) const {
    const auto stream = OpenByteStream(file_, "");
    TsvRowReader reader(ReadTsvHead(*stream).erase(0, header_->size_bytes), stream.get(), *header_,
                        file_.name);
    std::deque<arrow::StringBuilder> builders;
    while (std::ssize(builders) < schema_->num_fields()) builders.emplace_back(&memory);
    for (bool has_row = reader.ReadRow(); has_row;) {
      for (int64_t batch_bytes = 0; has_row && batch_bytes < kTsvBatchBytes; has_row = reader.ReadRow()) {
        batch_bytes += AppendRow(reader, builders);
      }
      arrow::ArrayVector columns;
      for (arrow::StringBuilder& builder : builders) columns.push_back(UnwrapResult(builder.Finish()));
      if (columns[0]->length() > 0) sink(*arrow::RecordBatch::Make(schema_, columns[0]->length(), columns));
    }
  }

  // Returns the number of bytes appended.
  int64_t AppendRow(const TsvRowReader& reader, std::deque<arrow::StringBuilder>& builders) const {
    const std::vector<CsvCell>& cells = reader.cells();
    const std::vector<std::string>& names = header_->names;
    if (cells.size() < names.size()) {
      // A line of only spaces is blank, unless the file has one column.
      if (cells.size() == 1 && cells[0].value.find_first_not_of(' ') == std::string::npos) return 0;
      reader.RejectRow(fmt::format(kTsvShortRow, cells.size(), names.size()));
    }
    int64_t bytes = 0;
    auto builder = builders.begin();
    for (size_t i = 0; i < cells.size(); ++i) {
      const bool is_null = cells[i].raw.empty() || cells[i].raw == kTsvNull;
      if (i < names.size() && !names[i].empty()) {
        CheckStatus(is_null ? (builder++)->AppendNull() : (builder++)->Append(cells[i].value));
        bytes += cells[i].value.size() + sizeof(int32_t);
      } else if (!is_null) {
        reader.RejectRow(fmt::format(kTsvUnnamedCell, i + 1));
      }
    }
    return bytes;
  }

  File opened_;  // Kept open so that the rows match the header, even if the file is replaced.
  InputFile file_;
  std::optional<TsvHeader> header_;
  std::shared_ptr<arrow::Schema> schema_;
  bool is_consumed_ = false;
};

}  // namespace

std::unique_ptr<Source> OpenTsvFile(const fs::path& path, const std::string& origin) {
  return std::make_unique<TsvSource>(path, origin);
}

std::optional<TsvHeader> ParseTsvHeader(std::string_view start, const std::string& origin) {
  const std::string_view text = SkipByteOrderMarks(start);
  // Only the header decides the delimiter: the rows below it may contain other delimiters unquoted.
  TsvHeader header{.delimiter = DetectDelimiter(text, {.is_tsv = true, .max_row_count = 1}).delimiter};
  TsvRowReader reader(std::string(text), nullptr, header, origin);
  const bool is_blank = !reader.ReadRow();
  header.line_count = reader.line_count();
  header.size_bytes = start.size() - text.size() + reader.offset();
  if (std::ssize(start) >= kMaxTsvHeaderBytes && header.line_count > std::ranges::count(text, '\n')) {
    Fail("{} has no header within its first {}", origin, FormatBytes(kMaxTsvHeaderBytes));
  }
  if (is_blank) return std::nullopt;
  for (const CsvCell& cell : reader.cells()) {
    if (!cell.is_quoted && cell.value.contains('\r'))
      reader.RejectRow("its lines end in CR alone; save it with LF or CRLF");
    const std::string name(cell.is_quoted ? cell.value : TrimWhitespace(cell.value));
    header.names.push_back(name.empty() && cell.is_quoted ? fmt::format("_c{}", header.names.size()) : name);
  }
  while (!header.names.empty() && header.names.back().empty()) header.names.pop_back();
  if (header.names.size() > kMaxColumnCount)
    reader.RejectRow(fmt::format("more than {} columns", kMaxColumnCount));
  if (header.names.empty()) reader.RejectRow("the header is only white space; remove the line");
  return header;
}

}  // namespace hivize
