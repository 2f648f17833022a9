#include "core/format/csv/csv_parser.h"

#include <arrow/csv/parser.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cassert>
#include <ranges>

#include "core/base/byte_order_mark.h"
#include "core/base/string_util.h"
#include "core/format/csv/csv_splitter.h"
#include "core/format/csv/csv_writer.h"
#include "core/io/block_reader.h"

namespace hivize {
namespace {

using arrow::csv::BlockParser;
using arrow::csv::InvalidRow;
using arrow::csv::InvalidRowResult;
using CsvRowsSink = std::function<void(const CsvRows&)>;

constexpr int64_t kCsvBatchBytes = kMiB;
constexpr int kCsvBatchCellCount = 128 * 1024;

// Parses the first rows of `text`, which must end with a complete row, and returns their size.
int64_t ParseLeadingRows(BlockParser& parser, std::string_view text, MemoryBudget& memory) {
  uint32_t size = 0;
  for (int64_t window = kCsvBatchBytes; size == 0; window *= 2) {
    const std::string_view part = text.substr(0, window);
    // Arrow's parser aborts the process if an allocation fails.
    memory.RequireLimit(memory.bytes_allocated() + 2 * std::ssize(part) + 4 * kMiB, "a line");
    const bool is_rest = part.size() == text.size();
    CheckStatus(is_rest ? parser.ParseFinal(part, &size) : parser.Parse(part, &size));
  }
  // A window may end within a CRLF.
  return text[size - 1] == '\r' && text.substr(size).starts_with('\n') ? size + 1 : size;
}

// The rows from one call of Arrow's parser.
class ParsedCsvBatch final : public CsvRows {
 public:
  ParsedCsvBatch(const BlockParser& parser, std::string_view text, const CsvLayout& layout,
                 bool has_padded_rows, MemoryBudget& memory)
      : parser_(parser),
        text_(text),
        layout_(layout),
        has_padded_rows_(has_padded_rows),
        stride_(parser.num_rows()),
        cells_(memory),
        selected_rows_(memory) {
    std::string_view* cell = cells_.Resize(stride_ * column_count());
    const bool has_empty_text = layout.has_empty_text;
    for (int index = 0; index < column_count(); ++index) {
      CheckStatus(parser.VisitColumn(index, [&](const uint8_t* data, uint32_t size, bool quoted) {
        const bool is_null = size == 0 && !(quoted && has_empty_text);
        *cell++ = {is_null ? nullptr : reinterpret_cast<const char*>(data), size};
        return arrow::Status::OK();
      }));
    }
    SelectRows();
    if (!layout.null_values.empty()) ApplyNullValues();
    DropBlankRows();
    RejectRepeatedHeader();
  }

  int64_t row_count() const override { return selected_rows_.size(); }
  Cells column(int index) const override { return cells_.span().subspan(index * stride_, row_count()); }
  bool has_padded_rows() const override { return has_padded_rows_; }

  [[noreturn]] void RejectRow(int64_t row, const std::string& problem) const override {
    // Arrow's parser skipped the blank rows of another width.
    const CsvDialect dialect{.delimiter = layout_.dialect.delimiter, .quote = layout_.dialect.quote};
    size_t start = 0;
    for (size_t end = 0, parsed_row = 0; end < text_.size(); start = end) {
      if (SplitCsvRow(text_, end, dialect).size() == layout_.names.size() &&
          std::cmp_equal(parsed_row++, selected_rows_[row]))
        break;
    }
    throw LineError(text_.substr(0, start), problem);
  }

 private:
  int column_count() const { return static_cast<int>(layout_.names.size()); }

  bool IsBlank(int64_t row) const {
    for (int index = 0; index < column_count(); ++index) {
      const std::string_view cell = cells_[index * stride_ + row];
      if (!cell.empty() && (cell[0] > ' ' || !TrimWhitespace(cell).empty())) return false;
    }
    return true;
  }

  // Returns whether each cell of `row` is quoted. `row` counts blank rows too.
  std::vector<bool> GetQuotes(int64_t row) {
    // Few batches need the flags, so they are collected on first use.
    for (int index = 0; std::ssize(quotes_) < cells_.size(); ++index) {
      CheckStatus(parser_.VisitColumn(index, [&](const uint8_t* /*data*/, uint32_t /*size*/, bool quoted) {
        quotes_.push_back(quoted);
        return arrow::Status::OK();
      }));
    }
    return {std::from_range, quotes_ | std::views::drop(row) | std::views::stride(stride_)};
  }

