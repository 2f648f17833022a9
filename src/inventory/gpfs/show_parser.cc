#include "inventory/gpfs/show_parser.h"

#include <algorithm>
#include <cassert>

#include "core/base/string_util.h"
#include "inventory/gpfs/log_line.h"
#include "inventory/gpfs/value_parsers.h"

namespace hivize {
namespace {

// Returns the length of the "key=" at the start of `text`, or 0 if there is none.
size_t GetKeyLength(std::string_view text) {
  const auto is_letter = [](char byte) {
    return ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || byte == '_';
  };
  if (text.empty() || !is_letter(text[0])) return 0;
  const auto end = std::ranges::find_if_not(text, [&](char byte) {
    return is_letter(byte) || (byte >= '0' && byte <= '9') || byte == '.' || byte == '-';
  });
  return end != text.end() && *end == '=' ? end - text.begin() + 1 : 0;
}

// Returns whether `show` consists of key=value pairs.
bool IsNamedShow(std::string_view show) {
  if (show.starts_with('|')) show.remove_prefix(1);
  while (show.starts_with(' ')) show.remove_prefix(1);
  return GetKeyLength(show) > 0;
}

constexpr std::string_view kStarSeparator = " * ";

// Counts the runs of spaces, or the occurrences of any other `separator`, outside timestamps.
size_t CountSeparators(std::string_view show, char separator) {
  if (separator == '|') return std::ranges::count(show, separator);
  size_t count = 0;
  for (const char* next = show.data(); next < show.data() + show.size();) {
    if (int64_t unused = 0; ConsumeTimestamp(next, unused)) continue;
    count += *next == separator && (separator != ' ' || next[1] != ' ') ? 1 : 0;
    ++next;
  }
  return count;
}

}  // namespace

// A position in a SHOW. The SHOW must be followed by a NUL, which ends all comparisons.
class ShowParser::Cursor {
 public:
  explicit Cursor(std::string_view show)
      : next_(show.data()),
        end_(show.data() + show.size()),
        separator_(show.contains('|') ? '|' : ' '),
        is_named_(IsNamedShow(show)) {
    assert(*end_ == '\0');
  }

  bool is_named() const { return is_named_; }
  bool at_end() const { return next_ == end_; }
  std::string_view rest() const { return {next_, end_}; }

  // Chooses the separator of `value_count` positional values, unless SHOW contains a bar. The byte after a
  // leading number or timestamp decides. Text can contain any separator, so otherwise the count decides.
  void DetectPositionalSeparator(const ShowField& first_field, size_t value_count) {
    if (separator_ == '|' || value_count == 1) return;
    const char* after = next_;
    int64_t unused = 0;
    if (first_field.type == ShowField::Type::kInteger ? ConsumeInteger(after, unused)
                                                      : ConsumeTimestamp(after, unused)) {
      has_star_separator_ = std::string_view(after, end_).starts_with(kStarSeparator);
      if (kPositionalSeparators.contains(*after)) separator_ = *after;
      return;
    }
    const size_t space_count = CountSeparators(rest(), ' ');
    if (space_count == value_count - 1) return;
    has_star_separator_ = rest().contains(kStarSeparator);
    for (const char candidate : kPositionalSeparators) {
      if (!has_star_separator_ && CountSeparators(rest(), candidate) >= value_count - 1)
        separator_ = candidate;
    }
  }

  // Skips a separator that opens the list. If the count is too low for that, an empty value precedes it.
  void SkipOpeningSeparator(size_t value_count) {
    if (*next_ == separator_ && CountSeparators(rest(), separator_) >= value_count) ConsumeSeparator();
  }

  bool ConsumePositionalSeparator() {
    if (!has_star_separator_) return ConsumeSeparator();
    if (!IsAtStarSeparator()) return false;
    next_ = std::min(next_ + kStarSeparator.size(), end_);
    return true;
  }

