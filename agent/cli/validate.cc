#include <algorithm>
#include <map>

#include "api/manifests.h"
#include "base/json.h"
#include "base/sort.h"
#include "base/text.h"
#include "cli/checks.h"
#include "cli/manifest_files.h"
#include "cli/print.h"
#include "cli/runtime.h"
#include "inputs/external_secrets/served.h"
#include "kube/kinds.h"

namespace kvsync::cli {
namespace {

// What is said of one resource, or of a whole file.
struct Finding {
  std::string file;
  std::string resource;  // "Kind/name"; empty for a fault of the whole file
  Error error;
  std::string live_name;  // set if it came from a cluster, where a line's number is of no use
};

struct Report {
  std::vector<CheckedResource> valid;
  std::vector<Finding> errors;
  std::vector<Finding> warnings;
  std::vector<std::string> files_with_nothing;
};

// An ExternalSecret whose store is not among the files is taken to be for Azure.
bool IsChecked(const std::vector<const Value*>& stores, const Value& manifest) {
  if (!inputs::IsExternal(manifest))
    return api::IsOurs(manifest) || inputs::IsGenerator(manifest) || IsAzureProviderClass(manifest);
  const std::string& kind = manifest["kind"].text();
  return kind.ends_with("ExternalSecret") || kube::IsPush(kind) ? !NamesOtherProvider(manifest, stores)
                                                                : inputs::IsAzureStore(manifest);
}

std::string TitleOf(const Value& manifest) {
  return Abbreviate(fmt::format("{}/{}", manifest["kind"].text(), manifest["metadata"]["name"].text()), 300);
}

std::string LiveNameOf(const Value& manifest) {
  if (manifest["metadata"]["uid"].IsNull()) return "";
  return Abbreviate(fmt::format("{} {}", manifest["kind"].text(), kube::Name::Of(manifest).ToString()), 400);
}

// Why one of the operator's resources would stop working with the operator; empty if it would not.
std::string_view WhyUnserved(const Value& manifest, const std::string& controller_class) {
  if (!inputs::IsExternal(manifest)) return "";
  const std::string& kind = manifest["kind"].text();
  if (kind == "ClusterPushSecret") return "kvsync does not serve this kind, so it needs the operator";
  if (!kind.ends_with("Store") || inputs::IsServedStore(manifest, controller_class)) return "";
  return inputs::IsAzureStore(manifest)
             ? "kvsync serves this store only if the setting externalSecrets.controllerClass is its "
               "spec.controller"
             : "this store is not for Azure Key Vault, so it and its ExternalSecrets need the operator";
}

// The error's faults, and then a word on those that it has not kept.
std::vector<Error> FaultsOf(const Error& error) {
  std::vector<Error> faults = error.Each();
  if (error.omitted() == 0) return faults;
  const uint32_t last_line =
      std::ranges::max(faults, {}, [](const Error& each) { return each.place().line; }).place().line;
  faults.push_back(InvalidSpec("and {} more; correct the faults above to see them", error.omitted())
                       .value()
                       .At({last_line}));
  return faults;
}

// By line, with the files in the order that they were given in.
void Sort(std::vector<Finding>& findings, const std::vector<ManifestFile>& files) {
  std::map<std::string_view, size_t> order;
  for (const ManifestFile& file : files) order.try_emplace(file.name, order.size());
  StableSortBy(findings, [&order](const Finding& each) {
    return std::pair(order.at(each.file), each.error.place().line);
  });
}

// Checks each resource alone, and then all together.
Report Check(const std::vector<ManifestFile>& files, const KnownSettings& settings,
             const std::string& controller_class) {
  Report report;
  api::Variables variables;
  const auto add = [&](std::vector<Finding>& findings, const CheckedResource& resource, const Error& error) {
    for (const Error& fault : FaultsOf(error)) {
      const Error restored(fault.reason, fault.next, variables.RestoreText(fault.problem()));
      findings.push_back({resource.file->name, resource.title,
                          restored.At({fault.place().line, variables.RestoreText(fault.place().field)}),
                          LiveNameOf(resource.filled.manifest)});
    }
  };

  std::vector<const Value*> stores;
  for (const ManifestFile& file : files) {
    if (file.manifests)
      std::ranges::copy(OfKinds(*file.manifests, {"SecretStore", "ClusterSecretStore"}),
                        std::back_inserter(stores));
  }
  const auto is_checked = std::bind_front(IsChecked, std::cref(stores));
  std::vector<CheckedResource> checked;
  for (const ManifestFile& file : files) {
    if (!file.manifests) {
      report.errors.push_back({file.name, "", file.manifests.error()});
      continue;
    }
    if (std::ranges::none_of(*file.manifests, is_checked)) report.files_with_nothing.push_back(file.name);
    for (const Value& manifest : *file.manifests) {
      if (const std::string_view why = WhyUnserved(manifest, controller_class); !why.empty()) {
        report.warnings.push_back({file.name, TitleOf(manifest),
                                   InvalidSpec("{}", why).value().At({manifest.position().line}),
                                   LiveNameOf(manifest)});
      }
      if (!is_checked(manifest)) continue;
      CheckedResource resource{&file, TitleOf(manifest),
                               variables.Fill(manifest, api::Variables::Choices::kLeftOut)};
      if (const Result<std::vector<Error>> warnings = CheckAlone(resource.filled, settings)) {
        for (const Error& warning : *warnings) add(report.warnings, resource, warning);
      } else {
        add(report.errors, resource, warnings.error());
        resource.faulty = true;
      }
      checked.push_back(std::move(resource));
    }
  }

  for (const auto& [index, certain, error] : CheckTogether(checked)) {
    add(certain ? report.errors : report.warnings, checked[index], error);
    checked[index].faulty |= certain;
  }
  for (CheckedResource& resource : checked) {
    if (!resource.faulty) report.valid.push_back(std::move(resource));
  }
  Sort(report.errors, files);
  return report;
}

// The faults of the --config file are listed under that file. Any other says itself where it lies.
std::vector<Finding> SettingsFaults(const Error& error, const std::string& config) {
  const bool in_config = !config.empty() && error.facts().contains(kSettingsFileFact);
  std::vector<Error> faults = FaultsOf(error);
  StableSortBy(faults, [](const Error& each) { return each.place().line; });
  std::vector<Finding> findings;
  findings.reserve(faults.size());
  for (const Error& fault : faults) {
    findings.push_back(
        in_config ? Finding{config, "", Error(fault.reason, fault.next, fault.problem()).At(fault.place())}
                  : Finding{"settings", "", InvalidSpec("{}", fault.message()).value()});
  }
  return findings;
}

Value FaultAsJson(const Finding& finding) {
  const Place& place = finding.error.place();
  return Value::Object({{"file", finding.file},
                        {"line", place.line == 0 ? Value() : Value(place.line)},
                        {"resource", finding.resource},
                        {"field", place.field},
                        {"message", finding.error.problem()}});
}

std::string AsJson(const Report& report) {
  Value json = Value::Object({{"valid", report.errors.empty()}});
  Value resources = Value::Array();
  for (const CheckedResource& each : report.valid)
    resources.Push(Value::Object({{"file", each.file->name}, {"resource", each.title}}));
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
  for (const CheckedResource& each : report.valid) {
    const char* verdict = each.filled.uses.empty() ? "is valid" : "has no fault outside its variables";
    text += Printable(fmt::format("{}: {} {}", each.file->name, each.title, verdict)) + "\n";
  }
  for (const std::string& file : report.files_with_nothing)
    text += Printable(file) + ": no kvsync resources\n";
  const bool printed = Print(text);
  const auto sentence = [](const Finding& each) {
    return (each.live_name.empty() ? each.error : each.error.Within(each.live_name))
        .Within(each.file)
        .message();
  };
  for (const Finding& each : report.warnings) Remark("warning: " + sentence(each));
  for (const Finding& each : report.errors) Remark(sentence(each));
  return printed;
}

}  // namespace

int RunValidate(const ValidateFlags& flags) {
  const Result<config::Settings> settings = LoadSettings({.config = flags.config}, {});
  const std::vector<ManifestFile> files =
      settings ? ReadManifestFiles(flags.files) : std::vector<ManifestFile>();
  const Report report = settings ? Check(files, {PolicyOf(*settings, {}), !flags.config.empty()},
                                         settings->external_controller_class)
                                 : Report{.errors = SettingsFaults(settings.error(), flags.config)};
  const bool printed = flags.output == "json" ? Print(AsJson(report)) : PrintText(report);
  return printed && report.errors.empty() ? kSuccess : kFailure;
}

}  // namespace kvsync::cli
