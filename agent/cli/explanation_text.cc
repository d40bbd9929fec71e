#include "cli/explanation.h"

#include <algorithm>

#include "base/text.h"
#include "cli/print.h"

namespace kvsync::cli {
namespace {

using explain::Diagnosis;

constexpr size_t kMaxGroupsInFull = 10;
constexpr size_t kMaxMembersShown = 5;
constexpr size_t kMaxMemberMessageBytes = 400;

class Page {
 public:
  void Line(std::string_view content) { text_ += Printable(content) + "\n"; }
  // A line after an empty one.
  void Paragraph(std::string_view content) {
    if (!text_.empty()) text_ += '\n';
    Line(content);
  }

  void Fixes(const Diagnosis& diagnosis, std::string_view heading) {
    if (const auto& federation = diagnosis.federation) {
      Paragraph("  Federated credential to register:");
      Line("    issuer    " + federation->issuer);
      Line("    subject   " + federation->subject);
      Line("    audience  " + federation->audience);
    }
    if (!diagnosis.fixes.empty()) Paragraph(heading);
    for (const explain::Fix& fix : diagnosis.fixes) {
      Line("    # " + fix.advice);
      Line("    " + fix.command);
    }
  }

  void Caveats(const std::optional<explain::Leadership>& leadership,
               const std::vector<explain::Unchecked>& unchecked) {
    if (!unchecked.empty()) Paragraph("Not checked:");
    for (const auto& [kind, message] : unchecked) Line(fmt::format("  {}: {}", kind, message));
    if (leadership && leadership->state != explain::Leadership::State::kVacant &&
        !leadership->message.empty())
      Paragraph("Note: " + leadership->message);
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

std::string Counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string PodsLine(std::span<const std::string> pods) {
  const size_t named = std::min(pods.size(), kMaxMembersShown);
  return fmt::format("  Affects {}: {}{}", Counted(pods.size(), "pod"), Join(pods.first(named), ", "),
                     named < pods.size() ? fmt::format(" and {} more", pods.size() - named) : "");
}

std::string GroupHeading(const std::vector<Diagnosis>& group) {
  const Diagnosis& first = group.front();
  return fmt::format("{}{}: {}", first.reason, first.cause.empty() ? "" : " (" + first.cause + ")",
                     Counted(group.size(), "fault"));
}

void WriteGroup(const std::vector<Diagnosis>& group, const explain::Invocation& invocation, Page& page) {
  const size_t shown = std::min(group.size(), kMaxMembersShown);
  for (size_t i = 0; i < shown; ++i) {
    page.Line("  " + group[i].subject);
    // Neighbours that say the same share one line.
    if (i + 1 == shown || group[i + 1].message != group[i].message)
      page.Line("      " + Abbreviate(group[i].message, kMaxMemberMessageBytes));
  }
  if (shown < group.size())
    page.Line(fmt::format("  and {} more, which -o json lists", group.size() - shown));

  const Diagnosis& first = group.front();
  const bool alike =
      std::ranges::all_of(group, [&first](const Diagnosis& each) { return each.fixes == first.fixes; });
  page.Fixes(first, alike ? "  Fix:" : fmt::format("  Fix for {}:", first.subject));
  if (alike) return;
  page.Line("    # See the commands for any of the others");
  page.Line("    " + explain::AsInvoked("kvsync explain KIND/NAME -n NAMESPACE", invocation));
}

std::string OverviewSummary(const explain::Overview& overview, const std::string& ns) {
  size_t faults = 0;
  for (const std::vector<Diagnosis>& group : overview.groups) faults += group.size();
  const std::string found = faults > 0 ? fmt::format("Found {} with {}.", Counted(faults, "fault"),
                                                     Counted(overview.groups.size(), "cause"))
                            : overview.unchecked.empty()
                                ? "Nothing is failing."
                                : "Found no fault, but some kinds could not be checked.";
  return fmt::format("Checked {} in {}. {}", Counted(overview.checked, "object"),
                     ns.empty() ? "all namespaces" : "namespace " + ns, found);
}

}  // namespace

std::string ExplanationText(const explain::Explanation& explanation) {
  Page page;
  if (const auto& leadership = explanation.leadership;
      leadership && leadership->state == explain::Leadership::State::kVacant)
    page.Line("Warning: " + leadership->message);
  for (const Diagnosis& diagnosis : explanation.diagnoses) {
    page.Paragraph(fmt::format("{}: {}", diagnosis.subject, diagnosis.reason));
    for (const explain::Step& step : diagnosis.passed)
      page.Line(fmt::format(
          "  {}", Trim(fmt::format("ok      {:<16} {}", explain::LinkName(step.link), step.detail))));
    page.Line(diagnosis.broken ? fmt::format("  BROKEN  {:<16} {}", explain::LinkName(*diagnosis.broken),
                                             diagnosis.message)
                               : "  " + diagnosis.message);
    if (!diagnosis.pods.empty()) page.Paragraph(PodsLine(diagnosis.pods));
    page.Fixes(diagnosis, "  Fix:");
  }
  page.Caveats(explanation.leadership, explanation.unchecked);
  return page.text();
}

std::string OverviewText(const explain::Overview& overview, const std::string& ns,
                         const explain::Invocation& invocation) {
  Page page;
  for (size_t i = 0; i < std::min(overview.groups.size(), kMaxGroupsInFull); ++i) {
    page.Paragraph(GroupHeading(overview.groups[i]));
    WriteGroup(overview.groups[i], invocation, page);
  }
  if (overview.groups.size() > kMaxGroupsInFull) page.Paragraph("Other causes, which -o json gives in full:");
  for (size_t i = kMaxGroupsInFull; i < overview.groups.size(); ++i)
    page.Line(fmt::format("  {}, such as {}", GroupHeading(overview.groups[i]),
                          overview.groups[i].front().subject));
  page.Caveats(overview.leadership, overview.unchecked);
  if (overview.secrets_unseen)
    page.Paragraph("Note: whether Secrets exist was not checked, as they cannot be read");
  if (!overview.kinds_unseen.empty()) {
    page.Paragraph("Note: these kinds were not checked, as you may not read them: " +
                   Join(overview.kinds_unseen, ", "));
  }
  page.Paragraph(OverviewSummary(overview, ns));
  return page.text();
}

}  // namespace kvsync::cli