  bool ShouldKeepBlankRow(int64_t row) {
    using enum BlankRowPolicy;
    if (layout_.blank_rows == kDropAll || layout_.blank_rows == kKeepAll)
      return layout_.blank_rows == kKeepAll;
    return layout_.blank_rows == (std::ranges::contains(GetQuotes(row), true) ? kKeepQuoted : kKeepUnquoted);
  }

  void SelectRows() {
    selected_rows_.Reserve(stride_);
    for (int32_t row = 0; row < stride_; ++row) {
      if (!IsBlank(row) || ShouldKeepBlankRow(row)) selected_rows_.PushBack(row);
    }
  }

  void ApplyNullValues() {
    std::string_view* cell = cells_.begin();
    for (int index = 0; index < column_count(); ++index) {
      CheckStatus(parser_.VisitColumn(index, [&](const uint8_t* /*data*/, uint32_t /*size*/, bool quoted) {
        if ((!quoted || layout_.quotes_every_cell) &&
            std::ranges::contains(layout_.null_values, TrimWhitespace(*cell)))
          *cell = {};
        ++cell;
        return arrow::Status::OK();
      }));
    }
  }

  void DropBlankRows() {
    if (row_count() == stride_) return;
    for (int index = 0; index < column_count(); ++index) {
      std::string_view* cells = &cells_[index * stride_];
      for (int64_t row = 0; row < row_count(); ++row) cells[row] = cells[selected_rows_[row]];
    }
  }

  // A repeated header would make every column text.
  void RejectRepeatedHeader() {
    if (column_count() == 1 || layout_.names[1].empty()) return;
    for (int64_t row = 0; row < row_count(); ++row) {
      int index = column_count() - 1;
      while (index > 0 && cells_[index * stride_ + row] == layout_.names[index]) --index;
      if (index > 0) continue;
      // After a byte order mark, the parser takes quotes for text.
      const std::string_view first_cell = SkipByteOrderMarks(cells_[row]);
      const bool starts_file = first_cell.size() != cells_[row].size();
      const std::string& first_name = layout_.names[0];
      if (first_cell != first_name && !(starts_file && first_cell == QuoteString(first_name, '"'))) continue;
      if (starts_file || layout_.dialect.delimiter != ',' ||
          !IsEscapedHeaderRow(layout_.names, layout_.header_quotes, GetQuotes(selected_rows_[row]))) {
        RejectRow(row, "the header appears again; pass the files separately instead of concatenating them");
      }
    }
  }

  const BlockParser& parser_;
  std::string_view text_;
  const CsvLayout& layout_;
  bool has_padded_rows_;
  int64_t stride_;
  Buffer<std::string_view> cells_;  // Column-major.
  Buffer<int32_t> selected_rows_;
  std::vector<bool> quotes_;  // Column-major.
};

// Copies text, giving the header's width to rows that differ from it only in empty cells.
class RaggedRowRepairer {
 public:
  RaggedRowRepairer(std::string_view text, const CsvLayout& layout, MemoryBudget& memory)
      : text_(text), layout_(layout), repaired_(memory) {}

  bool has_repairs() const { return !repaired_.empty(); }
  bool has_padded_rows() const { return has_padded_rows_; }

  // Ignores a blank `row`, and throws LineError if it cannot be repaired. Requires: rows are passed in order.
  void RepairRow(const InvalidRow& row) {
    const char delimiter = layout_.dialect.delimiter;
    const int64_t start = row.text.data() - text_.data();
    assert(start >= copied_bytes_);
    std::string_view kept = row.text;
    int missing_count = row.expected_columns - row.actual_columns;
    if (kept.find_first_not_of(std::string{delimiter, ' ', '\t'}) == std::string_view::npos) return;
    if (row.actual_columns < layout_.min_cell_count) {
      if (!layout_.pads_short_rows) RejectRow(row, start);
      has_padded_rows_ = true;
    }
    for (; missing_count < 0; ++missing_count) {
      kept = kept.substr(0, kept.find_last_not_of(' ') + 1);
      if (!kept.ends_with(delimiter)) RejectRow(row, start);
      kept.remove_suffix(1);
    }
    CopyUpTo(start);
    repaired_.Append(kept.data(), std::ssize(kept));
    std::fill_n(repaired_.Extend(missing_count), missing_count, delimiter);
    copied_bytes_ = start + std::ssize(row.text);
  }

