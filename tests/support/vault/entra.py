"""Entra ID's token endpoint, for the client-credentials grant."""

import base64
import datetime
import secrets
import time
import uuid
from collections.abc import Callable
from itertools import pairwise
from urllib.parse import parse_qsl

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.vault.identities import Identity, Tenant, Token
from tests.support.vault.jwt import Jwt, rsa_key, to_base64url
from tests.support.vault.messages import Json, Reply, Request, json_reply

STORAGE_RESOURCE = "https://storage.azure.com"
_JWT_BEARER = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
_CLOCK_SKEW = 300
_OLD_ENDPOINT = "oauth2/token"  # Takes a resource, not a scope, and gives its numbers as strings.
_OPENID_SCOPES = ("openid", "offline_access", "profile")  # Microsoft's Go library adds these to any request.

Check = Callable[[Identity, Jwt], None]


class RefusedError(Exception):
    def __init__(self, code: int, cause: str, error: str = "invalid_client"):
        self.code, self.cause, self.error = code, cause, error

    def reply(self) -> Reply:
        # The description changes with every request, as the real one does.
        trace, now = str(uuid.uuid4()), f"{datetime.datetime.now(datetime.UTC):%Y-%m-%d %H:%M:%SZ}"
        body = {
            "error": self.error,
            "error_description": f"AADSTS{self.code}: {self.cause} Trace ID: {trace} Timestamp: {now}",
            "error_codes": [self.code],
            "timestamp": now,
            "trace_id": trace,
            "correlation_id": str(uuid.uuid4()),
        }
        return json_reply(401 if self.error == "invalid_client" else 400, body)


class Entra:
    def __init__(self) -> None:
        self._tenants: dict[str, Tenant] = {}
        self._issuers: dict[str, list[rsa.RSAPublicKey]] = {}
        self._tokens: dict[str, Token] = {}

    def add(self, tenant: Tenant) -> None:
        self._tenants[tenant.id] = self._tenants[tenant.domain] = tenant

    def trust_issuer(self, issuer: str, jwks: Json) -> None:
        """Stands for Entra fetching a cluster's keys; `jwks` is its /openid/v1/jwks."""
        self._issuers[issuer] = [rsa_key(key) for key in jwks["keys"] if key["kty"] == "RSA"]

    def issue(self, identity: Identity, resource: str) -> Token:
        text = secrets.token_urlsafe(900)  # About as long as a real one.
        token = Token(text, identity, resource.rstrip("/"), time.time() + identity.token_lifetime)
        self._tokens[text] = token
        identity.tokens.append(token)
        return token

    def token(self, text: str) -> Token | None:
        return self._tokens.get(text)

    def is_from_trusted_issuer(self, token: Jwt) -> bool:
        keys = self._issuers.get(str(token.claims.get("iss")), [])
        return token.header.get("alg") == "RS256" and any(map(token.signed_by, keys))

    def serve(self, request: Request, check: Check | None = None) -> Reply:
        """`check` is for a token proxy, which judges assertions itself."""
        name, _, rest = request.path[1:].partition("/")
        tenant = self._tenants.get(name.lower())
        if tenant is None or not (check or request.host in tenant.cloud.login_hosts):
            return RefusedError(90002, f"Tenant '{name}' not found.", "invalid_request").reply()
        if rest == "v2.0/.well-known/openid-configuration":
            return _discovery(tenant)
        if request.method != "POST" or rest not in ("oauth2/v2.0/token", _OLD_ENDPOINT):
            return Reply(404)
        is_form = request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
        form = dict(parse_qsl(request.body.decode(errors="replace"))) if is_form else {}
        if rest == _OLD_ENDPOINT:
            form["scope"] = form.get("resource", "").rstrip("/") + "/.default"
        url = f"https://{request.headers['host']}{request.path}"
        reply = tenant.faults.apply("token", "", lambda _: self._grant(tenant, form, url, check))
        kind = "secret" if "client_secret" in form else "assertion"
        tenant.requests.record(form.get("client_id", ""), "token", kind, "", reply.status)
        return reply

    def _grant(self, tenant: Tenant, form: dict[str, str], url: str, check: Check | None) -> Reply:
        try:
            identity = self._authenticate(tenant, form, url, check)
            scopes = [each for each in form.get("scope", "").split(" ") if each not in _OPENID_SCOPES]
            resource, _, suffix = " ".join(scopes).rpartition("/")
            if suffix != ".default":
                raise RefusedError(1002012, "The scope must end in /.default.", "invalid_scope")
            if resource.rstrip("/") not in (tenant.cloud.resource, STORAGE_RESOURCE):
                raise RefusedError(500011, f"No resource {resource} in this tenant.", "invalid_resource")
        except RefusedError as refusal:
            return refusal.reply()
        lifetimes: Json = dict.fromkeys(("expires_in", "ext_expires_in"), identity.token_lifetime)
        token = self.issue(identity, resource)
        if url.endswith(_OLD_ENDPOINT):
            lifetimes["expires_on"] = int(token.expires)
            lifetimes = {name: str(seconds) for name, seconds in lifetimes.items()}
        return json_reply(200, {"token_type": "Bearer", **lifetimes, "access_token": token.text})

    def _authenticate(self, tenant: Tenant, form: dict[str, str], url: str, check: Check | None) -> Identity:
        if form.get("grant_type") != "client_credentials":
            raise RefusedError(900144, "The body must contain 'grant_type'.", "invalid_request")
        identity = tenant.identities.get(form.get("client_id", "").lower())
        if identity is None:
            raise RefusedError(700016, "No such application in this directory.", "unauthorized_client")
        if "client_secret" in form and not check:
            _check_secret(identity, form["client_secret"])
        elif form.get("client_assertion_type") == _JWT_BEARER:
            self._check_assertion(identity, form.get("client_assertion", ""), url, check)
        else:
            raise RefusedError(7000216, "A client secret or a client assertion is required.")
        return identity

    def _check_assertion(self, identity: Identity, text: str, url: str, check: Check | None) -> None:
        identity.assertions.append(text)
        try:
            assertion = Jwt.parse(text)
        except ValueError:
            raise RefusedError(50027, "The assertion is malformed.", "invalid_request") from None
        now, claims = time.time(), assertion.claims
        if not claims.get("nbf", 0) - _CLOCK_SKEW <= now < claims.get("exp", 0):
            raise RefusedError(700024, "The assertion is outside its valid time range.")
        if check:
            check(identity, assertion)
        elif str(claims.get("iss")).lower() == identity.client_id:
            _check_certificate(identity, assertion, url)
        else:
            self._check_federation(identity, assertion)

    def _check_federation(self, identity: Identity, assertion: Jwt) -> None:
        issuer, subject = assertion.claims.get("iss"), assertion.claims.get("sub")
        if not (matches := identity.federations):
            raise RefusedError(70021, "No matching federated identity record.", "invalid_request")
        if not (matches := [each for each in matches if each.issuer == issuer]):
            raise RefusedError(700211, f"No federated identity record for the issuer '{issuer}'.")
        if not (matches := [each for each in matches if each.subject == subject]):
            raise RefusedError(700213, f"No federated identity record for the subject '{subject}'.")
        if not any([each.audience] == assertion.audiences for each in matches):
            raise RefusedError(700212, "No federated identity record for this audience.")
        if issuer not in self._issuers:
            raise RefusedError(90061, "The request to the issuer's OIDC endpoint failed.", "invalid_request")
        if not self.is_from_trusted_issuer(assertion):
            raise RefusedError(700027, "The assertion's signature is not valid.")


