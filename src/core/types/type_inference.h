#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "core/types/text_parser.h"

namespace hivize {

// What a file's dialect suggests about its numbers.
enum class DecimalMark {
  kPoint,          // 1,5 is text.
  kEither,         // 1,5 and 1.5 are numbers, but 1,234 alone could be a thousand.
  kProbablyComma,  // Likewise, and so could 1.234.
};

// Infers the type of a text column: the first of a fixed list of candidates that all observed values fit.
// More values only eliminate candidates, so if a whole column fits the type inferred from a sample, inference
// from the whole column gives the same type.
class TypeInference {
 public:
  // `preferred` may be null. It is the first candidate, if TextParser supports it.
  TypeInference(const std::shared_ptr<arrow::DataType>& preferred, DecimalMark mark);

  // Makes the column text if it has any value.
  void AllowOnlyText();
  // Rules out the floating-point types, unless one is preferred.
  void ExcludeDoubles();
  void Observe(Cells cells, arrow::MemoryPool& pool);
  // Adds the observations of `other`, which must be a copy of this object.
  void Merge(const TypeInference& other);

  // Arrow's null type until a value is seen.
  const std::shared_ptr<arrow::DataType>& type() const;
  // Whether type() is a double that was inferred, not preferred.
  bool IsInferredDouble() const;
  // Whether more values could make IsInferredDouble() true.
  bool MayBecomeDouble() const;
  // Parses `cells` as type(). A cell that does not fit shows that the inferred type is wrong.
  ParsedCells Parse(Cells cells, arrow::MemoryPool& pool) const;

  // Returns a value that made the column text, if the column starts with numbers or dates.
  std::optional<std::string> GetBlockingValue() const;
  // Returns the placeholders such as NA, if only they made the column text.
  std::set<std::string> GetBlockingPlaceholders() const;

 private:
  int GetBestCandidate() const;
  ParsedCells ParseAs(int candidate, Cells cells, arrow::MemoryPool& pool) const;
  const TextParser& GetParser(int candidate) const;

  std::shared_ptr<const TextParser> preferred_;
  DecimalMark mark_;
  uint32_t candidates_;  // A bit for each candidate. Placeholders rule out only the preferred one.
  std::set<std::string> placeholders_;
  bool starts_with_values_ = false;
  std::string last_mismatch_;
};

}  // namespace hivize