  bool ConsumeKey(const Key& key) {
    if ((LoadWord(next_) & key.mask) != key.first_word) return false;
    if (key.text.size() > sizeof(uint64_t) && !rest().starts_with(key.text)) return false;
    next_ += key.text.size();
    return true;
  }

  bool ConsumeSeparator() {
    if (*next_ != separator_) return false;
    ++next_;
    // Spaces are padding, except at the start of a value between bars.
    while (*next_ == ' ' && (is_named_ || separator_ == ' ')) ++next_;
    return true;
  }

  [[gnu::always_inline]] void ConsumeValue(const ShowField& field, ShowValue& value) {
    using enum ShowField::Type;
    if (field.type == kText || field.type == kRedundant) {
      value.text = ConsumeText();
      value.is_null = false;
      return;
    }
    const char* start = next_;
    value.is_null = !(field.type == kInteger ? ConsumeInteger(next_, value.number)
                                             : ConsumeTimestamp(next_, value.number));
    if (*next_ != separator_ && !at_end()) [[unlikely]] {
      next_ = start;
      RejectValue(*this, field);
    }
  }

 private:
  [[noreturn]] static void RejectValue(Cursor cursor, const ShowField& field) {
    Fail<BadLogLine>("{} is {}, which is not {}", field.name, QuoteValue(cursor.ConsumeText()),
                     field.type == ShowField::Type::kTime ? "a timestamp such as 2026-01-31 23:59:59.000000"
                                                          : "a 64-bit integer");
  }

  // A separator at the end of SHOW has lost its trailing space.
  bool IsAtStarSeparator() const { return rest().starts_with(kStarSeparator) || rest() == " *"; }

  // Values are so short that this is faster than memchr.
  void SkipToSeparator() {
    for (; next_ < end_; next_ += sizeof(uint64_t)) {
      const uint64_t difference = LoadWord(next_) ^ separator_ * kLowBitOfEachByte;
      if (const uint64_t found = (difference - kLowBitOfEachByte) & ~difference & 0x80 * kLowBitOfEachByte;
          found != 0) {
        next_ += std::countr_zero(found) / 8;
        break;
      }
    }
    next_ = std::min(next_, end_);
  }

  // A space-separated value can contain spaces: up to the next key, or the space within a timestamp.
  std::string_view ConsumeText() {
    const char* start = next_;
    if (int64_t unused = 0; separator_ != '|' && !is_named_) ConsumeTimestamp(next_, unused);
    SkipToSeparator();
    while (has_star_separator_ && !at_end() && !IsAtStarSeparator()) {
      ++next_;
      SkipToSeparator();
    }
    while (separator_ == ' ' && is_named_) {
      Cursor lookahead = *this;
      if (!lookahead.ConsumeSeparator() || GetKeyLength(lookahead.rest()) > 0) break;
      next_ = lookahead.next_;
      SkipToSeparator();
    }
    return {start, next_};
  }

