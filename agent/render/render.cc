#include "render/render.h"

#include "pki/compatible.h"
#include "pki/output.h"
#include "render/keys.h"
#include "render/template/template.h"
#include "render/values.h"

namespace kvsync::render {
namespace {

using api::Entry;
using api::Format;
using api::ObjectType;
using Members = std::vector<Member>;

bool ReadsCertificate(const Entry& entry) {
  if (entry.kind != Entry::Kind::kValue) return entry.kind == Entry::Kind::kTls;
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

// Gathers a bundle, an entry at a time.
class Renderer {
 public:
  Result<> AddEntry(size_t index, const Entry& entry, const std::vector<api::ObjectPtr>& objects) {
    Members members;
    for (const api::ObjectPtr& object : objects) {
      std::optional<UnixSeconds> expires = object->expires;
      Result<Members> read = Read(entry, *object, expires);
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
    Result<Members> keyed = ApplyKeyRules(entry, std::move(members), rewrite_limit_);
    if (!keyed) {
      const bool one_object = entry.kind != Entry::Kind::kFind && !objects.empty();
      return Failure(one_object ? objects[0]->Blame(keyed.error(), entry.object_type) : keyed.error());
    }
    for (Member& member : *keyed) {
      if (entry.kind == Entry::Kind::kExtract) {
        origins_[member.name] = fmt::format("{} of {}", member.origin, Describe(entry, *objects[0]));
      } else {
        origins_.erase(member.name);
      }
      bundle_.data[member.name] = std::move(member.value);
    }
    return {};
  }

  Result<> AddTemplates(const api::Template& templates) {
    api::NamedBytes outputs = KVSYNC_UNWRAP(tmpl::Execute(templates, bundle_.data, origins_, certificates_));
    KVSYNC_TRY(AddOmissions("spec.target.template"));
    bundle_.templates_only = bundle_.data.empty();
    if (!templates.merge) bundle_.data.clear();
    for (auto& [key, value] : outputs) {
      KVSYNC_TRY(Within("spec.target.template", Count(key, value)));
      bundle_.data[key] = std::move(value);
    }
    return {};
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
  Result<Members> Read(const Entry& entry, const api::VaultObject& object,
                       std::optional<UnixSeconds>& expires) {
    if (entry.kind == Entry::Kind::kExtract) return Extract(entry, object.value);
    if (WantsPfxOfPem(entry, object)) {
      return pki::PemToPfx(object.value, certificates_.work_limit()).map([&](const SecretBytes& pfx) {
        return Members{{entry.key, pfx, "this entry"}};
      });
    }
    const std::optional<SecretBytes> value = KVSYNC_UNWRAP(SelectValue(entry, object.value));
    if (!value) return Members();
    if (entry.kind == Entry::Kind::kFind) return Members{{object.name, *value, Describe(entry, object)}};

    Result<SecretBytes> output = *value;
    if (entry.format == Format::kCompatible && entry.TypeToRead() == ObjectType::kSecret) {
      output = ReadCompatible(entry, object, *value, expires);
    } else if (ReadsCertificate(entry)) {
      const pki::Material material = KVSYNC_UNWRAP(certificates_.Read(*value));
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
  RewriteLimit rewrite_limit_;
  pki::MaterialReader certificates_;
};

}  // namespace

Result<> Validate(const api::SecretSpec& spec) {
  for (const Entry& entry : spec.entries) {
    if (const Result<> valid = ValidateEntry(entry); !valid)
      return Failure(valid.error().At({.field = entry.Path()}));
  }
  return spec.target.templated ? tmpl::Validate(*spec.target.templated) : Result<>();
}

Result<api::Bundle> Render(const api::SecretSpec& spec, const api::Fetched& fetched) {
  Renderer renderer;
  for (size_t i = 0; i < spec.entries.size(); ++i) {
    const Entry& entry = spec.entries[i];
    KVSYNC_TRY(Within(entry.Path(), renderer.AddEntry(i, entry, fetched[i])));
  }
  // A template with no keys of its own would only empty the Secret.
  if (spec.target.templated && !spec.target.templated->data.empty()) {
    KVSYNC_TRY(renderer.AddTemplates(*spec.target.templated));
  }
  return renderer.Finish();
}

}  // namespace kvsync::render
