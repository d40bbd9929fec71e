#include "render/render.h"

#include "base/faults.h"
#include "base/json.h"
#include "base/text.h"
#include "pki/compatible.h"
#include "pki/inspection.h"
#include "pki/output.h"
#include "pki/pfx.h"
#include "pki/ssh_key.h"
#include "render/keys.h"
#include "render/metadata.h"
#include "render/template/template.h"
#include "render/templates.h"
#include "render/values.h"

namespace kvsync::render {
namespace {

using api::Entry;
using api::Format;
using api::ObjectType;
using Members = std::vector<Member>;

bool ReadsCertificate(const Entry& entry) {
  if (entry.metadata || entry.part == api::Part::kPublicKey) return false;
  if (entry.kind != Entry::Kind::kValue)
    return entry.kind == Entry::Kind::kTls || entry.kind == Entry::Kind::kKeystore;
  if (entry.object_type != ObjectType::kSecret) return entry.object_type == ObjectType::kCertificate;
  return entry.part != api::Part::kUnset || entry.format != Format::kUnset;
}

Result<> ValidateEntry(const Entry& entry) {
  if (entry.kind != Entry::Kind::kValue) return ValidateKeyRules(entry);
  if (const std::string_view fault = KeyFault(entry.key); !fault.empty())
    return InvalidSpec("the key {}", fault);
  if (ReadsCertificate(entry)) return pki::CheckPartAndFormat(entry.part, entry.format);
  if (entry.object_type != ObjectType::kKey) return {};
  if (entry.part != api::Part::kUnset)
    return InvalidSpec("a vault key has only its public half; remove `part`");
  if (entry.format != Format::kUnset && entry.format != Format::kPem && entry.format != Format::kJwk) {
    return InvalidSpec("a key's format is pem or jwk");
  }
  if (entry.format == Format::kPem && !entry.property.empty()) {
    return InvalidSpec(
        "`property` takes one member of the JWK, which has no PEM form; remove one of the two");
  }
  return {};
}

std::string Describe(const Entry& entry, const api::VaultObject& object) {
  return fmt::format("{} \"{}\"", api::TypeName(entry.object_type), object.name);
}

// A class that decodes a certificate's secret gets a binary PFX, whichever way the vault stores it.
bool WantsPfxOfPem(const Entry& entry, const api::VaultObject& object) {
  return entry.format == Format::kCompatible && entry.part == api::Part::kUnset &&
         entry.decode == api::Decode::kBase64 && object.backs_certificate &&
         object.content_type == pki::kPemContentType;
}

void BringForward(std::optional<UnixSeconds>& expires, std::optional<UnixSeconds> not_after) {
  if (not_after && (!expires || not_after < expires)) expires = not_after;
}

Members MembersOfFiles(const api::NamedBytes& files) {
  Members members;
  for (const auto& [name, value] : files) members.push_back({name, value, name});
  return members;
}

// Whether a generated value of at least 16 characters is in the data as it was made.
bool HoldsLongValue(const api::NamedBytes& data, const std::vector<api::ObjectPtr>& generated) {
  for (const api::ObjectPtr& object : generated) {
    const Value members = ParseJson(object->value.Reveal()).value_or(Value());
    for (const Value& member : members.children()) {
      const auto holds = [&member](const auto& item) {
        return item.second.Reveal().find(member.text()) != std::string_view::npos;
      };
      if (member.name() != "publicKey" && member.text().size() >= 16 && std::ranges::any_of(data, holds))
        return true;
    }
  }
  return false;
}

// Gathers a bundle, an entry at a time.
class Renderer {
 public:
  Result<> AddEntry(size_t index, const Entry& entry, const std::vector<api::ObjectPtr>& objects) {
    if (entry.kind == Entry::Kind::kPassword) {
      password_ = objects.empty() ? Result<SecretBytes>(InvalidValue(
                                        "the secret {}, its password, does not exist", entry.object_name))
                                  : objects[0]->value;
      return {};
    }
    const Result<SecretBytes> password = std::exchange(password_, SecretBytes());
    std::optional<Entry> undecoded;
    if (Merges(entry)) undecoded.emplace(entry).decode = api::Decode::kNone;

    Members members;
    for (const api::ObjectPtr& object : objects) {
      std::optional<UnixSeconds> expires = object->expires;
      Result<Members> read = Read(undecoded ? *undecoded : entry, *object, KVSYNC_UNWRAP(password), expires);
      if (!read) return Failure(object->Blame(read.error(), entry.object_type));
      if (ReadsCertificate(entry)) {
        KVSYNC_TRY(AddOmissions(fmt::format("{}: {}", entry.Path(), Describe(entry, *object))));
      }
      if (expires) bundle_.expiries.push_back({index, object->name, *expires});
      for (Member& member : *read) {
        KVSYNC_TRY(Count(member.name, member.value));
        members.push_back(std::move(member));
      }
    }
    Result<Members> keyed = ApplyKeyRules(entry, std::move(members), limits_);
    if (!keyed) {
      const bool one_object = entry.kind != Entry::Kind::kFind && !objects.empty();
      return Failure(one_object ? objects[0]->Blame(keyed.error(), entry.object_type) : keyed.error());
    }
    for (Member& member : *keyed) {
      if (undecoded) {
        member.value = KVSYNC_UNWRAP(Within(member.origin, Decode(entry.decode, member.value)));
        KVSYNC_TRY(Count(member.name, member.value));
      }
      if (entry.refuse_nul && member.value.Reveal().find('\0') != std::string_view::npos)
        return InvalidValue("the value for {} has a NUL byte, which the entry refuses", member.origin);
      if (entry.kind == Entry::Kind::kExtract) {
        origins_[member.name] = fmt::format("{} of {}", member.origin, Describe(entry, *objects[0]));
      } else if (undecoded) {
        origins_[member.name] = member.origin;
      } else {
        origins_.erase(member.name);
      }
      bundle_.data[member.name] = std::move(member.value);
    }
    return {};
  }

