hivize_add_component(hiveql COMPONENTS core)

hivize_add_sources(hiveql hiveql
  functions/aggregate_functions.cc
  functions/arithmetic.cc
  functions/cast.cc
  functions/collection_functions.cc
  functions/function.cc
  functions/java_regex.cc
  functions/math_functions.cc
  functions/operators.cc
  functions/text_functions.cc
  functions/time_functions.cc
  functions/value.cc
  syntax/lexer.cc
  syntax/parameters.cc
  syntax/quote.cc
  syntax/rewrite.cc
  syntax/script.cc
  syntax/shell_escape.cc
  syntax/syntax_tree.cc
  translate/expression.cc
  translate/from.cc
  translate/select.cc
  translate/translate.cc
)
