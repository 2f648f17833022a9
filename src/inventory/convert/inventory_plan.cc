#include "inventory/convert/inventory_plan.h"

#include "core/base/stored_json.h"
#include "inventory/model/tld_list.h"

namespace hivize {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LogOptions, show_fields, escape, max_bad_lines)
auto TieJsonFields(InputFile& file) { return std::tie("path", file.path, "name", file.name); }
auto TieJsonFields(Scan& scan) {
  return std::tie("files", scan.files, "is_log", scan.is_log, "acq", scan.acq, "root", scan.root, "log",
                  scan.log, "allow_schema_change", scan.allow_schema_change, "drop_new_columns",
                  scan.drop_new_columns);
}
auto TieJsonFields(InventoryPlan& plan) {
  return std::tie("scan", plan.scan, "takes_every_tld", plan.covers_all_partitions, "command", plan.command,
                  "was_replace", plan.was_replace, "was_selective", plan.was_selective);
}

namespace {

fs::path GetTldListPath(const BatchPlan& plan, const JobArray& array) {
  return plan.directory / fmt::format("tlds-{}.txt", array.name());
}

}  // namespace

std::string InventoryPlan::FormatPartition(const std::string& tld) const {
  return FormatTldPartition(tld, scan.acq, partition_keys[0].name, partition_keys[1].name);
}

InventoryPlan LoadInventoryPlan(const fs::path& directory) try {
  InventoryPlan plan;
  const nlohmann::json fields = plan.Load(directory);
  fields.get_to(plan);
  plan.input_files = plan.scan.files;
  plan.partition_keys = GetInventoryKeys(plan.dataset_metadata);
  for (const auto& [tld, version] : fields.at("replaces").items()) {
    plan.replaceable_versions[plan.FormatPartition(tld)] = version;
  }
  for (JobArray& array : plan.arrays) {
    if (array.is_map) continue;
    const fs::path path = GetTldListPath(plan, array);
    for (const std::string& tld : ReadTldList(path)) array.partitions.push_back(plan.FormatPartition(tld));
    if (std::ssize(array.partitions) != array.task_ends.back()) {
      Fail("{} has been edited: it lists {} tlds, but the plan has {}", path.string(),
           array.partitions.size(), array.task_ends.back());
    }
  }
  return plan;
} catch (...) {
  RethrowAsError(directory.string());
}

void SaveInventoryPlan(const InventoryPlan& plan) {
  for (const JobArray& array : plan.arrays) {
    if (!array.is_map) WriteTldList(GetTldListPath(plan, array), ParseTldPartitions(array.partitions));
  }
  nlohmann::json fields = plan;
  nlohmann::json& versions = fields["replaces"] = nlohmann::json::object();
  for (const auto& [partition, version] : plan.replaceable_versions)
    versions[ParseTldPartition(partition)] = version;
  plan.Save(fields);
}

}  // namespace hivize
