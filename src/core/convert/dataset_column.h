#pragma once

#include <filesystem>

#include "core/types/field_annotations.h"
#include "hivize/convert.h"

namespace hivize {

// Returns the end of an error message about an input that does not match the schema of the dataset.
std::string FormatSchemaAdvice();

// Returns the field with which new files of an existing dataset store the column `dataset_field`.
// `input_field` is the input's column of that name, or null. Throws, naming `dataset_file`, if the two give
// their values different meanings and `request` allows no schema change. The values are checked when read.
FieldPtr ResolveDatasetColumn(const FieldPtr& dataset_field, const FieldPtr& input_field,
                              const ConvertRequest& request, const std::filesystem::path& dataset_file);

}  // namespace hivize
