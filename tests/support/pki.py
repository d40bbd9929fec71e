"""Throwaway keys and certificates."""

import datetime
import ipaddress
import ssl
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import pkcs12

PrivateKey = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey
KeyType = Literal["rsa", "ec"]


def new_key(key_type: KeyType = "ec") -> PrivateKey:
    if key_type == "rsa":
        return rsa.generate_private_key(65537, 2048)
    return ec.generate_private_key(ec.SECP256R1())


def private_pem(key: PrivateKey) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


@dataclass(frozen=True)
class Certified:
    """A certificate with its private key."""

    certificate: x509.Certificate
    key: PrivateKey

    @property
    def pem(self) -> bytes:
        return self.certificate.public_bytes(serialization.Encoding.PEM)

    @property
    def der(self) -> bytes:
        return self.certificate.public_bytes(serialization.Encoding.DER)

    @property
    def key_pem(self) -> bytes:
        return private_pem(self.key)

    def pfx(self, order: Sequence["Certified"] = (), *, with_key: bool = True, password: str = "") -> bytes:
        """PKCS#12 that holds this key and the certificates in exactly `order`."""
        encryption = (
            serialization.BestAvailableEncryption(password.encode())
            if password
            else serialization.NoEncryption()
        )
        certificates = [each.certificate for each in order or [self]]
        return pkcs12.serialize_key_and_certificates(
            None, self.key if with_key else None, None, certificates, encryption
        )

    def server_context(self, directory: Path) -> ssl.SSLContext:
        path = directory / "server.pem"
        path.write_bytes(self.key_pem + self.pem)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(path)
        context.set_ecdh_curve("prime256v1")  # A client that prefers P-384 would cost five times the CPU.
        return context


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def issue(
    name: str,
    issuer: Certified | None = None,
    *,
    hosts: Iterable[str] = (),
    authority: bool = False,
    key_type: KeyType = "ec",
    days: int = 365,
    key: PrivateKey | None = None,
) -> Certified:
    """A new certificate, self-signed unless `issuer` is given. Another one's name and `key` cross-sign it."""
    key = key or new_key(key_type)
    signer = issuer.key if issuer else key
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    now = datetime.datetime.now(datetime.UTC)
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer.certificate.subject if issuer else subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=1))
        .not_valid_after(now + datetime.timedelta(days=days))
        .add_extension(x509.BasicConstraints(ca=authority, path_length=None), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False)
    )
    if names := [_general_name(host) for host in hosts]:
        builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
    return Certified(builder.sign(signer, hashes.SHA256()), key)


def chain(host: str, key_type: KeyType = "ec", days: int = 365) -> tuple[Certified, Certified, Certified]:
    """A leaf for `host`, its intermediate and their root."""
    root = issue("Test Root", authority=True)
    intermediate = issue("Test Intermediate", root, authority=True)
    return issue(host, intermediate, hosts=[host], key_type=key_type, days=days), intermediate, root
