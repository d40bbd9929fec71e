#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kvsync {

// These know only ASCII's letters and white space.
std::string Lower(std::string_view text);
std::string Upper(std::string_view text);
std::string_view Trim(std::string_view text);
std::string_view WithoutBom(std::string_view text);

std::vector<std::string_view> Split(std::string_view text, char separator);
std::string Join(std::span<const std::string> parts, std::string_view separator);

// At most `limit` bytes, cut between UTF-8 characters and ending in "..." if anything is missing.
std::string Abbreviate(std::string_view text, size_t limit);

// The candidate that `typed` is most likely a slip for; empty if none is close.
std::string NearestName(std::string_view typed, std::span<const std::string> candidates);

// "; did you mean NAME?", or `otherwise` if no candidate is close.
std::string DidYouMean(std::string_view typed, std::span<const std::string> candidates,
                       const std::string& otherwise = "");

// The variable's value; empty if unset.
std::string Env(const char* name);

}  // namespace kvsync
