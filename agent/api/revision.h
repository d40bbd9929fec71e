#pragma once

#include <string>

#include "api/bundle.h"
#include "api/plan.h"

// The part of a status that says what was delivered. The controller writes it, and nodes follow it.

namespace kvsync::api {

// An opaque name for a spec's generation together with the versions delivered for it. No value goes into it.
std::string Revision(const std::string& uid, int64_t generation, const Versions& versions);

// To and from `status.objects`.
Value VersionsToValue(const Versions& versions);
Versions VersionsFromValue(const Value& objects);

// To and from `status.templates`, which has the templates from ConfigMaps if they are not too large. Null
// stands for none.
Value TemplatesToValue(const TemplateTexts* texts);
std::shared_ptr<const TemplateTexts> TemplatesFromValue(const Value& texts);

// The versions in a resource's status, if they were delivered for its present spec, or it is suspended.
std::optional<Versions> DeliveredVersions(const Value& resource);

// Null if the status has no such condition.
const Value& ConditionOf(const Value& status, std::string_view type);

}  // namespace kvsync::api
