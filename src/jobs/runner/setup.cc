#include <array>

#include "core/io/file.h"
#include "hivize/jobs.h"
#include "jobs/config/config.h"

namespace hivize {
namespace {

// A file that `hivize setup` writes.
struct SampleFile {
  std::string_view name;
  std::string_view text;
};

// A directory Runner that works with the default configuration.
constexpr std::array kExampleRunner = {
    SampleFile{"jobs.csv", R"csv(name,active,trigger,status,stage1,stage2
load,TRUE,every 1 day after 04:00,,"hive.write source:sales, schema:sales.schema, target:example/sales/day",
report,TRUE,after load,,"hive.run source:totals.hql, params:{least: 10}","gsheet.write source:stage1, target:totals"
)csv"},
    SampleFile{"sales.csv", R"csv(day,product,units,price
2024-03-01,lamp,2,19.90
2024-03-01,chair,1,85.00
2024-03-02,lamp,3,19.90
2024-03-02,bulb,4,1.25
2024-03-03,chair,4,80.00
)csv"},
    SampleFile{"sales.schema.csv", R"csv(name,datatype
day,date
units,int
price,"decimal(10,2)"
)csv"},
    SampleFile{"totals.hql.csv", R"csv("select product, sum(units) as units, sum(units * price) as revenue"
from example.sales
group by product
having sum(units * price) >= @least
order by revenue desc
)csv"},
};

// The uncommented settings equal the defaults.
constexpr std::array kSampleConfigFiles = {
    SampleFile{"hive.yml",
               R"(# Clusters. Each file has a section for each environment (--env, HIVIZE_ENV).
# Relative paths are resolved against the parent of this directory.
development:
  clusters:
    # The first cluster is the default. An embedded cluster is a local directory.
    local:
      warehouse: warehouse
      max_slots: 5  # The maximum number of concurrent stages.
      output_db: mobilize  # The database for the output tables of hive.run.

# production:
#   prepends:  # Statements that precede each remote script.
#     - hive.stats.autogather=false
#   clusters:
#     main:
#       exec_path: /opt/hive/bin/beeline  # Or hive, or spark-sql.
#       exec_args: [-u, "jdbc:hive2://hive.example.com:10000"]
#       max_slots: 5
#       output_db: mobilize  # Every user must be able to create tables in this database.
)"},
    SampleFile{"hadoop.yml",
               R"(# Gateways and HDFS clients of the clusters that hive.yml names.
development:
  read_limit: 1000000000  # The maximum number of bytes that a stage may transfer out of a cluster.

# production:
#   clusters:
#     main:
#       exec_path: /opt/hadoop/bin/hadoop
#       gateway_node: edge  # A node in ssh.yml. Without one, the clients run on this machine.
#       namenode: {name: namenode.example.com, port: 8020}
)"},
    SampleFile{"ssh.yml",
               R"(# The gateway nodes of remote clusters. Their host keys must be in known_hosts.
development:
  nodes:

# production:
#   nodes:
#     edge:
#       sudoers: [analytics]  # The owners who may run a stage as another user.
#       host: {name: edge.example.com, key: ~/.ssh/id_ed25519, port: 22, user: hivize}
#       gateway: {name: jump.example.com, user: hivize}  # A jump host, if one is needed.
)"},
    SampleFile{"gsheet.yml", R"(# Workbooks. Directories of CSV files need no credentials.
development:
  max_cells: 1000000  # The maximum number of cells that one stage may write to a tab.

# production:
#   # For Google Sheets: a service account key, or gcloud's credentials. Default: GOOGLE_APPLICATION_CREDENTIALS.
#   credentials: config/service-account.json
)"},
    SampleFile{"jobtracker.yml", R"(# Runners.
development:
  runner_read_freq: 300  # Seconds between the passes of `hivize run --watch`.

# production:
#   file_roots: [/data/exports]  # Directories that a Runner may read, besides its parent.
#   state_folder: /var/lib/hivize  # For slots, job state and saved logs. Default: .hivize
)"},
};

SetupFile WriteIfAbsent(const fs::path& directory, const SampleFile& sample) {
  const fs::path path = directory / sample.name;
  if (fs::exists(fs::symlink_status(path))) return {path, false};
  fs::create_directories(path.parent_path());
  WriteFileDurably(path, sample.text);
  return {path, true};
}

}  // namespace

std::vector<SetupFile> Setup(const fs::path& directory) try {
  const fs::path config = GetConfigDirectory(directory, fs::current_path());
  std::vector<SetupFile> files;
  for (const SampleFile& sample : kSampleConfigFiles) files.push_back(WriteIfAbsent(config, sample));
  // Add no tabs to an existing Runner.
  const fs::path runner = fs::current_path() / "runner";
  if (fs::exists(fs::symlink_status(runner))) {
    files.push_back({runner, false});
  } else {
    for (const SampleFile& sample : kExampleRunner) files.push_back(WriteIfAbsent(runner, sample));
  }
  return files;
} catch (...) {
  RethrowAsError();
}

}  // namespace hivize
