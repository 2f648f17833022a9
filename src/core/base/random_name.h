#pragma once

#include <random>
#include <string>

namespace hivize {

// Returns `digit_count` unpredictable lowercase hexadecimal digits.
inline std::string GenerateRandomName(size_t digit_count = 8) {
  std::random_device random;
  std::string name(digit_count, '0');
  for (char& digit : name) digit = "0123456789abcdef"[random() % 16];
  return name;
}

}  // namespace hivize
