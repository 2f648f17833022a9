#pragma once

#include <chrono>
#include <mutex>
#include <string>

#include "jobs/config/config.h"
#include "jobs/workbook/google/http.h"

namespace hivize {

// The resource does not exist, or is not shared with the account.
class GoogleNotFound : public Error {
 public:
  using Error::Error;
};

// Authenticates with a service account key or a user's refresh token, and sends requests as that account.
// Error messages contain no secrets. Thread-safe.
class GoogleClient {
 public:
  explicit GoogleClient(GoogleConfig config) : config_(std::move(config)) {}

  const GoogleConfig& config() const { return config_; }

  // Sends the JSON `body` and returns the JSON response. Makes one attempt, so call it within
  // RetryHttpRequest.
  std::string SendRequest(const std::string& method, const std::string& url, std::string body);

 private:
  struct Session {
    std::string account;  // For messages.
    std::string token;
    std::string quota_project;
    std::chrono::system_clock::time_point renewal_time;
  };

  Session GetSession();
  Session Authenticate() const;

  const GoogleConfig config_;
  std::mutex mutex_;
  Session session_;
};

}  // namespace hivize
