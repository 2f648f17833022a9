#include "inventory/churn/partition_merge.h"

#include <algorithm>
#include <cassert>
#include <cstring>
#include <deque>
#include <map>

#include "core/base/buffer.h"
#include "core/base/string_util.h"

namespace hivize {
namespace {

using enum PartitionCursor::Column;
using Change = ChangedFile::Change;

// Returns the common prefix length of `a` and `b`, which is at least `prefix_size`. Reads into their padding,
// which is also equal in unchanged rows, so one fixed-size comparison usually suffices.
size_t ExtendCommonPrefix(std::string_view a, std::string_view b, size_t prefix_size) {
  constexpr size_t kStep = 32;
  static_assert(kStep <= kPaddingBytes);
  const size_t limit = std::min(a.size(), b.size());
  assert(prefix_size <= limit);
  while (std::memcmp(a.data() + prefix_size, b.data() + prefix_size, kStep) == 0) {
    prefix_size += kStep;
    if (prefix_size >= limit) return limit;
  }
  return prefix_size +
         CountCommonPrefix(AsBytes(a) + prefix_size, AsBytes(b) + prefix_size, limit - prefix_size);
}

// A copy of a cursor's current row, with the same accessors.
struct BufferedRow {
  std::string_view path_text;
  std::string_view exact_path;
  std::array<int64_t, PartitionCursor::kColumnNames.size()> values;

