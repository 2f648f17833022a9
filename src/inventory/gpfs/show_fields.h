#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hivize {

inline constexpr int kMaxShowFields = 200;

// An attribute that a policy's SHOW clause prints.
struct ShowField {
  enum class Type {
    kInteger,
    kTime,
    kText,
    kRedundant,  // The path or the inode, which every entry has already. It gets no column.
  };

  std::string name;  // The column name.
  Type type = Type::kText;

  bool operator==(const ShowField&) const = default;
};

using ShowFields = std::vector<ShowField>;

// Returns the field for `key`, a name in a log or in `show_fields`.
ShowField GetShowField(std::string_view key);

// Like GetShowField, but returns the text field named `key` if `fields` has one. This keeps the columns of a
// dataset that stores an attribute such as `file_size` as text under its GPFS name.
ShowField ResolveShowField(std::string_view key, const ShowFields& fields);

// Returns the GPFS attribute name for `column_name`, such as "file_size" for "size", or an empty string.
std::string GetGpfsName(std::string_view column_name);

// Returns the index of `field` in `fields`, after appending it if it is absent.
int FindOrAddField(ShowFields& fields, const ShowField& field);

}  // namespace hivize
