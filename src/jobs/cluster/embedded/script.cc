// Splits a script into statements, and dispatches each on the embedded cluster.

#include "hiveql/syntax/script.h"
#include "core/source/batch_source.h"
#include "jobs/cluster/embedded/session.h"

namespace hivize {
namespace {

void RunEmbeddedStatement(EmbeddedSession& session, const std::string& statement) {
  ThrowIfCancelled();
  hiveql::TokenCursor cursor(statement);
  if (hiveql::ReturnsRows(statement)) {
    // The rows are discarded, but a failure must stop the script.
    ReadInOrder(*OpenStatementResult(session, statement).source, [](const arrow::RecordBatch& /*rows*/) {});
  } else if (cursor.Accept("use")) {
    session.set_database(cursor.ExpectName());
    session.RequireDatabase(session.database());
    cursor.ExpectEnd();
  } else if (!cursor.At("set") && !TryRunDdl(session, cursor) && !TryRunInsert(session, cursor)) {
    FailUnsupportedStatement(cursor);
  }
}

}  // namespace

std::optional<std::string> RunScriptUntilResult(EmbeddedSession& session, const Script& script,
                                                bool requires_result) {
  std::vector<std::string> statements;
  hiveql::Variables variables;
  for (const std::string& statement : hiveql::SplitScript(script.text)) {
    variables.RecordAssignment(statement);
    // A variable's value may hold several statements, or none.
    statements.append_range(hiveql::SplitScript(variables.Expand(statement)));
  }
  // An unsupported setting fails the script before any statement changes a table.
  for (const std::string& statement : statements) {
    hiveql::TokenCursor cursor(statement);
    if (cursor.Accept("set")) ValidateSetting(cursor.remaining_text(), script.text);
  }
  const bool has_result = !statements.empty() && hiveql::ReturnsRows(statements.back());
  if (requires_result && !has_result)
    Fail("the script's last statement returns no rows; end it with a query");
  for (size_t i = 0; i + (has_result ? 1 : 0) < statements.size(); ++i) {
    const auto run = [&] { RunEmbeddedStatement(session, statements[i]); };
    statements.size() == 1 ? run() : RunWithErrorContext(fmt::format("statement {}", i + 1), run);
    session.warehouse().ReleaseReadLocks();
  }
  return has_result ? std::optional(statements.back()) : std::nullopt;
}

ResultSet OpenStatementResult(EmbeddedSession& session, const std::string& statement) {
  if (hiveql::ClassifyStatement(statement) == hiveql::StatementKind::kQuery)
    return session.OpenResultSet(session.TranslateQuery(statement));
  hiveql::TokenCursor cursor(statement);
  return RunShowOrDescribe(session, cursor);
}

}  // namespace hivize
