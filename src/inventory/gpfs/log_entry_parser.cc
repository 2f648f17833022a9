#include "inventory/gpfs/log_entry_parser.h"

namespace hivize {

LogEntryParser::LogEntryParser(const LogDialect& dialect, std::vector<int> positions, arrow::MemoryPool& pool)
    : escape_(dialect.escape),
      known_evidence_(dialect.evidence),
      show_parser_(dialect.fields, std::move(positions)),
      decoded_(pool) {}

LogEntry LogEntryParser::Parse(const LogLine& line) {
  if (line.kind != LogLine::Kind::kEntry) {
    throw BadLogLine("expected INODE GENERATION SNAPSHOT  SHOW -- PATH");
  }
  EscapeEvidence updated_evidence = evidence_;
  const std::optional<Escape> detected =
      escape_ == Escape::kAsTheLogShows ? DetectEscape(line, known_evidence_, updated_evidence) : escape_;
  const Escape escape = detected.value_or(Escape::kNone);

  char* const start = decoded_.Resize(std::ssize(line.path) + std::ssize(line.show));
  std::string_view encoded_path = line.path;
  // ESCAPE encodes every CR in a path, so this CR is part of the line ending, even if other lines have none.
  if (escape == Escape::kPercent && encoded_path.ends_with('\r')) encoded_path.remove_suffix(1);
  char* const middle = UnescapeLogText(encoded_path, escape, start);
  const std::string_view path(start, middle);
  const std::span<char> show(middle, UnescapeLogText(line.show, escape, middle));
  if (path.contains('\0')) throw BadLogLine("the path contains a NUL byte");
  show_parser_.Parse(show, path);
  evidence_ = updated_evidence;
  return {line.inode, path, show_parser_.values(), !detected};
}

}  // namespace hivize
