"""Following a private repository by HTTPS, with real git against a forge on loopback."""

import base64
import ipaddress
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.repositories import PLAYBOOK, Repo, forge
from tests.server.history.test_following import follow, look_again, messages
from traces.server.history.actions import following, mirrors

pytestmark = pytest.mark.django_db
TOKEN = "glpat-made-up-for-this-test"


@pytest.fixture
def certificate(tmp_path):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Test forge")])
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    signed = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path = tmp_path / "forge.pem"
    path.write_bytes(signed.public_bytes(pem) + private)
    return path


@pytest.fixture
def served(tmp_path, certificate, monkeypatch):
    with forge(tmp_path, certificate=certificate) as server:
        server.token = TOKEN
        monkeypatch.setenv("VORTEXUI_FETCH_HOSTS", server.host)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


def problem(site):
    return str(following.of(site).problems[0])


@pytest.mark.slow
def test_a_private_repository_and_its_submodule_are_followed_with_a_token(
    tmp_path, served, certificate, monkeypatch, signed_in
):
    monkeypatch.setenv("GIT_SSL_CAINFO", str(certificate))
    inner = Repo(tmp_path / "sizes", {"sizes.yml": "sort_mem: 5"})
    repo = Repo(
        tmp_path / "site", PLAYBOOK | {"galaxy.yml": PLAYBOOK["galaxy.yml"] + "  vars_files: [sizes/sizes.yml]"}
    )
    repo.git("submodule", "add", "-q", "../sizes", "sizes")
    repo.commit("Pin")
    url = f"{served.url}/site"
    assert "Give a token" in problem(follow(url))
    assert "does not accept the token" in problem(follow(url, token="expired"))

    served.asked.clear()
    site = follow(url, token=TOKEN)
    assert messages(site)[0] == "Pin"
    inner.change("More memory", "sizes.yml", "5", "50")
    repo.git("-C", "sizes", "pull", "-q", "origin", "main")
    repo.commit("Bump")
    site = look_again(site)
    assert messages(site)[0] == "Bump"
    assert "sort" in site.reviews.get(after__commit=repo.git("rev-parse", "HEAD")).document.tally.tools

    encoded = base64.b64encode(f"oauth2:{TOKEN}".encode()).decode()
    assert {sent for _, sent in served.asked} == {f"Basic {encoded}"}
    branch = following.of(site)
    kept = [file.read_bytes() for file in mirrors.of(branch).rglob("*") if file.is_file()]
    kept += [repr(vars(branch)).encode(), signed_in().get("/sites/lab/").content]
    assert not any(secret.encode() in data for data in kept for secret in (TOKEN, encoded))


def test_the_token_is_not_sent_to_a_server_whose_certificate_is_not_trusted(tmp_path, served):
    Repo(tmp_path / "site")
    site = follow(f"{served.url}/site", token=TOKEN)
    assert ("certificate" in problem(site), served.asked) == (True, [])
