#pragma once

#include <string>
#include <string_view>

#include "hiveql/functions/value.h"

namespace hivize::hiveql {

// Translates a Java regular expression to the syntax of RE2, which DuckDB uses.
class JavaRegex {
 public:
  // Whether the caller only tests for a match, or also uses the matched text.
  enum Usage { kMatchOnly, kExtractText };

  // Throws for syntax that RE2 interprets differently. Other syntax that RE2 lacks fails at run time.
  JavaRegex(std::string_view pattern, Usage usage);

  Value ToLiteral() const { return MakeStringLiteral(pattern_); }
  int group_count() const { return group_count_; }
  // Returns whether the pattern can match at most once.
  bool IsAnchored() const { return (pattern_.starts_with('^') && !has_alternatives_) || pattern_ == "$"; }
  bool LooksBehind() const { return looks_behind_; }

  // Wraps `result` so that the query fails if `text` ends in a line terminator and the pattern has a $
  // anchor, for which Java and RE2 differ.
  Value GuardEndAnchor(const Value& text, const Value& result) const;

  // Translates a Java replacement string, where $1 refers to a group, to RE2's syntax.
  std::string TranslateReplacement(std::string_view java) const;

 private:
  // These consume input from the start of `rest_`.
  void ReadEscape(bool in_class);
  void ReadClass();
  void ReadGroupStart();
  [[noreturn]] void RejectFeature(std::string_view feature) const;

  std::string_view java_pattern_;
  std::string_view rest_;
  std::string pattern_;
  int group_count_ = 0;
  bool dot_matches_all_ = false;
  bool has_alternatives_ = false;
  bool has_end_anchor_ = false;
  bool ignores_case_ = false;
  bool looks_behind_ = false;
};

}  // namespace hivize::hiveql
