#include "inventory/model/scan_date.h"

#include <fmt/ranges.h>

#include <set>

#include "core/base/string_util.h"
#include "core/dataset/layout/partition_name.h"

namespace hivize {
namespace {

bool IsDigitAt(std::string_view text, size_t offset) {
  return offset < text.size() && text[offset] >= '0' && text[offset] <= '9';
}

// Accepts only year-first dates with separators, since eight consecutive digits could be a job id.
std::set<std::string> FindDates(std::string_view name) {
  constexpr size_t kDateLength = 10;
  std::set<std::string> dates;
  for (size_t offset = 0; offset + kDateLength <= name.size(); ++offset) {
    std::string text(name.substr(offset, kDateLength));
    const bool is_delimited = !IsDigitAt(name, offset - 1) && !IsDigitAt(name, offset + kDateLength);
    if (!is_delimited || text[4] != text[7] || !std::string_view("-_.").contains(text[4])) continue;
    text[4] = text[7] = '-';
    if (IsScanDate(text)) dates.insert(text);
  }
  return dates;
}

std::string FindFileDate(const InputFile& file) {
  for (fs::path path = fs::absolute(file.path).lexically_normal(); path.has_relative_path();
       path = path.parent_path()) {
    const std::set<std::string> dates = FindDates(path.filename().string());
    if (dates.size() == 1) return *dates.begin();
    if (!dates.empty()) {
      Fail("the name {} contains several dates ({}); set [[acq]] to the scan's date, as YYYY-MM-DD",
           path.string(), fmt::join(dates, ", "));
    }
  }
  Fail("no date found in the name of {} or of its directories; set [[acq]] to the scan's date, as YYYY-MM-DD",
       file.name);
}

}  // namespace

bool IsScanDate(const std::string& text) { return InferKeyType(text)->id() == arrow::Type::DATE32; }

std::string ValidateScanDate(std::string_view option, const std::string& date) {
  if (!IsScanDate(date)) Fail<UsageError>("{} takes a date as YYYY-MM-DD, not {}", option, QuoteValue(date));
  return date;
}

std::string FindScanDate(const std::vector<InputFile>& files) {
  std::string date = FindFileDate(files[0]);
  for (const InputFile& file : files) {
    if (const std::string other = FindFileDate(file); other != date) {
      Fail(
          "the inputs have different dates: {} for {}, and {} for {}; convert one scan at a time. If the "
          "files are parts of one scan, set [[acq]] to its date, as YYYY-MM-DD",
          date, files[0].name, other, file.name);
    }
  }
  return date;
}

}  // namespace hivize
