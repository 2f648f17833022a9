#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/random_name.h"
#include "jobs/cluster/remote/command.h"

namespace hivize {

// The output of one statement. Clients do not escape values, so it is unsuitable for user data.
struct ClientResult {
  std::vector<std::string> header;
  std::vector<std::vector<std::string>> rows;
};

// An interactive session of hive, beeline or spark-sql. One session serves a whole stage, because startup
// takes many seconds, and a script's settings and temporary tables last only as long as the session.
//
// The client runs a file that calls a helper program and then sources a step file. The helper blocks until
// statements arrive and writes them to the step file, which ends with the same two calls. A failed statement
// terminates the client.
class SqlClient {
 public:
  explicit SqlClient(const Gateway& gateway);
  SqlClient(const SqlClient&) = delete;
  ~SqlClient();

  // False if the engine is Hive.
  bool is_spark() const { return is_spark_; }

  // Escapes and runs `statements`, and then restores the settings that generated statements depend on.
  void RunUserStatements(const std::vector<std::string>& statements);
  // Returns what the client prints.
  std::string RunStatements(const std::vector<std::string>& statements);
  ClientResult RunQuery(const std::string& statement);

  // Adds a statement to run when the session ends. If the client has failed or been stopped by then, the
  // gateway starts another client for these statements. Execution stops at the first failure.
  void AddCleanup(std::string statement);
  const std::vector<std::string>& cleanup() const { return cleanup_; }

  // Runs `statements`, which make changes visible to other users, and ignores cancellation and timeouts.
  // If they fail or are killed, `recovery` runs instead of the cleanup statements.
  void RunCommitStatements(const std::vector<std::string>& statements,
                           const std::vector<std::string>& recovery);

  // Returns whether the cleanup after a failure completed.
  bool has_cleaned_up() const { return has_cleaned_up_; }

 private:
  void SendUncancellably(const std::vector<std::string>& statements);
  std::string AwaitOutput();
  std::string JoinStatements(const std::vector<std::string>& statements) const;
  void SendCleanup(const std::vector<std::string>& statements);

  const Gateway& gateway_;
  bool is_beeline_;
  RemoteCommand command_;
  std::string marker_ = "hivize-" + GenerateRandomName(16);
  std::string next_step_;
  std::vector<std::string> cleanup_;
  bool is_waiting_ = false;
  bool is_spark_ = false;
  bool has_cleaned_up_ = false;
};

// Escapes `statement` so that no client splits it or mistakes one of its lines for a comment.
std::string EscapeForClient(std::string_view statement);

// Quotes `name` with backticks. Throws if it contains characters that a client would interpret.
std::string QuoteForClient(std::string_view name);
std::string QuoteForClient(const TableName& name);

}  // namespace hivize
