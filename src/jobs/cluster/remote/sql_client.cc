#include "jobs/cluster/remote/sql_client.h"

#include <algorithm>
#include <cassert>
#include <ranges>

#include "core/base/cancellation.h"
#include "core/base/split_string.h"
#include "core/base/string_util.h"
#include "hiveql/syntax/lexer.h"
#include "hiveql/syntax/quote.h"
#include "jobs/cluster/row_sink.h"

namespace hivize {
namespace {

constexpr int64_t kMaxUncheckedOutputBytes = 16 * kMiB;

// Settings that generated statements depend on, whatever the site or a script has set.
const std::vector<std::string> kRequiredClientSettings = {
    "SET hive.cli.errors.ignore=false",
    "SET hive.cli.print.header=true",
    "SET spark.sql.cli.print.header=true",
    "SET spark.sql.debug.maxToStringFields=1000000",
};

// Since Hive 3, `hive` may be beeline too.
bool IsBeeline(const ClusterConfig& config) {
  return fs::path(config.exec_path).filename().string().contains("beeline") ||
         std::ranges::any_of(config.exec_args,
                             [](auto& word) { return word == "-u" || word.starts_with("jdbc:"); });
}

// Returns the command line of the client, up to the path of the script file.
std::string BuildClientCommand(const ClusterConfig& config) {
  std::vector<std::string> arguments = config.exec_args;
  arguments.insert(arguments.begin(), config.exec_path);
  if (!IsBeeline(config)) return QuoteShellWords(arguments) + " -S -f";
  return QuoteShellWords(arguments) +
         " --silent=true --outputformat=tsv2 --showHeader=true --force=false --color=false -f";
}

void AppendClientLiteral(std::string_view literal, std::string& out) {
  for (size_t i = 0; i < literal.size(); ++i) {
    const bool is_escaped = literal[i] == '\\';
    assert(i + is_escaped < literal.size());  // A literal ends with its quote.
    const char c = literal[i += is_escaped];
    if (c == ';' || c == '\n' || c == '\r') {
      out += hiveql::EscapeString({&c, 1});
    } else {
      out.append(is_escaped, '\\') += c;
    }
  }
}

// Returns a comment that closes any quote left open in `name`. Clients ignore backticks when splitting
// statements, so a name such as `Ann's` opens a string literal.
std::string BuildQuoteClosingComment(std::string_view name) {
  char open_quote = 0;
  for (const char c : name) {
    if (c == '\'' || c == '"') open_quote = open_quote == 0 ? c : open_quote == c ? 0 : open_quote;
  }
  return open_quote == 0 ? "" : fmt::format("/*{}*/", open_quote);
}

// Appends the white space and comments between two tokens. Keeps only hints and line breaks, so that errors
// report the correct line.
void AppendTokenGap(std::string_view gap, std::string& out) {
  if (TrimWhitespace(gap).empty()) {
    out += gap;
    return;
  }
  for (size_t index = 0; (index = gap.find_first_of("-/", index)) != std::string_view::npos;) {
    const size_t end = std::min(gap.find(gap[index] == '-' ? "\n" : "*/", index), gap.size());
    if (gap.substr(index).starts_with("/*+")) out += fmt::format(" {}*/", gap.substr(index, end - index));
    index = end + (gap[index] == '/' ? 2 : 0);
  }
  out.append(std::ranges::count(gap, '\n'), '\n') += ' ';
}

}  // namespace

SqlClient::SqlClient(const Gateway& gateway)
    : gateway_(gateway),
      is_beeline_(IsBeeline(gateway.config())),
      command_(gateway, fs::path(gateway.config().exec_path).filename()) {
  const std::string& directory = command_.directory();
  // beeline's !sh runs a program, and the others' ! runs the program sh. /tmp may forbid running files.
  next_step_ = is_beeline_ ? fmt::format("!sh sh {0}/wait\n!run {0}/step.sql\n", directory)
                           : fmt::format("!sh {0}/wait;\nsource {0}/step.sql;\n", directory);
  command_.SendText("wait",
                    fmt::format("echo {}\ncat \"$hivize_dir/steps\" >\"$hivize_dir/step.sql\"\n", marker_));
  command_.SendText("first.sql", next_step_);
  const std::string client = BuildClientCommand(gateway.config());
  command_.Start(
      fmt::format(R"(mkfifo "$hivize_dir/steps" && exec {} "$hivize_dir/first.sql")", client),
      fmt::format(
          R"([ -s "$hivize_dir/cleanup.sql" ] && {} "$hivize_dir/cleanup.sql" >/dev/null 2>&1 && echo {}-clean)",
          client, marker_.substr(1)));
  AwaitOutput();

  // beeline can connect to either engine. Hive reports that this setting is undefined.
  RunUserStatements(gateway.config().prepends);
  is_spark_ = RunQuery("SET spark.app.name").header.size() == 2;
}

SqlClient::~SqlClient() {
  if (!is_waiting_) return;
  try {
    if (!cleanup_.empty()) SendUncancellably(cleanup_);
    SendCleanup({});
    command_.SendText("steps", "");
    command_.WaitForExit();
  } catch (const Error& error) {
    // The stage already has its result, and the gateway runs the cleanup.
    gateway_.Log(error.what());
  }
}

void SqlClient::RunUserStatements(const std::vector<std::string>& statements) {
  std::vector<std::string> escaped;
  for (const std::string& statement : statements) escaped.push_back(EscapeForClient(statement));
  escaped.append_range(kRequiredClientSettings);
  RunStatements(escaped);
}

ClientResult SqlClient::RunQuery(const std::string& statement) {
  std::string output = RunStatements({statement});
  // beeline encloses a cell that contains a tab or a line break in NUL bytes.
  std::erase(output, '\0');
  ClientResult result;
  if (output.empty()) return result;
  output.pop_back();
  for (const std::string_view line : SplitString(output, '\n'))
    result.rows.push_back(std::ranges::to<std::vector<std::string>>(SplitString(line, '\t')));
  result.header = result.rows.front();
  result.rows.erase(result.rows.begin());
  return result;
}

void SqlClient::AddCleanup(std::string statement) {
  cleanup_.push_back(std::move(statement));
  SendCleanup(cleanup_);
}

void SqlClient::RunCommitStatements(const std::vector<std::string>& statements,
                                    const std::vector<std::string>& recovery) {
  SendCleanup(recovery);
  SendUncancellably(statements);
  SendCleanup(cleanup_);
}

void SqlClient::SendCleanup(const std::vector<std::string>& statements) {
  const std::string prepends = statements.empty() ? "" : JoinStatements(gateway_.config().prepends);
  command_.SendText("cleanup.sql", prepends + JoinStatements(statements));
}

std::string SqlClient::JoinStatements(const std::vector<std::string>& statements) const {
  std::string script;
  for (const std::string& statement : statements) {
    script += statement + (is_beeline_ && statement.starts_with('!') ? "\n" : ";\n");
  }
  return script;
}

std::string SqlClient::RunStatements(const std::vector<std::string>& statements) {
  const std::string script = JoinStatements(statements);
  gateway_.Log(script);
  command_.SendText("steps", script + next_step_);
  return AwaitOutput();
}

void SqlClient::SendUncancellably(const std::vector<std::string>& statements) {
  const CancellationScope cancellation(kUncancellable);
  RunStatements(statements);
}

std::string SqlClient::AwaitOutput() {
  is_waiting_ = false;
  const std::string marker = marker_ + '\n';
  std::string& output = command_.output();
  size_t end = 0;
  for (size_t search_offset = 0; (end = output.find(marker, search_offset)) == std::string::npos;) {
    search_offset = output.size() - std::min(output.size(), marker.size());
    // A query before a script's last statement prints all of its rows.
    if (std::ssize(output) > kMaxUncheckedOutputBytes) CheckReadLimit(std::ssize(output), gateway_.access());
    if (command_.Poll()) continue;
    has_cleaned_up_ = output.ends_with(marker_.substr(1) + "-clean\n");
    gateway_.Log(command_.errors());
    command_.FailWithErrors();
  }
  is_waiting_ = true;
  const std::string step_output = output.substr(0, end);
  output.erase(0, end + marker.size());
  gateway_.Log(step_output + std::exchange(command_.errors(), {}));
  return step_output;
}

std::string EscapeForClient(std::string_view statement) {
  const std::vector<hiveql::Token> tokens = hiveql::Tokenize(statement);
  // The arguments of these commands are plain text.
  for (const std::string_view keyword : {"set", "!", "dfs", "add"}) {
    if (tokens.front().Is(keyword)) return std::string(statement);
  }
  std::string escaped;
  size_t end = 0;
  for (const hiveql::Token& token : tokens) {
    const bool is_raw = token.offset == end && (escaped.ends_with('r') || escaped.ends_with('R')) &&
                        (&token - 1)->text.size() == 1;
    // beeline may interpret "!" at the start of a line as a command.
    AppendTokenGap(token.Is("!") ? " " : statement.substr(end, token.offset - end), escaped);
    if (token.kind == hiveql::TokenKind::kString && !is_raw) {
      AppendClientLiteral(token.text, escaped);
    } else {
      escaped += token.text;
      if (token.kind == hiveql::TokenKind::kQuotedName) escaped += BuildQuoteClosingComment(token.text);
    }
    end = token.end_offset();
  }
  return escaped;
}

std::string QuoteForClient(std::string_view name) {
  for (const std::string_view part : {";", "\n", "\r", "\t", "\\", "${", "--", "/*"}) {
    if (!name.contains(part)) continue;
    Fail("the name {} contains {}, which the cluster's client would misinterpret; rename it",
         QuoteValue(name), QuoteValue(part));
  }
  return hiveql::QuoteName(name) + BuildQuoteClosingComment(name);
}

std::string QuoteForClient(const TableName& name) {
  return QuoteForClient(name.database) + "." + QuoteForClient(name.table);
}

}  // namespace hivize
