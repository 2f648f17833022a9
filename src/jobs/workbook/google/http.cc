#include "jobs/workbook/google/http.h"

#include <arpa/inet.h>
#include <curl/curl.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>

#include "core/base/cancellation.h"
#include "core/types/number_parser.h"

namespace hivize {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

struct HttpTransfer {
  Clock::time_point start = Clock::now();
  std::string body;
};

size_t AppendResponseBytes(const char* bytes, size_t /*item_bytes*/, size_t count, HttpTransfer* transfer) {
  transfer->body.append(bytes, count);
  return count;
}

int ShouldAbortTransfer(const HttpTransfer* transfer, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return Clock::now() - transfer->start > 3s && IsCancelled() ? 1 : 0;
}

// Returns an empty string if `url` is malformed.
std::string GetUrlPart(const std::string& url, CURLUPart part) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  char* text = nullptr;
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return "";
  if (curl_url_get(parsed.get(), part, &text, 0) != CURLUE_OK) return "";
  return std::unique_ptr<char, decltype(&curl_free)>(text, curl_free).get();
}

bool IsLoopback(const std::string& url) {
  const std::string host = GetUrlPart(url, CURLUPART_HOST);
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) return ntohl(address.s_addr) >> 24 == 127;
  return host == "localhost" || host == "[::1]";
}

[[noreturn]] void FailForCurlError(const std::string& url, CURLcode code) {
  const std::string message =
      fmt::format("no response from {}: {}", GetUrlPart(url, CURLUPART_HOST), curl_easy_strerror(code));
  if (code == CURLE_PEER_FAILED_VERIFICATION) {
    Fail("{}; set SSL_CERT_FILE if a proxy uses its own certificate authority", message);
  }
  const bool is_unreachable = code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_RESOLVE_PROXY ||
                              code == CURLE_COULDNT_CONNECT || code == CURLE_SSL_CONNECT_ERROR ||
                              code == CURLE_OPERATION_TIMEDOUT;
  throw RetryableError(message, {}, is_unreachable ? 4 : RetryableError::kDefaultMaxAttempts);
}

}  // namespace

void WaitBeforeRetry(const RetryableError& error, int attempt) {
  constexpr double kInitialSeconds = 0.1;
  constexpr double kMaxSeconds = 60;
  if (attempt >= error.max_attempts) Fail("{} (after {} attempts)", error.what(), attempt);
  std::random_device random;
  const double jitter = std::uniform_real_distribution(1.0, 1.5)(random);
  const double backoff = std::ldexp(kInitialSeconds, attempt - 1) * jitter;
  SleepFor(std::chrono::duration<double>(std::min(error.retry_after_seconds.value_or(backoff), kMaxSeconds)));
}

HttpResponse SendHttp(const HttpRequest& request) {
  if (!IsSecureUrl(request.url)) {
    Fail("cannot send credentials to {}; the URL must use https:// or a loopback address",
         request.url.substr(0, request.url.find('?')));
  }
  [[maybe_unused]] static const CURLcode initialized = curl_global_init(CURL_GLOBAL_DEFAULT);
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(curl_slist_append(nullptr, "Expect:"),
                                                                      curl_slist_free_all);
  for (const std::string& header : request.headers) curl_slist_append(headers.get(), header.c_str());
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(), curl_easy_cleanup);
  const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(handle.get(), option, value); };
  HttpTransfer transfer;
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  set(CURLOPT_HTTPHEADER, headers.get());
  if (request.method != "GET") set(CURLOPT_POSTFIELDS, request.body.c_str());
  // Google compresses responses only if the user agent contains "gzip".
  set(CURLOPT_USERAGENT, "hivize/" HIVIZE_VERSION " (gzip)");
  set(CURLOPT_ACCEPT_ENCODING, "gzip");
  if (IsLoopback(request.url)) set(CURLOPT_PROXY, "");
  if (const char* ca_file = std::getenv("SSL_CERT_FILE")) set(CURLOPT_CAINFO, ca_file);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 20L);
  // Google's own request timeout is three minutes.
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, 200L);
  set(CURLOPT_WRITEFUNCTION, &AppendResponseBytes);
  set(CURLOPT_WRITEDATA, &transfer);
  set(CURLOPT_NOPROGRESS, 0L);
  set(CURLOPT_XFERINFOFUNCTION, &ShouldAbortTransfer);
  set(CURLOPT_XFERINFODATA, &transfer);
  if (const CURLcode code = curl_easy_perform(handle.get()); code != CURLE_OK) {
    ThrowIfCancelled();
    FailForCurlError(request.url, code);
  }
  long status = 0;
  curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &status);
  HttpResponse response{static_cast<int>(status), std::move(transfer.body)};
  curl_header* header = nullptr;
  if (curl_easy_header(handle.get(), "Retry-After", 0, CURLH_HEADER, -1, &header) == CURLHE_OK) {
    response.retry_after_seconds = ParseInteger<uint64_t>(header->value, {});
  }
  return response;
}

bool IsSecureUrl(const std::string& url) {
  const std::string scheme = GetUrlPart(url, CURLUPART_SCHEME);
  return scheme == "https" || (scheme == "http" && IsLoopback(url));
}

std::string UrlEncode(std::string_view text) {
  if (text.empty()) return "";
  char* encoded = curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size()));
  return std::unique_ptr<char, decltype(&curl_free)>(encoded, curl_free).get();
}

std::string UrlEncode(const UrlParameters& parameters) {
  std::string query;
  for (const auto& [name, value] : parameters) {
    query += fmt::format("{}{}={}", query.empty() ? "" : "&", name, UrlEncode(value));
  }
  return query;
}

}  // namespace hivize
