#include "cli/output.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/dataset/layout/table_format.h"

namespace hivize {

Output::Output(const fs::path& path, const Readers& readers)
    : path_(path.empty() ? "standard output" : path) {
  if (path.empty()) return;
  // A device or a pipe, such as /dev/stdout, must not be replaced by a rename.
  if (const auto status = StatIfExists(path); status && !S_ISREG(status->st_mode)) {
    stream_ = std::fopen(path.c_str(), "we");
    if (stream_ == nullptr) FailWithErrno("write to", path);
    return;
  }
  RequirePlainLocation(path);
  const fs::path target = ResolveRealPath(path);
  const fs::path temporary_path = fmt::format("{}.{}.partial", target.string(), getpid());
  replacement_.emplace(File(temporary_path, O_WRONLY | O_CREAT | O_EXCL, DEFFILEMODE & readers.GetModeMask()),
                       target);
  if (!replacement_->CopyTargetPermissions()) RestrictTo(temporary_path, readers);
}

Output::~Output() {
  if (stream_ != stdout) std::fclose(stream_);
}

bool Output::is_terminal() const { return !replacement_ && isatty(fileno(stream_)) != 0; }

void Output::Write(std::string_view bytes) {
  if (replacement_) return replacement_->Append(bytes);
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size() || std::fflush(stream_) != 0) {
    FailWithErrno("write to", path_);
  }
}

void Output::Commit() {
  if (replacement_) replacement_->Commit();
}

}  // namespace hivize
