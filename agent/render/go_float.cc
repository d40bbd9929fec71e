#include "render/go_float.h"

#include <array>
#include <charconv>
#include <cmath>

namespace kvsync::render {
namespace {

std::string Shortest(double number, std::chars_format format) {
  std::array<char, 330> text{};  // the least double has 324 decimal places
  return {text.data(), std::to_chars(text.begin(), text.end(), number, format).ptr};
}

}  // namespace

std::string GoDecimal(double number) {
  if (std::fabs(number) < 0x1p53) return Shortest(number, std::chars_format::fixed);
  // The fixed format would give a larger number all of its exact digits, where Go pads with zeros.
  std::string digits = Shortest(number, std::chars_format::scientific);
  std::erase(digits, '.');
  const size_t mark = digits.find('e');
  const size_t size = std::stoul(digits.substr(mark + 1)) + (number < 0 ? 2 : 1);
  return digits.erase(mark).append(size - mark, '0');
}

std::string GoPrinted(double number) { return Shortest(number, std::chars_format::general); }

std::string GoJson(double number) {
  if (number == 0 || (std::fabs(number) >= 1e-6 && std::fabs(number) < 1e21)) return GoDecimal(number);
  std::string text = Shortest(number, std::chars_format::scientific);
  if (const size_t padded = text.find("e-0"); padded != std::string::npos) text.erase(padded + 2, 1);
  return text;
}

}  // namespace kvsync::render
