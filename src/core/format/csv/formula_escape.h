#pragma once

#include <string_view>

// Identifies the cells that a spreadsheet application would not treat as plain values.
namespace hivize {

// Whether `cell` is a spreadsheet's error value, such as #REF!.
bool IsErrorCell(std::string_view cell);

// Returns whether `text` is stored with an apostrophe as its prefix: a spreadsheet would parse it as a
// formula or an error value. Leading apostrophes in `text` are ignored, which makes the encoding reversible.
bool NeedsApostrophe(std::string_view text);

}  // namespace hivize
