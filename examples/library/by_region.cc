#include <hivize/convert.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: by_region SALES.csv HIVE\n";
    return 2;
  }
  try {
    const hivize::ConvertResult result = hivize::Convert(
        {.sources = {argv[1]}, .hive = argv[2], .partition_by = {"region"}, .sort_by = {{"day"}}});
    std::cout << result.rows << " rows in " << result.leaves_written << " partitions\n";
  } catch (const hivize::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
