#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inventory/gpfs/show_fields.h"

namespace hivize {

struct ShowValue {
  bool is_null = true;
  int64_t number = 0;  // An integer, or microseconds since 1970.
  std::string_view text;
};

// The single-byte separators of positional values, besides bars and spaces.
inline constexpr std::string_view kPositionalSeparators = ":,;\t";

// Parses SHOW: key=value pairs or positional values, separated by bars or spaces. Positional values may also
// be separated by " * " or by one of kPositionalSeparators. Not thread-safe.
class ShowParser {
 public:
  // `positions` has an index into `fields` for each positional value.
  ShowParser(ShowFields fields, std::vector<int> positions);

  // Parses `show` into values(), whose strings point into `show` or `path`. Modifies `show`. Throws
  // BadLogLine. Requires: `show` and `path` are decoded, and `show` is followed by a Buffer's padding.
  void Parse(std::span<char> show, std::string_view path);

  // The initial fields, followed by those that valid lines have added.
  std::span<const ShowField> fields() const { return std::span(fields_).first(accepted_field_count_); }
  // The value of each field in the last parsed line.
  std::span<const ShowValue> values() const { return values_; }
  // Whether any valid line had a SHOW of that form.
  bool parsed_named_values() const { return parsed_named_values_; }
  bool parsed_positional_values() const { return parsed_positional_values_; }
  // Whether any line was rejected because it has positional values and `positions` is empty.
  bool rejected_unnamed_values() const { return rejected_unnamed_values_; }

 private:
  class Cursor;

  // A key and its equals sign, as written in the log.
  struct Key {
    std::string text;
    uint64_t first_word = 0;
    uint64_t mask = 0;
    int field = 0;
  };

  std::string_view RemovePathCopy(std::span<char> show, std::string_view path);
  void ParsePairs(Cursor cursor);
  void ParseByPosition(Cursor cursor);
  void CacheKey(std::string_view rest, size_t key_index);

  ShowFields fields_;
  size_t accepted_field_count_;
  std::vector<int> positions_;
  bool path_has_position_ = false;
  bool parsed_named_values_ = false;
  bool parsed_positional_values_ = false;
  bool rejected_unnamed_values_ = false;
  const char* path_copy_ = nullptr;  // The shortened value that Parse replaces with the whole path, if any.
  std::vector<ShowValue> values_;
  std::vector<Key> keys_;  // In the order of the last line, which almost every line repeats.
};

}  // namespace hivize
