#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/value.h"

// Ends the process, which is how a fuzzer hears of a fault.
#define FUZZ_CHECK(condition) ((condition) ? void() : ::kvsync::fuzz::Abort(#condition, __FILE__, __LINE__))

namespace kvsync::fuzz {

[[noreturn]] void Abort(const char* condition, const char* file, int line);

// Each gives any bytes to a family of parsers, checks what they promise, and returns whether one took them.
bool Certificates(std::string_view input);
bool Documents(std::string_view input);
bool Manifests(std::string_view input);
bool Replies(std::string_view input);
bool Templates(std::string_view input);
bool Text(std::string_view input);
bool Values(std::string_view input);
bool Volumes(std::string_view input);

struct Target {
  std::string_view name;
  bool (*run)(std::string_view input);
};

inline constexpr auto kTargets = std::to_array<Target>({{"certificates", Certificates},
                                                        {"documents", Documents},
                                                        {"manifests", Manifests},
                                                        {"replies", Replies},
                                                        {"templates", Templates},
                                                        {"text", Text},
                                                        {"values", Values},
                                                        {"volumes", Volumes}});

// Takes one of an input's parts off its front. A line of "====" ends each.
std::string_view TakePart(std::string_view& input);

// Stands in the seeds for secret content.
inline constexpr std::string_view kCanary = "canary4242";

template <typename T>
bool Leaks(const Result<T>& result) {
  return !result && result.error().message().find(kCanary) != std::string::npos;
}

bool IsUtf8(std::string_view text);
bool IsAllUtf8(const Value& tree);
bool SameTree(const Value& a, const Value& b);

// What ToYaml writes for the tree must read back as the same tree.
void CheckYamlRoundTrip(const Value& tree);

}  // namespace kvsync::fuzz
