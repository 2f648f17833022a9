#include "core/base/error.h"

#include <parquet/exception.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <system_error>

namespace hivize {
namespace {

std::atomic<OptionStyle> option_style = OptionStyle::kMemberName;

std::string PrependErrorContext(std::string_view context, std::string_view message) {
  return context.empty() ? std::string(message) : fmt::format("{}: {}", context, message);
}

}  // namespace

OptionStyle SetOptionStyle(OptionStyle style) { return option_style.exchange(style); }

std::string VFormatMessage(fmt::string_view format, fmt::format_args args) {
  std::string expanded(format.begin(), format.end());
  for (size_t begin = 0; (begin = expanded.find("[[", begin)) != std::string::npos; ++begin) {
    const size_t end = expanded.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", begin + 2);
    if (end == begin + 2 || end != expanded.find("]]", begin) || end == std::string::npos) continue;
    std::string name = expanded.substr(begin + 2, end - begin - 2);
    if (option_style == OptionStyle::kFlag) {
      std::ranges::replace(name, '_', '-');
      name.insert(0, "--");
    }
    expanded.replace(begin, end + 2 - begin, name);
  }
  return fmt::vformat(expanded, args);
}

void FailWithErrno(std::string_view action, const fs::path& path) {
  const int code = errno;
  Fail("cannot {} {}: {}", action, path.string(), std::generic_category().message(code));
}

void CheckFormatVersion(std::string_view subject, int version, int supported_version) {
  if (version <= supported_version) return;
  Fail("{} has format {}, which is newer than format {}; upgrade hivize", subject, version,
       supported_version);
}

void CheckStatus(const arrow::Status& status, std::string_view context) {
  if (status.ok()) return;
  // Parquet's reader reports some failed allocations as I/O errors that quote the original status.
  if (status.IsOutOfMemory() || status.message().find("Out of memory: ") != std::string::npos) {
    throw MemoryLimitExceeded(PrependErrorContext(context, "a row or page does not fit in memory"));
  }
  throw Error(PrependErrorContext(context, status.message()));
}

void RethrowAsError(std::string_view context) {
  try {
    throw;
  } catch (const Error&) {
    throw;
  } catch (const parquet::ParquetStatusException& error) {
    CheckStatus(error.status(), context);
    throw;
  } catch (const fs::filesystem_error& error) {
    throw Error(
        PrependErrorContext(context, PrependErrorContext(error.path1().string(), error.code().message())));
  } catch (const std::exception& error) {
    throw Error(PrependErrorContext(context, error.what()));
  }
}

}  // namespace hivize
