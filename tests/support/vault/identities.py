"""Tenants, and the applications and managed identities in them."""

import secrets
import uuid
from dataclasses import dataclass
from typing import NamedTuple

from cryptography import x509

from tests.support.vault.clouds import Cloud
from tests.support.vault.faults import Faults
from tests.support.vault.journal import Journal


class Federation(NamedTuple):
    issuer: str
    subject: str
    audience: str


class Identity:
    def __init__(self, tenant: "Tenant", client_id: str):
        self.tenant = tenant
        self.client_id = client_id
        self.token_lifetime = 3599
        self.secrets: set[str] = set()
        self.expired_secrets: set[str] = set()
        self.certificates: list[x509.Certificate] = []
        # For subject-name sign-in: the root that must have issued each name.
        self.trusted_subjects: dict[str, x509.Certificate] = {}
        self.bound_clusters: set[str] = set()  # The ids of those that have an identity binding to it.
        self.federations: list[Federation] = []
        self.tokens: list[Token] = []  # Every one that it was given.
        self.assertions: list[str] = []  # Every one that it was offered under.

    def new_secret(self) -> str:
        """A client secret, with characters that a form must escape."""
        secret = f"{secrets.token_urlsafe(18)}~+&=%2F"
        self.secrets.add(secret)
        return secret

    def federate(self, issuer: str, subject: str, audience: str = "") -> None:
        self.federations.append(Federation(issuer, subject, audience or self.tenant.cloud.token_audience))

    def revoke_tokens(self) -> None:
        for token in list(self.tokens):
            token.expires = 0


@dataclass
class Token:
    text: str
    identity: Identity
    resource: str
    expires: float


class Tenant:
    def __init__(self, cloud: Cloud, tenant_id: str = ""):
        self.cloud = cloud
        self.id = tenant_id or str(uuid.uuid4())
        self.domain = f"t{self.id[:8]}.onmicrosoft.com"
        self.identities: dict[str, Identity] = {}
        self.faults = Faults()
        self.requests = Journal()

    def new_identity(self, client_id: str = "") -> Identity:
        identity = Identity(self, client_id or str(uuid.uuid4()))
        self.identities[identity.client_id] = identity
        return identity