  std::string_view Finish(int64_t size) {
    CopyUpTo(size);
    return {repaired_.begin(), repaired_.end()};
  }

 private:
  void CopyUpTo(int64_t end) { repaired_.Append(text_.data() + copied_bytes_, end - copied_bytes_); }

  [[noreturn]] void RejectRow(const InvalidRow& row, int64_t start) const {
    const bool has_header = !std::ranges::all_of(layout_.names, &std::string::empty);
    const std::string names =
        fmt::to_string(fmt::join(layout_.names, std::string(1, layout_.dialect.delimiter)));
    throw LineError(text_.substr(0, start),
                    fmt::format("the row {} has {}, but {} has {}; {}", QuoteValue(row.text),
                                FormatCount(row.actual_columns, "cell", "cells"),
                                has_header ? "the header " + QuoteValue(names) : "the first row",
                                FormatCount(row.expected_columns),
                                row.actual_columns < row.expected_columns ? layout_.short_row_advice
                                                                          : layout_.long_row_advice));
  }

  std::string_view text_;
  const CsvLayout& layout_;
  Buffer<char> repaired_;
  int64_t copied_bytes_ = 0;
  bool has_padded_rows_ = false;
};

void ParseStandardRows(std::string_view text, const CsvLayout& layout, bool has_padded_rows,
                       MemoryBudget& memory, const CsvRowsSink& sink);

// Parses one batch from the start of `text`, and returns the number of bytes consumed.
int64_t ParseCsvBatch(std::string_view text, const CsvLayout& layout, bool has_padded_rows,
                      MemoryBudget& memory, const CsvRowsSink& sink) {
  RaggedRowRepairer repairer(text, layout, memory);
  const int column_count = static_cast<int>(layout.names.size());
  const char quote = layout.dialect.quote;
  arrow::csv::ParseOptions options{.delimiter = layout.dialect.delimiter,
                                   .quoting = quote != 0,
                                   .quote_char = quote != 0 ? quote : '"',
                                   .newlines_in_values = true,
                                   .ignore_empty_lines = column_count > 1};
  options.invalid_row_handler = [&](const InvalidRow& row) {
    repairer.RepairRow(row);
    return InvalidRowResult::Skip;
  };
  std::optional<BlockParser> parser(std::in_place, &memory, options, column_count, -1,
                                    kCsvBatchCellCount / column_count);
  const int64_t size = ParseLeadingRows(*parser, text, memory);
  if (repairer.has_repairs()) {
    parser.reset();
    ParseStandardRows(repairer.Finish(size), layout, repairer.has_padded_rows(), memory, sink);
  } else if (const ParsedCsvBatch batch(*parser, text.substr(0, size), layout, has_padded_rows, memory);
             batch.row_count() > 0) {
    sink(batch);
  }
  return size;
}

void ParseStandardRows(std::string_view text, const CsvLayout& layout, bool has_padded_rows,
                       MemoryBudget& memory, const CsvRowsSink& sink) {
  for (size_t parsed_bytes = 0; parsed_bytes < text.size();) {
    try {
      parsed_bytes += ParseCsvBatch(text.substr(parsed_bytes), layout, has_padded_rows, memory, sink);
    } catch (const LineError& problem) {
      throw problem.WithPrefix(text.substr(0, parsed_bytes));
    }
  }
}

}  // namespace

void ParseCsvRows(std::string_view text, const CsvLayout& layout, MemoryBudget& memory,
                  const CsvRowsSink& sink) {
  ValidateUtf8Lines(text);
  Buffer<char> standard(memory);
  if (!layout.dialect.is_standard()) {
    AppendStandardRows(text, layout.dialect, standard);
    text = {standard.begin(), standard.end()};
  }
  ParseStandardRows(text, layout, /*has_padded_rows=*/false, memory, sink);
}

}  // namespace hivize