  Result<> AddTemplates(const api::Template& templates, const api::TemplateTexts* texts,
                        std::string_view place) {
    TemplateOutput output =
        KVSYNC_UNWRAP(RunTemplates(templates, {bundle_.data, origins_, texts, place}, certificates_));
    KVSYNC_TRY(AddOmissions("spec.target.template"));
    bundle_.templates_only = bundle_.data.empty() && GivesData(templates);
    if (!templates.merge && GivesData(templates)) bundle_.data.clear();
    for (auto& [key, value] : output.data) {
      KVSYNC_TRY(Within("spec.target.template", Count(key, value)));
      bundle_.data[key] = std::move(value);
    }
    if (const auto& extras = output.extras;
        extras.labels.size() + extras.annotations.size() + extras.salted.size() > 0)
      bundle_.extras = std::make_shared<const api::Bundle::Extras>(std::move(output.extras));
    return {};
  }

  bool exhausted() {
    return size_ > kMaxRenderedBytes || limits_.matching.exhausted() ||
           certificates_.work_limit().exhausted();
  }

  api::Bundle Finish() { return std::move(bundle_); }

 private:
  // Takes what has been left out of the certificates that were read since the last call.
  Result<> AddOmissions(std::string_view origin) {
    for (api::Bundle::Omission& omission : certificates_.TakeOmissions()) {
      omission.message = fmt::format("{}: {}", origin, omission.message);
      KVSYNC_TRY(Count(omission.message, {}));
      bundle_.omissions.push_back(std::move(omission));
    }
    return {};
  }

  Result<> Count(std::string_view name, const SecretBytes& value) {
    // What a key costs to hold, so that a flood of empty ones is stopped too.
    constexpr size_t kOverhead = 64;
    size_ += kOverhead + name.size() + value.size();
    if (size_ <= kMaxRenderedBytes) return {};
    return InvalidValue(
        "the values exceed {} MiB in all; select fewer, or divide them between several resources",
        kMaxRenderedBytes >> 20);
  }

