#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/io/input_file.h"
#include "core/source/source.h"
#include "hivize/inventory.h"

namespace hivize {

// Reads GPFS list-policy logs in the file-list format, plain or compressed, whole or in chunks, as one table:
// `path`, `path_bytes`, `inode`, the SHOW fields, and `tld`.
class PolicyLogSource : public Source {
 public:
  // Returns the lines that the last pass skipped, in order, each as "FILE, line N: PROBLEM: TEXT".
  virtual std::vector<std::string> GetBadLines() const = 0;
};

// Returns whether `file` starts like a policy log, in the file-list format or the record format.
bool IsPolicyLog(const InputFile& file);

// Returns decoded paths from the start of a few of `files`, for SuggestRoot.
std::vector<std::string> SamplePolicyLogPaths(const std::vector<InputFile>& files, const LogOptions& options);

// Opens `files` as one log. `root` must be normalized. If `dataset_schema`, the schema of the destination,
// has a text column with a GPFS attribute name such as `file_size`, the attribute is stored in that column.
std::unique_ptr<PolicyLogSource> OpenPolicyLog(std::vector<InputFile> files, const LogOptions& options,
                                               std::string root,
                                               const arrow::Schema* dataset_schema = nullptr);

}  // namespace hivize
