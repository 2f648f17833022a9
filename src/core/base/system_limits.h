#pragma once

#include <cstdint>

namespace hivize {

// Returns the minimum of the physical memory, the cgroup limits and the Slurm allocation, in bytes.
int64_t GetSystemMemoryLimit();

// Returns the minimum of the CPU affinity count, the cgroup CPU quota and the Slurm allocation.
int GetAvailableCoreCount();

// Returns the soft limit on open file descriptors.
int64_t GetOpenFileLimit();

// Raises the soft limit on open file descriptors to the hard limit.
void RaiseOpenFileLimit();

// Releases free heap memory to the system, and returns the resident set size of this process.
int64_t MeasureResidentBytes();

}  // namespace hivize
