#pragma once

#include <string_view>

#include "api/secret_spec.h"
#include "base/result.h"
#include "base/secret_bytes.h"
#include "base/value.h"

namespace kvsync::render {

// The text without a byte order mark and with LF for CRLF.
SecretBytes WithUnixLines(std::string_view text);

// A parsed JSON, YAML or dotenv text, whose parts come out as they were written.
class Document {
 public:
  // Any format other than YAML and dotenv means JSON.
  static Result<Document> Parse(std::string_view text, api::Format format, api::Dialect dialect);

  const Value& root() const { return root_; }

  // The member of exactly this name, else the end of a path such as `hosts.0.name` or `hosts[0].name`, else
  // null. In the dialect of External Secrets the path comes first, and `\.` is a dot within a name.
  const Value* Find(std::string_view property) const;

  // A string's content; anything else as its JSON text, or as its spelling if it is a YAML scalar. In the
  // dialect of External Secrets, null is empty.
  SecretBytes TextOf(const Value& node) const;

 private:
  Document(SecretBytes source, Value root, bool yaml, api::Dialect dialect)
      : source_(std::move(source)), root_(std::move(root)), yaml_(yaml), dialect_(dialect) {}

  SecretBytes source_;
  Value root_;
  bool yaml_;
  api::Dialect dialect_;
};

}  // namespace kvsync::render