  // Brings `expires` forward if the object is read as a certificate that ends sooner.
  Result<Members> Read(const Entry& entry, const api::VaultObject& object, const SecretBytes& password,
                       std::optional<UnixSeconds>& expires) {
    if (entry.metadata) return ReadMetadata(entry, object, limits_.matching);
    if (entry.kind == Entry::Kind::kKeystore || entry.kind == Entry::Kind::kTruststore)
      return Members{
          {entry.key, KVSYNC_UNWRAP(MakeStore(entry, object.value, password, expires)), "this entry"}};
    if (entry.kind == Entry::Kind::kExtract) return Extract(entry, object.value, limits_.matching);
    if (WantsPfxOfPem(entry, object)) {
      return pki::PemToPfx(object.value, certificates_.work_limit()).map([&](const SecretBytes& pfx) {
        return Members{{entry.key, pfx, "this entry"}};
      });
    }
    const std::optional<SecretBytes> value =
        KVSYNC_UNWRAP(SelectValue(entry, object.value, limits_.matching));
    if (!value) return Members();
    if (entry.kind == Entry::Kind::kFind) return Members{{object.name, *value, Describe(entry, object)}};

    Result<SecretBytes> output = *value;
    if (entry.part == api::Part::kPublicKey) {
      output = pki::SshPublicKey(*value);
    } else if (entry.format == Format::kCompatible && entry.TypeToRead() == ObjectType::kSecret) {
      output = ReadCompatible(entry, object, *value, expires);
    } else if (ReadsCertificate(entry)) {
      const pki::Material material = KVSYNC_UNWRAP(OpenCertificate(*value, password));
      BringForward(expires, material.not_after);
      if (entry.kind == Entry::Kind::kTls) {
        certificates_.NoteOmissions(material, api::Part::kBundle);
        return pki::WriteTls(material, entry.format).map(MembersOfFiles);
      }
      // A stored PFX that is passed through loses nothing.
      if (entry.format != Format::kPfx || material.pfx.empty()) {
        certificates_.NoteOmissions(material, entry.format == Format::kPfx ? api::Part::kBundle : entry.part);
      }
      output = pki::WritePart(material, entry.part, entry.format);
    } else if (entry.object_type == ObjectType::kKey && entry.format != Format::kJwk &&
               entry.property.empty()) {
      output = pki::JwkToPem(value->Reveal());
    }
    return output.map([&](const SecretBytes& bytes) { return Members{{entry.key, bytes, "this entry"}}; });
  }

  // A file that the vault has imported has lost its password.
  Result<pki::Material> OpenCertificate(const SecretBytes& stored, const SecretBytes& password) {
    Result<pki::Material> material = certificates_.Read(stored);
    if (material || password.empty()) return material;
    // What is delivered has no password either.
    material = certificates_.Read(stored, password);
    if (material) material->pfx = {};
    return material;
  }

  Result<SecretBytes> MakeStore(const Entry& entry, const SecretBytes& stored, const SecretBytes& password,
                                std::optional<UnixSeconds>& expires) {
    pki::WorkLimit& limit = certificates_.work_limit();
    if (password.empty()) return InvalidValue("its password is empty");
    if (entry.kind == Entry::Kind::kTruststore) {
      const auto certificates = KVSYNC_UNWRAP(pki::ReadEveryCertificate(stored, limit));
      BringForward(expires, pki::LastEnd(certificates));
      return pki::WriteTruststore(certificates, password.Reveal(), limit);
    }
    const pki::Material material = KVSYNC_UNWRAP(OpenCertificate(stored, password));
    BringForward(expires, material.not_after);
    certificates_.NoteOmissions(material, api::Part::kBundle);
    return pki::WriteKeystore(material.chain,
                              entry.property.empty() ? Lower(entry.object_name) : entry.property,
                              password.Reveal(), limit);
  }

