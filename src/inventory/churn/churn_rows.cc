#include "inventory/churn/churn_rows.h"

#include <arrow/type.h>
#include <arrow/util/string.h>

#include <array>

#include "core/base/percent_encoding.h"
#include "core/dataset/layout/partition_name.h"
#include "core/types/row_builder.h"

namespace hivize {

std::shared_ptr<arrow::Schema> MakeChurnSchema(bool lists_files) {
  arrow::FieldVector fields = {arrow::field("tld", arrow::utf8()), arrow::field("from", arrow::date32()),
                               arrow::field("to", arrow::date32())};
  if (lists_files) {
    for (const char* name : {"change", "old_size", "new_size", "path", "path_hex"}) {
      const bool is_size = std::string_view(name).ends_with("size");
      fields.push_back(arrow::field(name, is_size ? arrow::int64() : arrow::utf8()));
    }
  } else {
    for (const auto& [name, figure] : NamedFigures({})) fields.push_back(arrow::field(name, arrow::int64()));
    fields.push_back(arrow::field("presence", arrow::utf8()));
  }
  return arrow::schema(fields);
}

ChurnResult StreamChurnRows(const ChurnRequest& request, bool lists_files,
                            const std::function<void(const arrow::RecordBatch&)>& sink) {
  static constexpr std::array kPresenceNames = {"both", "from_only", "to_only", "pending"};
  static constexpr std::array kChangeNames = {"created", "deleted", "modified"};
  RowBuilder rows(MakeChurnSchema(lists_files), sink);
  const auto start_row = [&](const TldChurn& churn) -> RowBuilder& {
    const auto tld = churn.tld == kNullKeyValue ? std::nullopt : std::optional<std::string_view>(churn.tld);
    return rows.AppendText(tld).AppendText(churn.from).AppendText(churn.to);
  };
  const auto on_tld = [&](const TldChurn& churn) {
    start_row(churn);
    for (const auto& [name, figure] : NamedFigures(churn)) rows.AppendNumber(figure);
    rows.AppendText(kPresenceNames[static_cast<int>(churn.presence)]);
  };
  const auto on_file = [&](const TldChurn& churn, const ChangedFile& file) {
    start_row(churn).AppendText(kChangeNames[static_cast<int>(file.change)]);
    const std::string path_text = EncodeInvalidUtf8(file.path);
    // Another writer may have stored invalid UTF-8 in `path` itself.
    const std::string_view path_bytes = path_text == file.path ? file.path_bytes : file.path;
    rows.AppendNumber(file.old_size).AppendNumber(file.new_size).AppendText(path_text);
    rows.AppendText(path_bytes.empty() ? std::nullopt : std::optional(arrow::HexEncode(path_bytes)));
  };
  const auto ignore_tld = [](const TldChurn&) {};
  ChurnResult result = lists_files ? Churn(request, ignore_tld, on_file) : Churn(request, on_tld);
  rows.Flush();
  return result;
}

}  // namespace hivize
