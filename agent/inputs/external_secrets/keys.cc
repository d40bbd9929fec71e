#include <re2/re2.h>

#include "inputs/external_secrets/external_secrets.h"

namespace kvsync::inputs::importer {
namespace {

// Builds key rules from rewrites. Our only change of case, `case: env`, comes last and also replaces
// punctuation, so it can stand for `upper` only where none is left.
class KeyRules {
 public:
  // A vault's names have letters, digits and "-"; a JSON value's may have anything.
  explicit KeyRules(bool vault_names) : other_punctuation_(!vault_names) {}

  bool Replace(const Field& origin, const std::string& regex, const std::string& replacement) {
    if (RE2::FullMatch(regex, R"(\\?-|\[\\?-\])") && replacement == "_") {
      dashes_ = false;
      if (upper_) return prefix_.find('-') == std::string::npos;
    }
    if (upper_) return false;
    dashes_ |= replacement.find('-') != std::string::npos;
    other_punctuation_ |= !RE2::FullMatch(replacement, R"(([-\w]|\$\w+|\$\{\w+\})*)");
    rewrites_.Push(origin.Traced(Value::Object({{"regex", regex}, {"replacement", replacement}})));
    return true;
  }

  // Takes text around a pipeline of `.value` through replace, trimPrefix, trimSuffix and upper.
  bool Transform(const Field& origin) {
    static const RE2 kShape(R"(([-.\w]*)\{\{\s*\.value\s*(.*?)\}\}([-.\w]*))");
    static const RE2 kStep(R"re(\|\s*(\w+)(?:\s+"([^"\\$]+)")?(?:\s+"([^"\\$]*)"())?\s*)re");
    std::string prefix;
    std::string pipeline;
    std::string suffix;
    if (!RE2::FullMatch(origin.Text(), kShape, &prefix, &pipeline, &suffix)) return false;
    for (re2::StringPiece rest(pipeline); !rest.empty();) {
      std::string function;
      std::string first;
      std::string second;
      re2::StringPiece has_second;
      if (!RE2::Consume(&rest, kStep, &function, &first, &second, &has_second)) return false;
      const int arguments = (first.empty() ? 0 : 1) + (has_second.data() == nullptr ? 0 : 1);
      if (!Step(origin, function, arguments, RE2::QuoteMeta(first), second)) return false;
    }
    if (!suffix.empty() && !Replace(origin, "$", suffix)) return false;
    if (!upper_) return prefix.empty() || Replace(origin, "^", prefix);
    prefix_.insert(0, prefix);
    return true;
  }

  std::optional<Value> Finish() const {
    if (upper_ && (dashes_ || other_punctuation_)) return std::nullopt;
    Value keys = Value::Object();
    if (!rewrites_.children().empty()) keys.Add("rewrite", rewrites_);
    if (upper_) keys.Add("case", "env");
    if (!prefix_.empty()) keys.Add("prefix", prefix_);
    return keys;
  }

 private:
  bool Step(const Field& origin, const std::string& function, int arguments, const std::string& regex,
            const std::string& replacement) {
    if (function == "replace" && arguments == 2) return Replace(origin, regex, replacement);
    if (function == "trimPrefix" && arguments == 1) return Replace(origin, "^" + regex, "");
    if (function == "trimSuffix" && arguments == 1) return Replace(origin, regex + "$", "");
    if (function != "upper" || arguments != 0 || !prefix_.empty()) return false;
    upper_ = true;
    return true;
  }

  Value rewrites_ = Value::Array();
  std::string prefix_;
  bool upper_ = false;
  bool dashes_ = true;
  bool other_punctuation_;
};

}  // namespace

std::optional<Value> ConvertKeyRules(const Field& item, const Field& source) {
  const bool find = source.value().name() == "find";
  const std::vector<Field> rewrites = item["rewrite"].Items();
  KeyRules rules(find);
  // Names are converted only if there is no rewrite, and a vault's own never need it.
  if (rewrites.empty() && !find) {
    if (const Field conversion = source["conversionStrategy"]; conversion.Text() == "Unicode") {
      conversion.Problem(R"(has no equal; rewrite each character that the names have, as "/" to "_U002f_")");
      return std::nullopt;
    }
    rules.Replace(source, "[^-._A-Za-z0-9]", "_");
  }

  bool same = true;
  for (const Field& rewrite : rewrites) {
    const Field regexp = rewrite["regexp"];
    const Field transform = rewrite["transform"];
    if (const Field merge = rewrite["merge"]) {
      merge.Problem("kvsync does not merge the values that it finds; write an extract for each secret");
      rewrite.Skip();
      same = false;
    } else if (!regexp == !transform) {
      rewrite.Problem("needs one of regexp and transform");
      same = false;
    } else if (regexp ? !rules.Replace(regexp, regexp["source"].Text(), regexp["target"].Text())
                      : !rules.Transform(transform["template"])) {
      rewrite.Problem(
          "has no equal among the key rules: stripPrefix, rewrite, case: env and prefix, in that order");
      same = false;
    }
  }
  std::optional<Value> keys = rules.Finish();
  if (same && !keys) {
    item["rewrite"].Problem(R"(upper has no exact equal: case: env also turns "-" and "." into "_")");
  }
  return same ? keys : std::nullopt;
}

}  // namespace kvsync::inputs::importer