  Result<SecretBytes> ReadCompatible(const Entry& entry, const api::VaultObject& object,
                                     const SecretBytes& value, std::optional<UnixSeconds>& expires) {
    pki::WorkLimit& limit = certificates_.work_limit();
    if (entry.part == api::Part::kUnset) {
      const bool is_pfx = object.backs_certificate && object.content_type == pki::kPfxContentType;
      return is_pfx && entry.decode == api::Decode::kNone ? pki::PfxToPem(value, limit) : value;
    }
    const pki::TlsValue tls =
        KVSYNC_UNWRAP(entry.part == api::Part::kChain ? pki::TlsCertificates(value, value, limit)
                                                      : pki::TlsKey(value, value, limit));
    BringForward(expires, tls.not_after);
    certificates_.NoteOmissions(tls.omissions);
    return tls.pem;
  }

  api::Bundle bundle_;
  StringMap origins_;  // for the keys whose names came from a value
  size_t size_ = 0;
  Result<SecretBytes> password_;  // for the next entry
  EntryLimits limits_;
  pki::MaterialReader certificates_;
};

}  // namespace

Result<> Validate(const api::SecretSpec& spec) {
  Faults faults;
  const auto check = [&faults](const Entry& entry) {
    if (const Result<> valid = ValidateEntry(entry); !valid)
      faults.Add(valid.error().At({.field = entry.Path()}));
  };
  for (const Entry& entry : spec.entries) check(entry);
  for (const auto& [generator, entry] : spec.generated) check(entry);
  if (spec.target.templated) faults.Check(ValidateTemplates(*spec.target.templated));
  return faults.result();
}

bool DependsOnNamespace(const api::SecretSpec& spec) {
  return spec.target.templated &&
         std::ranges::any_of(spec.target.templated->parts,
                             [](const api::Template::Part& part) { return tmpl::MayUsePlace(part.text); });
}

Result<api::Bundle> Render(const api::SecretSpec& spec, const api::Fetched& fetched,
                           const api::TemplateTexts* texts, std::string_view ns,
                           const std::vector<api::ObjectPtr>* generated) {
  if (!spec.generated.empty() && generated == nullptr)
    return InvalidSpec("{}: only the controller runs a generator", spec.generated[0].entry.Path());
  Renderer renderer;
  Faults faults(Faults::kForStatus);
  const auto add = [&](size_t index, const Entry& entry, const std::vector<api::ObjectPtr>& objects) {
    // Once a limit is reached, the entries that follow would fail for that alone.
    if (faults.empty() || !renderer.exhausted())
      faults.Check(Within(entry.Path(), renderer.AddEntry(index, entry, objects)));
  };
  size_t next = 0;
  // Generated keys take their turn among the items of dataFrom.
  const auto add_generated = [&](size_t before) {
    for (; next < spec.generated.size() && spec.generated[next].entry.index < before; ++next)
      add(0, spec.generated[next].entry, {(*generated)[next]});
  };
  for (size_t i = 0; i < spec.entries.size(); ++i) {
    const Entry& entry = spec.entries[i];
    add_generated(entry.kind == Entry::Kind::kValue ? SIZE_MAX : entry.index);
    add(i, entry, fetched[i]);
  }
  add_generated(SIZE_MAX);
  // Templates would miss the keys of the entries that have failed.
  KVSYNC_TRY(faults.result());
  if (spec.target.templated)
    KVSYNC_TRY(
        renderer.AddTemplates(*spec.target.templated, texts, fmt::format("{}/{}", ns, spec.target.name)));
  api::Bundle bundle = renderer.Finish();
  if (generated != nullptr && HoldsLongValue(bundle.data, *generated)) {
    api::Bundle::Extras extras = bundle.extras ? *bundle.extras : api::Bundle::Extras();
    extras.unguessable = true;
    bundle.extras = std::make_shared<const api::Bundle::Extras>(std::move(extras));
  }
  return bundle;
}

}  // namespace kvsync::render
