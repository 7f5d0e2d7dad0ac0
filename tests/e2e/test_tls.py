"""Each ssl-mode against a server with a good certificate, one for another name, and none."""

import ipaddress
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from harness import FAILED, UNTIL_CAUGHT_UP, only_if
from samples import APP

PEM = serialization.Encoding.PEM


def certificate(folder, name, issuer=None, valid_for=None):
    """Writes NAME.pem and NAME.key. With no issuer it is an authority."""
    key = rsa.generate_private_key(65537, 2048)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    now = datetime.now(timezone.utc)
    builder = x509.CertificateBuilder(
        issuer_name=issuer.subject if issuer else subject,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(days=1),
        not_valid_after=now + timedelta(days=1),
    ).add_extension(x509.BasicConstraints(ca=not issuer, path_length=None), critical=True)
    if valid_for:
        builder = builder.add_extension(x509.SubjectAlternativeName([valid_for]), critical=False)
    signed = builder.sign(issuer.key if issuer else key, hashes.SHA256())
    (folder / f"{name}.pem").write_bytes(signed.public_bytes(PEM))
    (folder / f"{name}.key").write_bytes(
        key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return SimpleNamespace(key=key, subject=subject)


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    authority = certificate(folder, "ca")
    certificate(folder, "other-ca")
    certificate(folder, "good", authority, x509.IPAddress(ipaddress.ip_address("127.0.0.1")))
    certificate(folder, "misnamed", authority, x509.DNSName("elsewhere.invalid"))
    return folder


# For each certificate that the server may hold: ssl-mode, ssl-ca, and whether the login succeeds.
CASES = {
    "good": [
        (None, None, True),
        ("disable", None, False),
        ("prefer", None, True),
        ("require", None, True),
        ("verify-ca", "ca", True),
        ("verify-ca", "other-ca", False),
        ("verify-full", "ca", True),
        ("verify-full", "other-ca", False),
    ],
    "misnamed": [("verify-ca", "ca", True), ("verify-full", "ca", False)],
    "none": [
        ("disable", None, True),
        ("prefer", None, True),
        ("require", None, False),
        ("verify-ca", "ca", False),
        ("verify-full", "ca", False),
    ],
}


@pytest.mark.parametrize("held", CASES)
def test_ssl_modes(dbweir, kind, new_server, keys, held):
    only_if(kind.name != "5.7", "this build of MySQL 5.7 has only obsolete TLS versions")
    if held == "none":
        server = new_server(kind, "--skip-ssl" if kind.is_mariadb else "--tls-version=")
    else:
        files = f"--ssl-cert={keys}/{held}.pem", f"--ssl-key={keys}/{held}.key"
        server = new_server(kind, f"--ssl-ca={keys}/ca.pem", *files)
    # Where the server has TLS it insists on it, so success proves that every connection used it.
    require = "NONE" if held == "none" else "SSL"
    server.script(f"CREATE USER mover REQUIRE {require}; GRANT ALL ON *.* TO mover;")
    start = server.position()
    server.script(APP)
    for mode, ca, succeeds in CASES[held]:
        url = server.url("app", "mover")
        url += (f"?ssl-mode={mode}" if mode else "") + (f"&ssl-ca={keys}/{ca}.pem" if ca else "")
        run = dbweir(
            "tail", url, "--from", start, *UNTIL_CAUGHT_UP, status=0 if succeeds else FAILED
        )
        assert len(run.rows) == (6 if succeeds else 0), run
        assert succeeds or run.error
