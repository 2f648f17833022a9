#include "core/format/csv/formula_escape.h"

#include <algorithm>
#include <array>

namespace hivize {
namespace {

// Accepts digits with any decimal and group separators, and an optional exponent.
bool IsUnsignedNumber(std::string_view text) {
  const size_t mantissa_size = text.find_first_not_of("0123456789.,");
  if (text.substr(0, mantissa_size).find_first_not_of(".,") == std::string_view::npos) return false;
  if (mantissa_size == std::string_view::npos) return true;
  if (text[mantissa_size] != 'e' && text[mantissa_size] != 'E') return false;
  std::string_view exponent = text.substr(mantissa_size + 1);
  if (exponent.starts_with('+') || exponent.starts_with('-')) exponent.remove_prefix(1);
  return !exponent.empty() && exponent.find_first_not_of("0123456789") == std::string_view::npos;
}

bool IsFormula(std::string_view text) {
  // East Asian locales accept the full-width forms too.
  constexpr auto kFormulaPrefixes = std::to_array<std::string_view>({"=", "+", "@", "＝", "＋", "－", "＠"});
  const auto is_prefix = [&](std::string_view prefix) { return text.starts_with(prefix); };
  if (!text.starts_with('-')) return std::ranges::any_of(kFormulaPrefixes, is_prefix);
  // A cell of only hyphens is a common placeholder, and has no operand.
  return text.find_first_not_of('-') != std::string_view::npos && !IsUnsignedNumber(text.substr(1));
}

}  // namespace

bool IsErrorCell(std::string_view cell) {
  // As English, German, French, Spanish, Italian, Portuguese and Dutch spreadsheets show them.
  static constexpr auto kErrors = std::to_array<std::string_view>(
      {"#REF!",     "#N/A",     "#VALUE!",  "#DIV/0!",  "#NAME?",   "#NUM!",    "#NULL!",
       "#ERROR!",   "#SPILL!",  "#CALC!",   "#BEZUG!",  "#NV",      "#WERT!",   "#ZAHL!",
       "#NOM?",     "#VALEUR!", "#NOMBRE!", "#NUL!",    "#¡REF!",   "#¡VALOR!", "#¡DIV/0!",
       "#¿NOMBRE?", "#¡NUM!",   "#N/D",     "#RIF!",    "#VALORE!", "#NOME?",   "#VALOR!",
       "#NÚM!",     "#VERW!",   "#N/B",     "#WAARDE!", "#NAAM?",   "#DEEL/0!", "#GETAL!"});
  return cell.starts_with('#') && std::ranges::contains(kErrors, cell);
}

bool NeedsApostrophe(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of('\''), text.size()));
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  // Importers may trim a cell before they parse it.
  const size_t start = std::min(text.find_first_not_of(" \t\r\n"), text.size());
  return IsFormula(text.substr(start)) || IsErrorCell(text);
}

}  // namespace hivize
