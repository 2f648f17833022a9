#pragma once

#include <nlohmann/json.hpp>
#include <tuple>

namespace hivize {

// A struct that is stored as JSON has an overload of TieJsonFields, which returns std::tie(key, member, key,
// member, ...). The keys are literals, so renaming a member cannot change the stored format.
template <class T>
concept StoredAsJson = requires(T& value) { TieJsonFields(value); };

template <StoredAsJson T>
void ForEachJsonField(T& value, auto visit) {
  const auto fields = TieJsonFields(value);
  [&]<size_t... Indices>(std::index_sequence<Indices...>) {
    (visit(std::get<2 * Indices>(fields), std::get<2 * Indices + 1>(fields)), ...);
  }(std::make_index_sequence<std::tuple_size_v<decltype(fields)> / 2>());
}

template <StoredAsJson T>
void to_json(nlohmann::json& json, const T& value) {
  ForEachJsonField(const_cast<T&>(value), [&](const char* key, const auto& member) { json[key] = member; });
}

template <StoredAsJson T>
void from_json(const nlohmann::json& json, T& value) {
  ForEachJsonField(value, [&](const char* key, auto& member) { json.at(key).get_to(member); });
}

}  // namespace hivize
