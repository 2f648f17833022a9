#pragma once

// The phases of a conversion. Each caller runs them in this order, and adds its own steps between them:
//
//   1. PlanConversion             Derives the output's keys, schema and order from the input and the dataset.
//   2. SortIntoRuns               Reads the input into sorted runs. A reduce task calls LoadSortedRuns.
//   3. Dataset::BeginTransaction  Locks the partitions, and decides what happens to their existing data.
//   4. WritePartitions            Merges the runs, and encodes them into the transaction's files.
//   5. Transaction::Commit        Makes the files durable and visible.
//
// RunWithRetries repeats the sequence after an expected outcome. The simplest caller is in convert.cc.

#include "core/convert/dataset.h"
#include "core/convert/plan_conversion.h"
#include "core/convert/retry_policy.h"
#include "core/convert/sort_into_runs.h"
#include "core/convert/write_partitions.h"
