#include "jobs/workbook/csv/csv_workbook.h"

#include <fstream>
#include <thread>

#include "core/io/file.h"
#include "support.h"

namespace hivize {
namespace {

TEST(CsvWorkbook, WritesATabThatIsConcurrentlyCreatedAndRemoved) {
  const TemporaryDirectory parent;
  fs::create_directory(parent / "book");
  const std::shared_ptr<Workbook> workbook = FindCsvWorkbook(ResolveRealPath(parent.path()), "book");
  const Grid grid{{GridRow{Cell{"a"}}, GridRow{Cell{"x"}}}};
  const auto rows = MakeTable({{"a", MakeStringArray({"x"})}});
  {
    const std::jthread concurrent_writer([file = parent / "book/out.csv"](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        std::ofstream(file) << "a\n";
        fs::remove(file);
      }
    });
    for (int i = 0; i < 200; ++i) ASSERT_NO_THROW(workbook->WriteGrid("out", grid));
  }
  workbook->WriteGrid("out", grid);
  EXPECT_EQ(workbook->ListTabs(), std::vector<std::string>{"out"});
  EXPECT_TRUE(workbook->ReadTable("out").rows->Equals(*rows));
}

}  // namespace
}  // namespace hivize
