#include "inventory/model/tld_list.h"

#include <algorithm>
#include <ranges>

#include "core/base/byte_order_mark.h"
#include "core/base/random_name.h"
#include "core/base/split_string.h"
#include "core/base/string_util.h"
#include "core/dataset/layout/partition_name.h"
#include "core/io/file.h"

namespace hivize {
namespace {

constexpr std::string_view kEscapedCharacters = "\\\n\r\t ";
constexpr std::string_view kEscapeLetters = "\\nrts";

std::string UnescapeTld(std::string_view text) {
  std::string tld;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool is_escape = text[i] == '\\' && i + 1 < text.size() && kEscapeLetters.contains(text[i + 1]);
    tld += is_escape ? kEscapedCharacters[kEscapeLetters.find(text[++i])] : text[i];
  }
  return text == "\\e" ? "" : tld;
}

std::string EscapeTld(std::string_view tld) {
  std::string text;
  for (size_t i = 0; i < tld.size(); ++i) {
    const bool is_inner_space = tld[i] == ' ' && i > 0 && i + 1 < tld.size();
    const bool needs_escape = kEscapedCharacters.contains(tld[i]) && !is_inner_space;
    if (needs_escape) text += '\\';
    text += needs_escape ? kEscapeLetters[kEscapedCharacters.find(tld[i])] : tld[i];
  }
  return tld.empty() ? "\\e" : text;
}

// Returns the trimmed, non-empty parts of `text`.
std::vector<std::string> SplitTldNames(std::string_view text, char separator) {
  std::vector<std::string> names;
  for (const std::string_view part : SplitString(text, separator)) {
    if (!TrimWhitespace(part).empty()) names.emplace_back(TrimWhitespace(part));
  }
  return names;
}

}  // namespace

std::string FormatTldPartition(const std::string& tld, const std::string& acq, const std::string& tld_key,
                               const std::string& acq_key) {
  return FormatDirectoryName(tld_key, tld == kNullKeyValue ? KeyValue() : tld) + "/" +
         FormatDirectoryName(acq_key, acq);
}

std::string ParseTldPartition(const std::string& partition) {
  return ParseDirectoryName(partition.substr(0, partition.find('/')))
      ->value.value_or(std::string(kNullKeyValue));
}

std::vector<std::string> ParseTldPartitions(const std::vector<std::string>& partitions) {
  return {std::from_range, partitions | std::views::transform(ParseTldPartition)};
}

std::string DescribeTlds(const std::vector<std::string>& tlds) {
  if (tlds == std::vector<std::string>{"*"}) return "the whole scan";
  return fmt::format("{} ({})", FormatCount(std::ssize(tlds), "tld", "tlds"), FormatNameList(tlds));
}

std::vector<std::string> ReadTldList(const fs::path& path) {
  std::string text(SkipByteOrderMarks(ReadWholeFile(path)));
  if (text.contains('\0')) Fail("{} contains a NUL byte; a tld list must be UTF-8 text", path.string());
  std::ranges::replace(text, '\r', '\n');
  std::vector<std::string> tlds = SplitTldNames(text, '\n');
  std::ranges::transform(tlds, tlds.begin(), UnescapeTld);
  return tlds;
}

std::vector<std::string> ParseTldArguments(const std::vector<std::string>& arguments) {
  std::vector<std::string> tlds;
  for (const std::string& argument : arguments) {
    const auto status = StatIfExists(argument);
    // A tld name cannot contain a slash.
    const bool is_path = (status && !S_ISDIR(status->st_mode)) || argument.contains('/');
    tlds.append_range(is_path ? ReadTldList(argument) : SplitTldNames(argument, ','));
  }
  if (!arguments.empty() && tlds.empty()) Fail<UsageError>("[[tld]] names no tld");
  return tlds;
}

void WriteTldList(const fs::path& path, const std::vector<std::string>& tlds) {
  std::string text;
  for (const std::string& tld : tlds) text += EscapeTld(tld) + '\n';
  // Concurrent status queries write the same file, so each uses its own temporary name.
  WriteFileDurably(path, text, "." + GenerateRandomName());
}

}  // namespace hivize
