#pragma once

#include <string_view>

#include "base/result.h"
#include "render/template/datum.h"

// JSON and YAML as the Go libraries under External Secrets write and read them. Errors never quote data.
namespace kvsync::render::tmpl {

// Members are sorted. With `escape_html`, "<", ">" and "&" are escaped too.
Result<Datum> ToGoJson(const Datum& value, bool escape_html, bool pretty = false);

// With no final line break.
Result<Datum> ToGoYaml(const Datum& value);
// The text must be a mapping, or empty. `floats` is as for Datum::FromValue.
Result<Datum> FromGoYaml(std::string_view text, bool floats);

}  // namespace kvsync::render::tmpl
