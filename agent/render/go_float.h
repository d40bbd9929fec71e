#pragma once

#include <string>

// A number as Go writes a float64: with the fewest digits that read back as the same number.
namespace kvsync::render {

// With no exponent, as strconv's format 'f'.
std::string GoDecimal(double number);
// As fmt's %v, which gives a million as 1e+06.
std::string GoPrinted(double number);
// As encoding/json.
std::string GoJson(double number);

}  // namespace kvsync::render
