#include "core/io/url.h"

#include <algorithm>
#include <cctype>

namespace hivize {

void RejectUrl(const fs::path& path) {
  const std::string_view text = path.native();
  const auto is_scheme_character = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '+' || c == '-' || c == '.';
  };
  const std::string_view scheme(text.begin(), std::ranges::find_if_not(text, is_scheme_character));
  const std::string_view rest = text.substr(scheme.size());
  if (!rest.starts_with(":/") || std::isalpha(static_cast<unsigned char>(text[0])) == 0) return;
  std::error_code ignored;
  if (!rest.starts_with("://") && fs::is_directory(*path.begin(), ignored)) return;
  // The rest of the URL can contain credentials.
  Fail<UsageError>(
      "unsupported URL scheme '{0}' in {0}://...; expected a path on a mounted file system "
      "(prefix it with ./ if '{0}:' is a local directory)",
      scheme);
}

}  // namespace hivize