def _check_secret(identity: Identity, secret: str) -> None:
    if secret in identity.expired_secrets:
        raise RefusedError(7000222, "The client secret has expired.")
    if secret not in identity.secrets:
        raise RefusedError(7000215, "The client secret is not valid.")


def _trusted_by_name(identity: Identity, assertion: Jwt) -> list[x509.Certificate]:
    """The leaf in the header x5c, if its chain leads to the root that the identity trusts for its subject."""
    encoded = assertion.header.get("x5c", [])
    chain = [x509.load_der_x509_certificate(base64.b64decode(each, validate=True)) for each in encoded]
    root = identity.trusted_subjects.get(chain[0].subject.rfc4514_string()) if chain else None
    if root is None:
        return []
    try:
        for subject, issuer in pairwise([*chain, root]):
            subject.verify_directly_issued_by(issuer)
    except (ValueError, InvalidSignature):
        return []
    return chain[:1]


def _check_certificate(identity: Identity, assertion: Jwt, url: str) -> None:
    modern = assertion.header.get("alg") == "PS256"
    thumbprint = assertion.header.get("x5t#S256" if modern else "x5t", "")
    digest = hashes.SHA256() if modern else hashes.SHA1()
    if not any(
        to_base64url(certificate.fingerprint(digest)) == thumbprint.rstrip("=")
        and assertion.signed_by(certificate.public_key())
        for certificate in [*identity.certificates, *_trusted_by_name(identity, assertion)]
    ):
        raise RefusedError(700027, "The assertion is not signed by a certificate of this application.")
    if str(assertion.claims.get("sub")).lower() != identity.client_id or not assertion.claims.get("jti"):
        raise RefusedError(700021, "The assertion needs the client id as its subject, and an id.")
    if [each.lower() for each in assertion.audiences] != [url.lower()]:
        raise RefusedError(700023, "The assertion's audience is not this endpoint.")


def _discovery(tenant: Tenant) -> Reply:
    """Microsoft's libraries read this before they ask for a token."""
    base = f"https://{tenant.cloud.login_host}/{tenant.id}"
    endpoints = {
        "issuer": f"{base}/v2.0",
        "authorization_endpoint": f"{base}/oauth2/v2.0/authorize",
        "token_endpoint": f"{base}/oauth2/v2.0/token",
    }
    return json_reply(200, endpoints)
