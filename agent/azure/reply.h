#pragma once

#include <optional>
#include <string>
#include <vector>

#include "azure/context.h"

// Reading what Azure's services answer. A reply may come from a proxy or be garbage, and may hold secrets
// anywhere, so none of its free text is ever passed on.
namespace kvsync::azure {

// Null unless the body is JSON.
Value BodyOf(const http::Response& response);

// The server's time, from the Date header.
std::optional<UnixSeconds> DateOf(const http::Response& response);

// "HTTP 403 Forbidden/ForbiddenByRbac". Codes that are not single words are left out.
std::string DescribeStatus(int status, const std::vector<std::string>& codes = {});

// Nothing unless there is a token with some life left.
std::optional<Token> TokenOf(const Value& bearer, std::optional<int64_t> seconds_left);

// The longest wait before trying again after this error. One that network rules give is retried sooner than
// `usual`, so that a corrected DNS record takes effect within 30 seconds.
Duration LongestBackoff(const Error& error, Duration usual);

std::optional<int64_t> SecondsUntil(std::optional<UnixSeconds> time, UnixSeconds now);

}  // namespace kvsync::azure
