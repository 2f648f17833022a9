#include "jobs/stage/local_rows.h"

#include <arrow/array.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/utf8.h>

#include <algorithm>

#include "core/base/string_util.h"
#include "core/dataset/input/input_files.h"
#include "core/dataset/input/open_source.h"
#include "core/dataset/layout/directory_listing.h"
#include "core/format/csv/header_detection.h"
#include "core/io/file.h"
#include "core/source/batch_source.h"
#include "core/types/to_text.h"
#include "core/types/type_coercion.h"
#include "jobs/stage/access_checks.h"

namespace hivize {
namespace {

Cell::Kind GetCellKind(const arrow::DataType& type) {
  const arrow::Type::type id = type.id();
  if (id == arrow::Type::DICTIONARY)
    return GetCellKind(*static_cast<const arrow::DictionaryType&>(type).value_type());
  if (id == arrow::Type::BOOL) return Cell::Kind::kBoolean;
  return arrow::is_numeric(id) || arrow::is_decimal(id) ? Cell::Kind::kNumber : Cell::Kind::kText;
}

void AppendToGrid(const arrow::RecordBatch& batch, Grid& grid) {
  arrow::util::InitializeUTF8();
  const size_t first_row = grid.rows.size();
  grid.rows.resize(first_row + batch.num_rows(), GridRow(batch.num_columns()));
  for (int column = 0; column < batch.num_columns(); ++column) {
    const Cell::Kind kind = GetCellKind(*batch.column(column)->type());
    const std::shared_ptr<arrow::StringArray> texts = ToText(batch.column(column));
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      if (texts->IsNull(row)) continue;
      if (!arrow::util::ValidateUTF8(texts->GetView(row))) {
        Fail("cell {} of column {} is not valid UTF-8; convert the column with hex() or base64()",
             FormatCellName(first_row + row, column), QuoteValue(batch.column_name(column)));
      }
      grid.rows[first_row + row][column] = {texts->GetString(row), kind};
    }
  }
}

}  // namespace

LocalRows OpenFileRows(const fs::path& path, const TableWrite& write, const JobContext& job, NoteSet& notes) {
  const fs::path& directory = job.config.state_directory;
  fs::create_directories(directory);
  const auto inputs = std::make_shared<InputFiles>(std::vector{path.string()}, directory, directory);
  // Check each file, because a directory may contain symbolic links and a glob may match any path.
  for (const InputFile& file : inputs->files()) CheckLocalPath(file.path, job);
  const bool is_typed = std::ranges::any_of(inputs->files(), IsParquetFile, &InputFile::path);
  const CsvOptions options{
      .declared = write.schema, .expected_columns = write.partition_columns, .is_tab = true};
  notes.insert_range(inputs->FormatNotes());
  return {path, is_typed, [inputs, options] { return OpenSource(inputs->files(), options); }};
}

LocalRows OpenTabRows(const std::string& origin, const TabTable& tab, NoteSet& notes) {
  if (tab.title_row_count > 0) notes.insert(FormatSkippedTitlesNote(tab.title_row_count, origin));
  return {origin, false, [origin, cells = tab.rows] { return OpenTableSource(origin, cells); }};
}

LocalRows AttachNotes(LocalRows rows, const std::vector<ColumnSpec>& schema, NoteSet& notes) {
  rows.open = [open = std::move(rows.open), schema, &notes] {
    std::unique_ptr<Source> source = open();
    notes.insert_range(source->notes());
    const SchemaPtr columns = source->schema();
    std::vector<std::string> unused;
    for (const ColumnSpec& spec : schema) {
      if (FindColumn(*columns, spec.name) < 0) unused.push_back(QuoteValue(spec.name));
    }
    if (!unused.empty())
      notes.insert("the schema has columns that the source lacks: " + FormatNameList(unused));
    return source;
  };
  return rows;
}

LocalRows SpoolRows(const RowFeed& feed, const std::string& origin, bool is_typed,
                    const fs::path& directory) {
  fs::create_directories(directory);
  const auto file = std::make_shared<File>(File::CreateTemporary(directory));
  const auto path = [file] { return GetDescriptorPath(file->descriptor()); };
  const std::string context = "cannot write a temporary file in " + directory.string();
  const auto stream = UnwrapResult(arrow::io::FileOutputStream::Open(path()), context);
  SchemaPtr schema;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer;
  feed({[&](const SchemaPtr& columns) {
          writer = UnwrapResult(arrow::ipc::MakeStreamWriter(stream, schema = columns));
        },
        [&](const arrow::RecordBatch& batch) { CheckStatus(writer->WriteRecordBatch(batch), context); }});
  if (!writer) Fail("{} returns no rows", origin);
  CheckStatus(writer->Close(), context);
  CheckStatus(stream->Close(), context);
  const auto start = [path]() -> NextBatch {
    const auto reader = UnwrapResult(
        arrow::ipc::RecordBatchStreamReader::Open(UnwrapResult(arrow::io::ReadableFile::Open(path()))));
    return [reader] { return UnwrapResult(reader->Next()); };
  };
  return {origin, is_typed, [origin, schema, start] { return OpenBatchSource(origin, schema, start); },
          /*is_query_result=*/is_typed};
}

Grid CollectGrid(const RowFeed& feed, int64_t max_cells) {
  Grid grid{std::vector<GridRow>(1)};
  const auto check_size = [&](int64_t row_count) {
    if (row_count * std::ssize(grid.rows[0]) <= max_cells) return;
    Fail("the result exceeds max_cells ({}); select less, or raise it in gsheet.yml", FormatCount(max_cells));
  };
  const auto set_header = [&](const SchemaPtr& schema) {
    for (const std::string& name : schema->field_names()) grid.rows[0].push_back({name});
    check_size(1);
  };
  const auto append_batch = [&](const arrow::RecordBatch& batch) {
    check_size(std::ssize(grid.rows) + batch.num_rows());
    AppendToGrid(batch, grid);
  };
  feed({set_header, append_batch});
  return grid;
}

}  // namespace hivize
