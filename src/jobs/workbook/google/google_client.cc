#include "jobs/workbook/google/google_client.h"

#include <jwt-cpp/traits/nlohmann-json/defaults.h>

#include <cstdlib>

#include "core/io/file.h"

namespace hivize {
namespace {

using nlohmann::json;
using namespace std::chrono_literals;

// The Drive scope is needed only to resolve titles.
constexpr const char* kOAuthScopes =
    "https://www.googleapis.com/auth/spreadsheets https://www.googleapis.com/auth/drive.metadata.readonly";

// Returns the string at the JSON pointer `pointer`, or an empty string if there is none.
std::string GetJsonString(const json& root, const std::string& pointer) {
  const json::json_pointer location(pointer);
  return root.contains(location) && root[location].is_string() ? root[location].get<std::string>() : "";
}

// Parses without exceptions, because their messages would quote `text`, which may be secret.
json ParseJsonOrNull(const std::string& text) {
  return json::parse(text, nullptr, /*allow_exceptions=*/false);
}

fs::path FindCredentialsFile(const GoogleConfig& config) {
  if (!config.credentials.empty()) return config.credentials;
  const char* gcloud = std::getenv("CLOUDSDK_CONFIG");
  const char* home = std::getenv("HOME");
  const fs::path directory =
      gcloud != nullptr ? gcloud : fs::path(home != nullptr ? home : "/") / ".config/gcloud";
  fs::path gcloud_file = directory / "application_default_credentials.json";
  if (StatIfExists(gcloud_file)) return gcloud_file;
  Fail(
      "Google Sheets needs credentials; name a service account key as `credentials` in gsheet.yml or in "
      "GOOGLE_APPLICATION_CREDENTIALS, or sign in with `gcloud auth application-default login`");
}

std::string SignJwtAssertion(const json& key, const std::string& audience) try {
  const auto now = std::chrono::system_clock::now();
  return jwt::create()
      .set_type("JWT")
      .set_key_id(GetJsonString(key, "/private_key_id"))
      .set_issuer(GetJsonString(key, "/client_email"))
      .set_audience(audience)
      .set_payload_claim("scope", jwt::claim(std::string(kOAuthScopes)))
      .set_issued_at(now)
      .set_expires_at(now + 1h)
      .sign(jwt::algorithm::rs256("", GetJsonString(key, "/private_key")));
} catch (const std::exception&) {
  Fail("private_key is invalid; download a new key");
}

UrlParameters MakeTokenGrant(const json& credentials, const std::string& audience) {
  const std::string type = GetJsonString(credentials, "/type");
  if (type == "service_account") {
    return {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
            {"assertion", SignJwtAssertion(credentials, audience)}};
  }
  if (type != "authorized_user") {
    Fail("the file is neither a service account key in JSON nor user credentials saved by gcloud");
  }
  UrlParameters grant = {{"grant_type", "refresh_token"}};
  for (const std::string name : {"client_id", "client_secret", "refresh_token"}) {
    grant.emplace_back(name, GetJsonString(credentials, "/" + name));
  }
  return grant;
}

// Returns Google's error message with `secrets` masked, because a proxy might echo the request in it.
std::string FormatHttpError(const HttpResponse& response, const std::vector<std::string>& secrets) {
  const json response_json = ParseJsonOrNull(response.body);
  std::string details;
  for (const char* pointer : {"/error", "/error_description", "/error/message"}) {
    if (const std::string text = GetJsonString(response_json, pointer); !text.empty()) details += ": " + text;
  }
  for (const std::string& secret : secrets) {
    for (size_t offset = 0; !secret.empty() && (offset = details.find(secret, offset)) != std::string::npos;
         offset += 3) {
      details.replace(offset, secret.size(), "***");
    }
  }
  return fmt::format("Google returned HTTP {}{}", response.status, details);
}

bool IsRetryableResponse(const HttpResponse& response) {
  if (response.status == 403) {
    const std::string reason = GetJsonString(ParseJsonOrNull(response.body), "/error/errors/0/reason");
    return reason == "rateLimitExceeded" || reason == "userRateLimitExceeded";
  }
  return response.status == 408 || response.status == 429 || response.status >= 500;
}

std::string GetPermissionHint(const HttpResponse& response, const std::string& account) {
  const std::string& body = response.body;
  if (body.contains("SERVICE_DISABLED") || body.contains("accessNotConfigured")) {
    return fmt::format("the Sheets and Drive APIs need to be enabled in the project of {}", account);
  }
  if (body.contains("ACCESS_TOKEN_SCOPE_INSUFFICIENT"))
    return fmt::format("sign in again, with the scopes {}", kOAuthScopes);
  return account + " needs to be an editor of the workbook";
}

}  // namespace

std::string GoogleClient::SendRequest(const std::string& method, const std::string& url, std::string body) {
  const Session session = GetSession();
  std::vector<std::string> headers = {"Authorization: Bearer " + session.token,
                                      "Content-Type: application/json"};
  if (!session.quota_project.empty()) headers.push_back("X-Goog-User-Project: " + session.quota_project);
  HttpResponse response = SendHttp({method, url, std::move(headers), std::move(body)});
  if (response.status == 200) return std::move(response.body);

  const std::string message = FormatHttpError(response, {session.token});
  if (IsRetryableResponse(response)) throw RetryableError(message, response.retry_after_seconds);
  if (response.status == 401) {
    const std::scoped_lock lock(mutex_);
    session_.renewal_time = {};
    throw RetryableError(message, response.retry_after_seconds, 4);
  }
  if (response.status == 404) throw GoogleNotFound(message);
  if (response.status == 403) Fail("{} ({})", message, GetPermissionHint(response, session.account));
  throw Error(message);
}

GoogleClient::Session GoogleClient::GetSession() {
  const std::scoped_lock lock(mutex_);
  if (std::chrono::system_clock::now() >= session_.renewal_time) session_ = Authenticate();
  return session_;
}

GoogleClient::Session GoogleClient::Authenticate() const {
  const fs::path file = FindCredentialsFile(config_);
  const json credentials = ParseJsonOrNull(ReadWholeFile(file));
  std::string token_url = GetJsonString(credentials, "/token_uri");
  if (token_url.empty()) token_url = "https://oauth2.googleapis.com/token";
  UrlParameters grant;
  RunWithErrorContext(file.string(), [&] { grant = MakeTokenGrant(credentials, token_url); });
  if (!config_.token_url.empty()) token_url = config_.token_url;

  const HttpResponse response = SendHttp({"POST", token_url, {}, UrlEncode(grant)});
  const json response_json = ParseJsonOrNull(response.body);
  const std::string token = GetJsonString(response_json, "/access_token");
  if (response.status != 200 || token.empty()) {
    const std::string message = fmt::format(
        "cannot sign in with {}: {}", file.string(),
        FormatHttpError(response, {grant.back().second, GetJsonString(credentials, "/client_secret")}));
    if (IsRetryableResponse(response)) throw RetryableError(message, response.retry_after_seconds);
    throw Error(message);
  }
  const std::string email = GetJsonString(credentials, "/client_email");
  const std::chrono::seconds lifetime(response_json.value("expires_in", 3600));
  return {.account = email.empty() ? "the account of " + file.string() : email,
          .token = token,
          .quota_project = GetJsonString(credentials, "/quota_project_id"),
          .renewal_time = std::chrono::system_clock::now() + lifetime * 9 / 10};
}

}  // namespace hivize