  const char* next_;
  const char* end_;
  char separator_;
  bool is_named_;
  bool has_star_separator_ = false;  // If set, `separator_` is a space.
};

ShowParser::ShowParser(ShowFields fields, std::vector<int> positions)
    : fields_(std::move(fields)), accepted_field_count_(fields_.size()), positions_(std::move(positions)) {
  for (const int field : positions_) path_has_position_ |= fields_[field].name == "path";
}

void ShowParser::Parse(std::span<char> show, std::string_view path) {
  if (fields_.size() > accepted_field_count_) {
    fields_.resize(accepted_field_count_);
    keys_.clear();
  }
  values_.resize(fields_.size());
  for (ShowValue& value : values_) value.is_null = true;
  if (show.empty()) return;

  const std::string_view text = RemovePathCopy(show, path);
  *(show.data() + text.size()) = 0;
  const Cursor cursor(text);
  cursor.is_named() ? ParsePairs(cursor) : ParseByPosition(cursor);
  if (path_copy_ != nullptr) {
    const auto copy = std::ranges::find_if(
        values_, [&](const ShowValue& value) { return !value.is_null && value.text.data() == path_copy_; });
    if (copy != values_.end()) copy->text = path;
  }
  (cursor.is_named() ? parsed_named_values_ : parsed_positional_values_) = true;
  accepted_field_count_ = fields_.size();
}

// Shortens a copy of `path` in `show` to its first byte, since a path can contain separators and whole pairs.
std::string_view ShowParser::RemovePathCopy(std::span<char> show, std::string_view path) {
  const std::string_view text(show.data(), show.size());
  path_copy_ = nullptr;
  for (size_t offset = path.empty() ? std::string_view::npos : text.find(path);
       offset != std::string_view::npos; offset = text.find(path, offset + 1)) {
    const std::string_view before = text.substr(0, offset);
    const bool is_value = before.empty() || before.ends_with('|') || before.ends_with(' ') ||
                          kPositionalSeparators.contains(before.back());
    if (before.ends_with("path=") || (path_has_position_ && is_value)) {
      if (!is_value && before != "path=" && !before.ends_with("|path=") && !before.ends_with(" path=")) {
        // A key such as fullpath is a column, and `path` may be only a prefix of its value.
        const std::string_view after = text.substr(offset + path.size());
        if (!after.empty() && after[0] != '|' &&
            (after[0] != ' ' || GetKeyLength(TrimWhitespace(after)) == 0))
          continue;
        path_copy_ = &show[offset];
      }
      std::memmove(&show[offset] + 1, &show[offset] + path.size(), show.size() - offset - path.size());
      return text.substr(0, text.size() - path.size() + 1);
    }
  }
  return text;
}

void ShowParser::ParsePairs(Cursor cursor) {
  cursor.ConsumeSeparator();
  for (size_t key_index = 0; !cursor.at_end(); ++key_index) {
    if (key_index == keys_.size() || !cursor.ConsumeKey(keys_[key_index])) [[unlikely]] {
      CacheKey(cursor.rest(), key_index);
      cursor.ConsumeKey(keys_[key_index]);
    }
    const int field = keys_[key_index].field;
    if (!values_[field].is_null) Fail<BadLogLine>("SHOW has {} twice", QuoteValue(fields_[field].name));
    cursor.ConsumeValue(fields_[field], values_[field]);
    cursor.ConsumeSeparator();
  }
}

void ShowParser::ParseByPosition(Cursor cursor) {
  if (positions_.empty()) {
    rejected_unnamed_values_ = true;
    Fail<BadLogLine>("SHOW has positional values; name them with [[show_fields]]");
  }
  cursor.DetectPositionalSeparator(fields_[positions_[0]], positions_.size());
  cursor.SkipOpeningSeparator(positions_.size());
  bool has_more = true;
  for (const int field : positions_) {
    if (!has_more)
      Fail<BadLogLine>("SHOW ends before {}; check [[show_fields]]", QuoteValue(fields_[field].name));
    cursor.ConsumeValue(fields_[field], values_[field]);
    has_more = cursor.ConsumePositionalSeparator();
  }
  if (!cursor.at_end()) {
    Fail<BadLogLine>("SHOW has more than {}; check [[show_fields]]",
                     FormatCount(std::ssize(positions_), "value", "values"));
  }
}

void ShowParser::CacheKey(std::string_view rest, size_t key_index) {
  const size_t size = GetKeyLength(rest);
  if (size == 0) Fail<BadLogLine>("SHOW has no key=value at {}", QuoteValue(rest));
  const int field = FindOrAddField(fields_, ResolveShowField(rest.substr(0, size - 1), fields_));
  if (fields_.size() > kMaxShowFields)
    Fail<BadLogLine>("SHOW exceeds the limit of {} fields", kMaxShowFields);
  values_.resize(fields_.size());
  keys_.resize(std::max(keys_.size(), key_index + 1));
  const uint64_t mask = MakePrefixMask(size);
  keys_[key_index] = {std::string(rest.substr(0, size)), LoadWord(&rest.front()) & mask, mask, field};
}

}  // namespace hivize
