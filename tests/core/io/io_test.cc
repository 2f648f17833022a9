#include <fcntl.h>

#include "core/io/file_replacement.h"
#include "core/io/lock_file.h"
#include "core/io/process.h"
#include "support.h"

namespace hivize {
namespace {

TEST(FileReplacement, ReplacesTargetOnlyOnCommitAndKeepsItsMode) {
  const TemporaryDirectory directory;
  const fs::path target = directory / "target";
  WriteFileDurably(target, "old");
  fs::permissions(target, fs::perms(0640));
  for (const bool commits : {false, true}) {
    {
      FileReplacement replacement(File(directory / "temporary", O_WRONLY | O_CREAT | O_EXCL), target);
      EXPECT_TRUE(replacement.CopyTargetPermissions());
      replacement.Append("ne");
      replacement.Append("w");
      if (commits) replacement.Commit();
    }
    EXPECT_EQ(ReadWholeFile(target), commits ? "new" : "old");
    EXPECT_EQ(fs::status(target).permissions(), fs::perms(0640));
    EXPECT_FALSE(fs::exists(directory / "temporary"));
  }
}

TEST(NamedLocks, UsesTheOffsetsOfReleasedVersions) {
  constexpr uint64_t kHash = 0x7B21B0AD21232CF9;  // CRC-64/XZ of the name.
  constexpr std::string_view kName = "1 shop.sales";
  const TemporaryDirectory directory;
  const LockFile holder(File(directory / "lock", O_RDWR | O_CREAT));
  const LockFile other(File(directory / "lock", O_RDWR));
  NamedLocks(holder).Lock(kName);
  EXPECT_FALSE(other.TryLock({kHash >> 2}));
  EXPECT_FALSE(NamedLocks(other).TryLock(kName));
  EXPECT_TRUE(NamedLocks(other).TryLock("1 shop.returns"));
  NamedLocks(holder, [](uint64_t hash) -> int64_t { return hash % 1000; }).LockAll({&kName, 1});
  EXPECT_FALSE(other.TryLock({kHash % 1000}));
}

TEST(LockFile, ExcludesOnlyItsRangeEvenWithinOneProcess) {
  const TemporaryDirectory directory;
  const LockFile other(File(directory / "lock", O_RDWR | O_CREAT));
  {
    const LockFile holder(File(directory / "lock", O_RDWR));
    holder.Lock({5});
    EXPECT_FALSE(other.TryLock({5}));
    EXPECT_TRUE(other.TryLock({6}));
  }
  EXPECT_TRUE(other.TryLock({5}));
}

TEST(ResolveRealPath, FollowsDanglingSymlink) {
  const TemporaryDirectory directory;
  fs::create_symlink("later", directory / "link");
  EXPECT_EQ(ResolveRealPath(directory / "link/"), fs::canonical(directory.path()) / "later");
}

TEST(ResolveRealPath, FollowsSymlinkAfterMissingComponent) {
  const TemporaryDirectory directory;
  fs::create_directories(directory / "far/away");
  fs::create_symlink("far/away", directory / "link");
  EXPECT_EQ(ResolveRealPath(directory / "missing/../link/./x"),
            fs::canonical(directory.path()) / "far/away/x");
  EXPECT_EQ(ResolveRealPath(directory / "link/../x"), fs::canonical(directory.path()) / "far/x");
}

TEST(ResolveRealPath, RejectsPathTooLongToResolve) {
  const TemporaryDirectory directory;
  fs::path deep;
  for (int level = 0; level < 12; ++level) deep /= std::string(250, 'd');
  fs::create_directories(directory / deep);
  fs::create_symlink(deep, directory / "a");
  fs::create_directories(directory / "a" / deep);
  fs::create_symlink(deep, directory / "a/b");
  fs::create_symlink(directory.path(), directory / "a/b/out");
  EXPECT_THAT([&] { ResolveRealPath(directory / "a/b/out"); }, FailsWith("too long"));
}

TEST(ResolveRealPath, RejectsSymlinkLoop) {
  const TemporaryDirectory directory;
  fs::create_symlink("missing/../link", directory / "link");
  EXPECT_THAT([&] { ResolveRealPath(directory / "link"); }, FailsWith("may form a loop"));
}

RC_GTEST_PROP(QuoteShellWords, RoundTripsThroughShell, (std::string word)) {
  std::erase(word, '\0');
  const auto result = RunProgram({"sh", "-c", QuoteShellWords({"printf", "<%s>", word})},
                                 [](std::string_view) { return true; });
  RC_ASSERT(result.output == "<" + word + ">");
}

}  // namespace
}  // namespace hivize
