#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/error.h"

namespace hivize {

// A transient failure. The request may or may not have been applied.
class RetryableError : public Error {
 public:
  // The total backoff of this many attempts exceeds the window of a per-minute quota.
  static constexpr int kDefaultMaxAttempts = 11;

  explicit RetryableError(const std::string& message, std::optional<double> retry_after_seconds = {},
                          int max_attempts = kDefaultMaxAttempts)
      : Error(message), retry_after_seconds(retry_after_seconds), max_attempts(max_attempts) {}

  std::optional<double> retry_after_seconds;  // From the Retry-After header.
  int max_attempts;
};

// Sleeps for the exponential backoff after the 1-based `attempt`. Throws a plain Error if it was the last.
void WaitBeforeRetry(const RetryableError& error, int attempt);

// Returns the result of `work`, which is retried after a RetryableError.
template <class Work>
auto RetryHttpRequest(Work work) {
  for (int attempt = 1;; ++attempt) {
    try {
      return work();
    } catch (const RetryableError& error) {
      WaitBeforeRetry(error, attempt);
    }
  }
}

struct HttpRequest {
  std::string method;
  std::string url;
  std::vector<std::string> headers;
  std::string body;
};

struct HttpResponse {
  int status = 0;
  std::string body;
  std::optional<double> retry_after_seconds;
};

// Makes one attempt, which gets a grace period of a few seconds after a cancellation so that cleanup requests
// can complete. Verifies TLS and follows no redirects. Throws RetryableError if no complete response arrives.
HttpResponse SendHttp(const HttpRequest& request);

// Returns whether credentials may be sent to `url`: over HTTPS, or over HTTP to a loopback address.
bool IsSecureUrl(const std::string& url);

using UrlParameters = std::vector<std::pair<std::string, std::string>>;

std::string UrlEncode(std::string_view text);
// Returns a query string such as "a=1&b=2".
std::string UrlEncode(const UrlParameters& parameters);

}  // namespace hivize
