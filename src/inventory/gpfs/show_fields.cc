#include "inventory/gpfs/show_fields.h"

#include <algorithm>
#include <array>

#include "core/base/percent_encoding.h"
#include "core/base/string_util.h"

namespace hivize {
namespace {

// A column that needs more than the default, which is a text column named like the field.
struct KnownShowField {
  std::string_view column_name;
  ShowField::Type type;
  std::string_view gpfs_name;  // The GPFS attribute name, if it differs from `column_name`.
  std::string_view alias;
};

constexpr auto kKnownShowFields = [] {
  using enum ShowField::Type;
  return std::to_array<KnownShowField>({
      {"size", kInteger, "file_size"},
      {"kballoc", kInteger, "kb_allocated"},
      {"uid", kInteger, "user_id"},
      {"gid", kInteger, "group_id"},
      {"nlink", kInteger},
      {"access", kTime, "access_time", "atime"},
      {"modify", kTime, "modification_time", "mtime"},
      {"create", kTime, "creation_time"},
      {"change", kTime, "change_time"},
      {"ctime", kTime},
      {"btime", kTime},
      {"crtime", kTime},
      {"misc", kText, "misc_attributes"},
      {"path", kRedundant},
      {"inode", kRedundant},
      // These three aliases are reserved for the dataset's own columns.
      {"show_path_bytes", kText, "", "path_bytes"},
      {"show_tld", kText, "", "tld"},
      {"show_acq", kText, "", "acq"},
  });
}();

}  // namespace

ShowField GetShowField(std::string_view key) {
  const std::string name = EncodeInvalidUtf8(ToLowercase(key));
  for (const auto& [column_name, type, gpfs_name, alias] : kKnownShowFields) {
    if (!name.empty() && (name == column_name || name == gpfs_name || name == alias)) {
      return {std::string(column_name), type};
    }
  }
  return {name};
}

ShowField ResolveShowField(std::string_view key, const ShowFields& fields) {
  const ShowField text_field{ToLowercase(key)};
  return std::ranges::contains(fields, text_field) ? text_field : GetShowField(key);
}

std::string GetGpfsName(std::string_view column_name) {
  const auto known = std::ranges::find(kKnownShowFields, column_name, &KnownShowField::column_name);
  return known == kKnownShowFields.end() ? "" : std::string(known->gpfs_name);
}

int FindOrAddField(ShowFields& fields, const ShowField& field) {
  const auto index = std::ranges::find(fields, field) - fields.begin();
  if (index == std::ssize(fields)) fields.push_back(field);
  return static_cast<int>(index);
}

}  // namespace hivize
