#include <algorithm>
#include <set>

#include "api/manifests.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/check_alone.h"
#include "cli/check_together.h"
#include "cli/load_settings.h"
#include "cli/manifest_files.h"
#include "cli/print.h"

namespace kvsync::cli {
namespace {

struct Finding {
  std::string file;
  std::string resource;  // "Kind/name"; empty for a fault of the whole file
  std::string message;   // "line 7: spec.data[0].key: <problem>"; the line and the field may be missing
  bool has_variables = false;
};

struct Report {
  std::vector<Finding> valid;
  std::vector<Finding> errors;
  std::vector<Finding> warnings;
  std::vector<std::string> files_with_nothing;
};

// Checks each resource alone, and then all that pass together.
class Validation {
 public:
  explicit Validation(KnownSettings settings) : settings_(std::move(settings)) {}

  // Borrows the file.
  void Add(const ManifestFile& file) {
    if (!file.manifests) return report_.errors.push_back({file.name, "", file.manifests.error().message()});
    bool any = false;
    for (const Value& manifest : *file.manifests) {
      if (!api::IsOurs(manifest) && !IsAzureProviderClass(manifest)) continue;
      any = true;
      AddResource(file, manifest);
    }
    if (!any) report_.files_with_nothing.push_back(file.name);
  }

  Report Finish() {
    std::set<size_t> refused;
    for (const Discord& discord : CheckTogether(sound_)) {
      const size_t index = passed_index_[discord.resource];
      Record(discord.certain ? report_.errors : report_.warnings, passed_[index], discord.message);
      if (discord.certain) refused.insert(index);
    }
    for (size_t i = 0; i < passed_.size(); ++i) {
      if (!refused.contains(i)) report_.valid.push_back(passed_[i]);
    }
    return std::move(report_);
  }

 private:
  void AddResource(const ManifestFile& file, const Value& manifest) {
    api::Variables::Filled filled = variables_.Fill(manifest, api::Variables::Choices::kLeftOut);
    const Finding origin{file.name,
                         Abbreviate(manifest["kind"].text() + "/" + manifest["metadata"]["name"].text(), 300),
                         "", !filled.uses.empty()};
    const Result<std::vector<std::string>> warnings = CheckAlone(filled, settings_);
    if (!warnings) return Record(report_.errors, origin, warnings.error().message());
    for (const std::string& warning : *warnings) Record(report_.warnings, origin, warning);
    if (!HasOpenChoice(filled)) {
      sound_.push_back({&file, std::move(filled)});
      passed_index_.push_back(passed_.size());
    }
    passed_.push_back(origin);
  }

  void Record(std::vector<Finding>& list, const Finding& origin, const std::string& message) const {
    list.push_back({origin.file, origin.resource, variables_.RestoreText(message)});
  }

  const KnownSettings settings_;
  api::Variables variables_;
  Report report_;
  std::vector<Finding> passed_;
  std::vector<SoundResource> sound_;
  std::vector<size_t> passed_index_;  // for each of sound_
};

Report Check(const ValidateFlags& flags) {
  Report report;
  const Result<config::Settings> settings = LoadSettings({.config = flags.config}, {});
  if (!settings) {
    const std::string& message = settings.error().message();
    const bool named = message.starts_with(flags.config + ": ");
    report.errors.push_back(
        {named ? flags.config : "settings", "", named ? message.substr(flags.config.size() + 2) : message});
    return report;
  }
  KnownSettings known{{.node_identities = settings->node_identities}, !flags.config.empty()};
  for (const api::Cloud& cloud : settings->clouds)
    known.policy.clouds.push_back(std::make_shared<api::Cloud>(cloud));

  const std::vector<ManifestFile> files = ReadManifestFiles(flags.files);
  Validation validation(std::move(known));
  for (const ManifestFile& file : files) validation.Add(file);
  return validation.Finish();
}

Value FaultAsJson(const Finding& finding) {
  std::string_view rest = finding.message;
  const auto head = [&rest] { return rest.substr(0, rest.find(": ")); };
  const auto skip_head = [&] { rest.remove_prefix(std::min(rest.size(), head().size() + 2)); };
  Value line;
  if (rest.starts_with("line ")) {
    line = Value(Split(head().substr(5), ',')[0]).AsInt().value_or(0);
    skip_head();
  }
  std::string field;
  if (line.AsInt() && head().size() < rest.size() && head().find(' ') == std::string_view::npos) {
    field = head();
    skip_head();
  }
  return Value::Object({{"file", finding.file},
                        {"line", line},
                        {"resource", finding.resource},
                        {"field", field},
                        {"message", rest}});
}

std::string AsJson(const Report& report) {
  Value json = Value::Object({{"valid", report.errors.empty()}});
  Value resources = Value::Array();
  for (const Finding& each : report.valid)
    resources.Push(Value::Object({{"file", each.file}, {"resource", each.resource}}));
  json.Add("passed", std::move(resources));
  for (const auto& [name, findings] : {std::pair{"errors", &report.errors}, {"warnings", &report.warnings}}) {
    Value list = Value::Array();
    for (const Finding& each : *findings) list.Push(FaultAsJson(each));
    json.Add(name, std::move(list));
  }
  return ToJson(json) + "\n";
}

bool PrintText(const Report& report) {
  std::string text;
  for (const Finding& each : report.valid) {
    const char* verdict = each.has_variables ? "has no fault outside its variables" : "is valid";
    text += Printable(fmt::format("{}: {} {}", each.file, each.resource, verdict)) + "\n";
  }
  for (const std::string& file : report.files_with_nothing)
    text += Printable(file) + ": no kvsync resources\n";
  const bool printed = Print(text);
  for (const Finding& each : report.warnings) Remark(fmt::format("warning: {}: {}", each.file, each.message));
  for (const Finding& each : report.errors) Remark(fmt::format("{}: {}", each.file, each.message));
  return printed;
}

}  // namespace

int RunValidate(const ValidateFlags& flags) {
  const Report report = Check(flags);
  const bool printed = flags.output == "json" ? Print(AsJson(report)) : PrintText(report);
  return printed && report.errors.empty() ? kSuccess : kFailure;
}

}  // namespace kvsync::cli
