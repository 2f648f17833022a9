// Runs a fuzzer's checks on its starting inputs, cut at every byte, so that they hold without clang too.

#include "core/base/bytes.h"
#include "core/io/file.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

// NOLINTNEXTLINE(bugprone-exception-escape): that fails the test.
int main(int argc, char** argv) {
  if (argc != 2 || hivize::fs::is_empty(argv[1])) return 1;
  for (const auto& file : hivize::fs::directory_iterator(argv[1])) {
    const std::string input = hivize::ReadWholeFile(file);
    for (size_t size = 0; size <= input.size(); ++size) LLVMFuzzerTestOneInput(hivize::AsBytes(input), size);
  }
}
