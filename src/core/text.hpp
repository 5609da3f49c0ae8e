// Numbers from text, and the wording that messages share.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/shape.hpp"

namespace miniapp {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

// In double quotes, on one line, cut short if long.
std::string quote(std::string_view text);

// `did you mean "mirror"?` if one of `known` is spelt nearly like `wrong`; otherwise a list of them.
std::string suggest(std::string_view wrong, const std::vector<std::string>& known);

// "12.5 MB", in powers of ten.
std::string describe_bytes(Index bytes);

// The whole of `text` as a decimal number, "nan" or "inf", with an optional sign. Overflow gives infinity.
std::optional<double> parse_number(std::string_view text);

// The whole of `text` as an exact integer. It may be spelt as a float ("1e6", "2.0").
std::optional<Index> parse_integer(std::string_view text);

}  // namespace miniapp
