"""The proxy through which an AKS cluster exchanges the tokens of its identity bindings."""

import base64
import hashlib
from collections.abc import Callable
from pathlib import Path

from tests.support import pki
from tests.support.vault.entra import Entra, RefusedError
from tests.support.vault.identities import Identity
from tests.support.vault.jwt import Jwt
from tests.support.vault.messages import Reply, Request

AUDIENCE = "api://AKSIdentityBinding"
SERVICE_HOST = "kubernetes.default.svc.cluster.local"


class _NotAuthorizedError(Exception):
    pass


class TokenProxy:
    """It is chosen by the name in the TLS handshake, and has a certificate from the cluster's CA.

    `may_use(user, client_id)` stands for its question to the API server. Microsoft does not document its
    refusals, so the one for a missing role is a bare 403.
    """

    def __init__(
        self, cluster_id: str, authority: pki.Certified, may_use: Callable[[str, str], bool], directory: Path
    ):
        self._cluster_id = cluster_id
        self._may_use = may_use
        digest = hashlib.sha256(f"identity-binding{cluster_id}".encode()).digest()
        self.name = f"a{base64.b32hexencode(digest).decode().rstrip('=').lower()}.ests.aks"
        self.tls = pki.issue("Token proxy", authority, hosts=[self.name]).server_context(directory)

    def serve(self, entra: Entra, request: Request) -> Reply:
        def check(identity: Identity, token: Jwt) -> None:
            if token.audiences != [AUDIENCE] or not entra.is_from_trusted_issuer(token):
                raise _NotAuthorizedError
            if not self._may_use(token.claims["sub"], identity.client_id):
                raise _NotAuthorizedError
            if self._cluster_id not in identity.bound_clusters:
                raise RefusedError(700211, "No federated identity record for the issuer.")

        try:
            return entra.serve(request, check)
        except _NotAuthorizedError:
            return Reply(403, b"Forbidden")