  std::string_view path() const { return path_text; }
  std::string_view FindExactPath() const { return exact_path; }
  int64_t operator[](PartitionCursor::Column column) const { return values[column]; }
};

// Consumes the rows whose path text is `path`, and returns them by exact path.
std::map<std::string, std::deque<BufferedRow>> ReadEqualPaths(PartitionCursor& cursor,
                                                              const std::string& path) {
  std::map<std::string, std::deque<BufferedRow>> rows;
  for (; !cursor.done() && cursor.path() == path; cursor.Next()) {
    auto& [exact_path, equal_rows] = *rows.try_emplace(std::string(cursor.FindExactPath())).first;
    equal_rows.push_back({path, exact_path, {cursor[kSize], cursor[kModify], cursor[kAccess]}});
  }
  return rows;
}

// The byte 0xE9 and a literal %E9 have the same path text, and such rows are stored in any order.
[[gnu::noinline]] void MergeEqualPaths(PartitionCursor& old_cursor, PartitionCursor& new_cursor,
                                       auto on_old_only, auto on_new_only, auto on_match) {
  const std::string path(old_cursor.path());
  const auto old_rows = ReadEqualPaths(old_cursor, path);
  auto new_rows = ReadEqualPaths(new_cursor, path);
  for (const auto& [exact_path, rows] : old_rows) {
    std::deque<BufferedRow>& matches = new_rows[exact_path];
    for (const BufferedRow& row : rows) {
      if (matches.empty()) {
        on_old_only(row);
        continue;
      }
      on_match(row, matches.front());
      matches.pop_front();
    }
  }
  for (const auto& [exact_path, rows] : new_rows) std::ranges::for_each(rows, on_new_only);
}

// Calls one callback for each path, with the old row, the new row, or both.
void MergeCursors(PartitionCursor& old_cursor, PartitionCursor& new_cursor, auto on_old_only,
                  auto on_new_only, auto on_match) {
  size_t prefix_size = 0;
  while (!old_cursor.done() && !new_cursor.done()) {
    const std::string_view a = old_cursor.path();
    const std::string_view b = new_cursor.path();
    prefix_size = ExtendCommonPrefix(a, b, prefix_size);
    if (prefix_size == a.size() && prefix_size == b.size()) [[likely]] {
      // Without `path_bytes` in both scans, only the text can be compared.
      if (old_cursor.FindExactPath() != new_cursor.FindExactPath() && old_cursor.stores_exact_paths() &&
          new_cursor.stores_exact_paths()) [[unlikely]] {
        MergeEqualPaths(old_cursor, new_cursor, on_old_only, on_new_only, on_match);
        prefix_size = 0;
        continue;
      }
      on_match(old_cursor, new_cursor);
      old_cursor.Next();
      new_cursor.Next();
      prefix_size = std::min({prefix_size, old_cursor.prefix_size(), new_cursor.prefix_size()});
    } else if (a.substr(prefix_size, 1) < b.substr(prefix_size, 1)) {
      on_old_only(old_cursor);
      old_cursor.Next();
      prefix_size = std::min(prefix_size, old_cursor.prefix_size());
    } else {
      on_new_only(new_cursor);
      new_cursor.Next();
      prefix_size = std::min(prefix_size, new_cursor.prefix_size());
    }
  }
  for (; !old_cursor.done(); old_cursor.Next()) on_old_only(old_cursor);
  for (; !new_cursor.done(); new_cursor.Next()) on_new_only(new_cursor);
}

}  // namespace

void ChurnTotals::Add(const ChurnTotals& other) {
  created.Add(other.created);
  deleted.Add(other.deleted);
  modified.Add(other.modified);
  accessed.Add(other.accessed);
  modified_net_bytes += other.modified_net_bytes;
  for (size_t i = 0; i < has_column.size(); ++i) has_column[i] &= other.has_column[i];
}

bool ChurnTotals::Append(const ChurnTotals& next) {
  Add(next);
  return std::exchange(end_rows, next.end_rows) == next.first_rows;
}

void ChurnTotals::CopyTo(TldChurn& churn) const {
  const auto bytes = [&](__int128 sum) -> Figure {
    if (sum != static_cast<int64_t>(sum))
      Fail("the sum of the file sizes in tld {} is over 8 EiB", QuoteValue(churn.tld));
    return has_column[kSize] ? Figure(sum) : std::nullopt;
  };
  churn.created = created.file_count;
  churn.deleted = deleted.file_count;
  churn.created_bytes = bytes(created.bytes);
  churn.deleted_bytes = bytes(deleted.bytes);
  if (!has_column[kModify]) return;
  churn.modified = modified.file_count;
  churn.churn = created.file_count + deleted.file_count + modified.file_count;
  churn.modified_bytes = bytes(modified.bytes);
  churn.modified_net_bytes = bytes(modified_net_bytes);
  if (!has_column[kAccess]) return;
  churn.accessed = accessed.file_count;
  churn.accessed_bytes = bytes(accessed.bytes);
}

ChurnTotals MergePartitionPair(const PartitionPair& partitions, const PathRange& range) {
  PartitionCursor old_cursor(partitions[0], range);
  PartitionCursor new_cursor(partitions[1], range);
  ChurnTotals totals{.first_rows = {old_cursor.position(), new_cursor.position()}};
  MergeCursors(
      old_cursor, new_cursor, [&](const auto& row) { totals.deleted.Add({1, row[kSize]}); },
      [&](const auto& row) { totals.created.Add({1, row[kSize]}); },
      [&](const auto& old_row, const auto& new_row) {
        if (old_row[kModify] != new_row[kModify]) {
          totals.modified.Add({1, new_row[kSize]});
          totals.modified_net_bytes += __int128{new_row[kSize]} - old_row[kSize];
        } else if (old_row[kAccess] != new_row[kAccess]) {
          totals.accessed.Add({1, new_row[kSize]});
        }
      });
  totals.end_rows = {old_cursor.position(), new_cursor.position()};
  for (const auto column : {kSize, kModify, kAccess}) {
    totals.has_column[column] = old_cursor.HasColumn(column) && new_cursor.HasColumn(column);
  }
  return totals;
}

void ListChanges(const PartitionPair& partitions, const TldChurn& churn,
                 const std::function<void(const ChangedFile&)>& on_file) {
  const PathRange full_range;
  PartitionCursor old_cursor(partitions[0], full_range);
  PartitionCursor new_cursor(partitions[1], full_range);
  const auto size = [&](const auto& file) { return churn.created_bytes ? file[kSize] : Figure(); };
  MergeCursors(
      old_cursor, new_cursor,
      [&](auto& row) { on_file({Change::kDeleted, row.path(), size(row), {}, row.FindExactPath()}); },
      [&](auto& row) { on_file({Change::kCreated, row.path(), {}, size(row), row.FindExactPath()}); },
      [&](const auto& old_row, auto& new_row) {
        if (old_row[kModify] == new_row[kModify] || !churn.modified) return;
        on_file({Change::kModified, new_row.path(), size(old_row), size(new_row), new_row.FindExactPath()});
      });
}

}  // namespace hivize
