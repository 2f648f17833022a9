#include "core/base/string_util.h"

#include <algorithm>
#include <set>

#include "support.h"

namespace hivize {
namespace {

TEST(QuoteString, DoublesOnlyTheGivenQuote) { EXPECT_EQ(QuoteString("a'b\"c", '\''), "'a''b\"c'"); }

RC_GTEST_PROP(DeduplicateNames, ChangesOnlyRepeatedNames, ()) {
  const auto names = *rc::gen::container<std::vector<std::string>>(
      rc::gen::element<std::string>("a", "a_2", "a_2_2", "b", ""));
  const std::vector<std::string> distinct = DeduplicateNames(names);
  RC_ASSERT(std::set<std::string>(distinct.begin(), distinct.end()).size() == names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    const bool is_first = std::ranges::find(names, names[i]) == names.begin() + i;
    RC_ASSERT((distinct[i] == names[i]) == is_first);
  }
}

}  // namespace
}  // namespace hivize
