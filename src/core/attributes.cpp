#include "core/attributes.hpp"

#include <algorithm>

#include "core/regex.hpp"

namespace miniapp {

std::string text_of(const SharedAttributes& attributes, const std::string& name) {
  if (!attributes || attributes->count(name) == 0) return {};
  const auto* text = std::get_if<std::string>(&attributes->at(name));
  return text != nullptr ? *text : "";
}

SharedAttributes common_attributes(const SharedAttributes& a, const SharedAttributes& b) {
  if (a == b || !a || !b) return a == b ? a : nullptr;
  AttributeMap both;
  for (const auto& [name, value] : *a) {
    if (b->count(name) > 0 && b->at(name) == value) both.emplace(name, value);
  }
  return std::make_shared<const AttributeMap>(std::move(both));
}

std::string wkt_of(const SharedAttributes& grid_mapping) {
  const std::string wkt = text_of(grid_mapping, "crs_wkt");
  return wkt.empty() ? text_of(grid_mapping, "spatial_ref") : wkt;
}

// The identifier of the whole CRS comes last in both versions of the text.
std::string crs_code_of(const SharedAttributes& grid_mapping) {
  const std::string wkt = wkt_of(grid_mapping);
  if (wkt.empty()) return {};
  static const Regex last(R"re([^]*(?:AUTHORITY|ID)\["(\w+)", ?"?(\d+)"?\]\s*\]\s*)re");
  const auto groups = last.match(wkt.substr(wkt.size() - std::min<std::size_t>(wkt.size(), 60)));
  return groups ? (*groups)[1] + ":" + (*groups)[2] : "";
}

}  // namespace miniapp
