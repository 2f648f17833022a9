// Parses the input as a stage. It may be rejected with UsageError. If its syntax is valid, it must round-trip
// through FormatStageSyntax.

#include <cstdlib>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "jobs/stage/format_stage_syntax.h"
#include "jobs/stage/stage.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text = hivize::AsStringView(data, size);
  std::optional<hivize::StageSyntax> parts;
  try {
    parts = hivize::ParseStageSyntax(text);
    const hivize::Stage stage = hivize::ParseStage(text);
    const bool has_target = stage.call != hivize::Stage::Call::kHiveRun;
    if (stage.hql.empty() == stage.source.empty() || stage.target.empty() == has_target) std::abort();
    if (stage.max_retries < 0 || !(stage.delay_seconds >= 0) || !(stage.timeout_seconds.value_or(1) > 0))
      std::abort();
  } catch (const hivize::UsageError& error) {
    if (*error.what() == 0) std::abort();
  }
  if (parts && hivize::ParseStageSyntax(hivize::FormatStageSyntax(*parts)) != *parts) std::abort();
  return 0;
}
