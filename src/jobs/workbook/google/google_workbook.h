#pragma once

#include "jobs/config/config.h"
#include "jobs/workbook/workbook.h"

namespace hivize {

// Returns a provider of Google spreadsheets, which reads the credentials on first use.
//
// Anyone can share a workbook of any title with an account, so the provider pins each title to the id that it
// first resolved to, in the state directory. With `is_read_only` it stores no new pins. A title that resolves
// to another workbook is an error, except that `runner_title` keeps resolving to its pinned workbook.
WorkbookProvider CreateGoogleWorkbookProvider(const Config& config, std::string runner_title = {},
                                              bool is_read_only = false);

}  // namespace hivize
