import warnings

import pytest


@pytest.fixture(scope="module")
def provider_address():
    with warnings.catch_warnings(action="ignore"):  # it uses parts of Authlib that are deprecated
        from oidc_provider_mock import run_server_in_thread

    with run_server_in_thread(require_nonce=True) as server:
        yield f"http://localhost:{server.server_port}"


@pytest.fixture
def provider(provider_address, settings):
    """A real provider on loopback, which Leadline is set to use."""
    warnings.filterwarnings(
        "ignore", category=DeprecationWarning, module=r"oidc_provider_mock|authlib\.(oidc|oauth2)"
    )
    settings.SIGN_ON = {
        "issuer": provider_address,
        "client_id": "leadline",
        "client_secret": "s",
        "name": "Acme",
    }
    return provider_address
