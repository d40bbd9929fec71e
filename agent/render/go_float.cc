#include "render/go_float.h"

#include <array>
#include <charconv>
#include <cmath>

namespace kvsync::render {
namespace {

std::string Scientific(double number) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), number, std::chars_format::scientific).ptr};
}

bool IsWithin(double number, double least, double limit) {
  return number == 0 || (std::fabs(number) >= least && std::fabs(number) < limit);
}

}  // namespace

// The fixed format of to_chars would give a large number all of its exact digits.
std::string GoDecimal(double number) {
  std::string digits = Scientific(std::fabs(number));
  const size_t mark = digits.find('e');
  const int whole = std::stoi(digits.substr(mark + 1)) + 1;
  digits.resize(mark);
  std::erase(digits, '.');
  if (whole <= 0) {
    digits.insert(0, -whole, '0').insert(0, "0.");
  } else if (whole < std::ssize(digits)) {
    digits.insert(whole, ".");
  } else {
    digits.resize(whole, '0');
  }
  return std::signbit(number) ? "-" + digits : digits;
}

std::string GoPrinted(double number) {
  return IsWithin(number, 1e-4, 1e6) ? GoDecimal(number) : Scientific(number);
}

std::string GoJson(double number) {
  if (IsWithin(number, 1e-6, 1e21)) return GoDecimal(number);
  std::string text = Scientific(number);
  if (const size_t padded = text.find("e-0"); padded != std::string::npos) text.erase(padded + 2, 1);
  return text;
}

}  // namespace kvsync::render
