#include "cli/commands.h"

namespace hivize {

void PrintJson(const nlohmann::ordered_json& value) {
  PrintOutput("{}\n", value.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
}

nlohmann::ordered_json ToJson(const ConvertResult& result, bool dry_run) {
  return {{"rows", result.rows},
          {"rows_skipped", result.rows_skipped},
          {"leaves_written", result.leaves_written},
          {"leaves_replaced", result.leaves_replaced},
          {"leaves_merged", result.leaves_merged},
          {"leaves_skipped", result.leaves_skipped},
          {"files", result.files},
          {"bytes", result.bytes},
          {"spilled_bytes", result.spilled_bytes},
          {"seconds", result.seconds},
          {"memory", result.memory},
          {"resumed", result.resumed},
          {"dry_run", dry_run},
          {"notes", result.notes}};
}

void PrintSummary(const ConvertResult& result, bool dry_run) {
  if (result.resumed)
    return PrintOutput("Completed an interrupted run of the same command; there was nothing else to do.\n");
  const std::string merged =
      result.leaves_merged > 0 ? fmt::format("{} merged, ", FormatCount(result.leaves_merged)) : "";
  PrintOutput("{}{}: {} {}written, {} replaced, {}{} skipped; {}{:.2f} s\n", dry_run ? "Dry run, " : "",
              FormatCount(result.rows, "row", "rows"),
              FormatCount(result.leaves_written, "partition", "partitions"), dry_run ? "would be " : "",
              FormatCount(result.leaves_replaced), merged, FormatCount(result.leaves_skipped),
              dry_run ? ""
                      : fmt::format("{} in {}, ", FormatBytes(result.bytes),
                                    FormatCount(result.files, "file", "files")),
              result.seconds);
  for (const std::string& note : result.notes) PrintOutput("Note: {}\n", note);
}

}  // namespace hivize
