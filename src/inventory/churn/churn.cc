#include <set>

#include "core/base/cancellation.h"
#include "core/base/string_util.h"
#include "hivize/report.h"
#include "inventory/churn/churn_readers.h"
#include "inventory/churn/scan_comparison.h"

namespace hivize {
namespace {

// Returns the dates of the scans to compare. Each is compared with the next.
std::vector<std::string> SelectChurnDates(const ChurnRequest& request, const ScanCatalog& scans) {
  const std::vector<std::string>& dates = scans.dates();
  const int64_t to =
      request.to.empty() ? std::ssize(dates) - 1 : scans.FindDateIndex(FormatMessage("[[to]]"), request.to);
  if (request.from.empty() && to == 0) {
    Fail("{} has no scan before {} to compare it with", request.hive.string(), dates[to]);
  }
  const int64_t from = !request.from.empty() ? scans.FindDateIndex(FormatMessage("[[from]]"), request.from)
                       : request.all         ? 0
                                             : to - 1;
  if (from >= to)
    Fail<UsageError>("[[from]] must be earlier than the compared scan {}, but is {}", dates[to], dates[from]);
  if (!request.all) return {dates[from], dates[to]};
  return {dates.begin() + from, dates.begin() + to + 1};
}

TldChurn::Presence GetPresence(const PartitionPair& partitions) {
  using enum TldChurn::Presence;
  if (partitions[0].empty()) return partitions[1].empty() ? kPending : kToOnly;
  return partitions[1].empty() ? kFromOnly : kBoth;
}

// Collects the notes of ChurnResult over all comparisons.
class ChurnNotes {
 public:
  void Add(const ScanComparison::TldResult& tld, TldChurn::Presence presence) {
    if (!tld.sort_reason.empty() && sorted_pair_count_++ == 0) first_sort_reason_ = tld.sort_reason;
    if (presence != TldChurn::Presence::kBoth) {
      (presence == TldChurn::Presence::kPending ? pending_tlds_ : unmatched_tlds_).insert(tld.name);
    }
    for (size_t i = 0; i < PartitionCursor::kColumnNames.size(); ++i) {
      if (!tld.totals.has_column[i]) missing_columns_.insert(PartitionCursor::kColumnNames[i]);
    }
  }

  std::vector<std::string> AppendTo(std::vector<std::string> notes) const {
    const auto add_list = [&](const std::string& text, const std::set<std::string>& tlds) {
      if (!tlds.empty()) notes.push_back(text + ": " + FormatNameList({tlds.begin(), tlds.end()}));
    };
    add_list("figures are NULL where a Slurm conversion has not finished (see hivize status)", pending_tlds_);
    add_list("tlds in only one scan, possibly because a conversion has not finished", unmatched_tlds_);
    for (const std::string& name : missing_columns_) {
      notes.push_back(fmt::format("figures that need the column '{}' are NULL where a scan lacks it", name));
    }
    if (sorted_pair_count_ > 0) {
      notes.push_back(FormatCount(sorted_pair_count_, "pair", "pairs") +
                      " of partitions had to be sorted first, which is slower: " + first_sort_reason_);
    }
    return notes;
  }

 private:
  std::set<std::string> pending_tlds_;
  std::set<std::string> unmatched_tlds_;
  std::set<std::string> missing_columns_;
  int64_t sorted_pair_count_ = 0;
  std::string first_sort_reason_;
};

}  // namespace

std::vector<std::pair<const char*, Figure>> NamedFigures(const TldChurn& churn) {
  const bool is_pending = churn.presence == TldChurn::Presence::kPending;
  return {{"created", is_pending ? Figure() : churn.created},
          {"deleted", is_pending ? Figure() : churn.deleted},
          {"modified", churn.modified},
          {"churn", churn.churn},
          {"accessed", churn.accessed},
          {"created_bytes", churn.created_bytes},
          {"deleted_bytes", churn.deleted_bytes},
          {"modified_bytes", churn.modified_bytes},
          {"modified_net_bytes", churn.modified_net_bytes},
          {"accessed_bytes", churn.accessed_bytes}};
}

Readers FindScanReaders(const ChurnRequest& request, const fs::path& output) {
  const ScanCatalog scans(request.hive, request.tlds);
  return scans.FindReaders(SelectChurnDates(request, scans), output);
}

ChurnResult Churn(const ChurnRequest& request, const std::function<void(const TldChurn&)>& on_tld,
                  const std::function<void(const TldChurn&, const ChangedFile&)>& on_file) try {
  const CancellationScope cancellation(request.stop_token);
  const ReadOptions options = ResolveReadOptions(request.read, request.hive);
  const ScanCatalog scans(request.hive, request.tlds);
  const std::vector<std::string> dates = SelectChurnDates(request, scans);
  ChurnNotes notes;
  ScanPartitions new_partitions = scans.ListPartitions(dates[0]);
  for (size_t i = 1; i < dates.size(); ++i) {
    const ScanPartitions old_partitions = std::exchange(new_partitions, scans.ListPartitions(dates[i]));
    PartitionPairs pairs = PairPartitions(old_partitions, new_partitions);
    for (auto& [tld, partitions] : pairs) {
      // A tld that one scan lacks only because its conversion is pending has no files in either scan.
      if (partitions[0].empty() && scans.IsPending(dates[i - 1], tld)) partitions = {};
      if (partitions[1].empty() && scans.IsPending(dates[i], tld)) partitions = {};
    }
    const ScanComparison comparison(pairs, options);
    for (const ScanComparison::TldResult& tld : comparison.tlds()) {
      TldChurn churn{tld.name, dates[i - 1], dates[i], GetPresence(tld.partitions)};
      if (churn.presence != TldChurn::Presence::kPending) tld.totals.CopyTo(churn);
      notes.Add(tld, churn.presence);
      on_tld(churn);
      // Uses a second pass, because only a complete first pass proves that a partition is sorted.
      if (on_file && churn.created + churn.deleted + churn.modified.value_or(0) > 0) {
        ListChanges(tld.partitions, churn, [&](const ChangedFile& file) { on_file(churn, file); });
      }
    }
  }
  return {notes.AppendTo(scans.notes())};
} catch (...) {
  RethrowAsError();
}

}  // namespace hivize
