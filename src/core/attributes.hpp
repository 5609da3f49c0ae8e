// The attributes that say what a quantity is, and the CF grid mapping that says where on Earth coordinates lie.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "core/shape.hpp"

namespace miniapp {

using AttributeValue = std::variant<std::string, std::vector<double>, std::vector<Index>>;
using AttributeMap = std::map<std::string, AttributeValue>;
using SharedAttributes = std::shared_ptr<const AttributeMap>;  // Null stands for no attributes.

// Returns an empty text unless there is a text of this name.
std::string text_of(const SharedAttributes& attributes, const std::string& name);

// Returns the attributes that both have, with equal values.
SharedAttributes common_attributes(const SharedAttributes& a, const SharedAttributes& b);

// These return a grid mapping's CRS as well-known text, and its code such as "EPSG:32615". Either may be empty.
std::string wkt_of(const SharedAttributes& grid_mapping);
std::string crs_code_of(const SharedAttributes& grid_mapping);

}  // namespace miniapp
