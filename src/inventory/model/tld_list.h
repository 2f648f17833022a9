#pragma once

#include <string>
#include <vector>

#include "core/base/error.h"

// A tld is identified by its name. Rows without a tld use Hive's name for a NULL partition value.
namespace hivize {

std::string FormatTldPartition(const std::string& tld, const std::string& acq,
                               const std::string& tld_key = "tld", const std::string& acq_key = "acq");
std::string ParseTldPartition(const std::string& partition);
std::vector<std::string> ParseTldPartitions(const std::vector<std::string>& partitions);

// Returns "2 tlds (a, b)", or "the whole scan" for a plan whose tlds are unknown.
std::string DescribeTlds(const std::vector<std::string>& tlds);

// A tld list has one name per line. Surrounding whitespace is ignored, and \\, \n, \r, \t and \s (a space)
// are escapes. The line \e is the empty name.
std::vector<std::string> ReadTldList(const fs::path& path);
void WriteTldList(const fs::path& path, const std::vector<std::string>& tlds);

// Returns the tlds in `arguments`, each of which is a comma-separated list or the path of a tld list.
std::vector<std::string> ParseTldArguments(const std::vector<std::string>& arguments);

}  // namespace hivize
