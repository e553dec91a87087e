"""What an operator relies on: the checks, the health and metrics routes, and a small web process."""

import re
import subprocess

import psutil
import pytest

from tests.installation import Installation, eventually


@pytest.mark.one_machine
def test_the_deployment_checks_are_clean_with_a_public_url(tmp_path):
    public = Installation(tmp_path, LEADLINE_PUBLIC_URL="https://labels.example")
    said = public.manage("check", "--deploy", "--fail-level", "DEBUG")
    assert said == "System check identified no issues (0 silenced).\n"


@pytest.mark.one_machine
def test_separate_processes_need_a_shared_broker(running_site):
    command = [*running_site.command, "worker"]
    result = subprocess.run(command, env=running_site.environment, capture_output=True, text=True)
    assert result.returncode == 1 and "CELERY_BROKER_URL" in result.stderr


def test_health_is_public_and_metrics_need_the_token(running_site):
    get = running_site.client.get
    eventually(lambda: get("/health").json() == {"database": True, "workers": True})
    for wrong in (
        {},
        {"Authorization": "Bearer"},
        {"Authorization": f"Token {running_site.tokens['owner']}"},
    ):
        assert get("/metrics", headers=wrong).status_code == 403
    shown = get("/metrics", headers={"Authorization": "Bearer sounding"}).text
    assert re.search(r'^leadline_workers\{lane="files"\} [1-9]', shown, re.MULTILINE)
    assert re.search(r'^leadline_jobs\{lane="models",state="done"\} [1-9]', shown, re.MULTILINE)


def test_metrics_are_closed_when_no_token_is_set(client):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 403


def test_an_unknown_host_names_the_setting(client):
    response = client.get("/sign-in/", headers={"Host": "my-machine:8000"})
    assert response.status_code == 400 and "LEADLINE_PUBLIC_URL" in response.text


def test_an_unknown_api_route_answers_in_json(client):
    response = client.get("/api/projects/mail/status/")
    assert response.status_code == 404 and "trailing slash" in response.json()["detail"]


def test_static_files_are_compressed_and_kept_for_ever(running_site):
    get = running_site.client.get
    address = re.search(r"/static/\w+/leadline.css", get("/sign-in/").text)[0]
    sheet = get(address)
    assert sheet.headers["Content-Encoding"] == "gzip" and "immutable" in sheet.headers["Cache-Control"]
    assert sheet.num_bytes_downloaded < len(sheet.content) / 2
    assert get(address, headers={"Range": "bytes=0-999"}).content == sheet.content[:1000]


def test_a_nul_in_an_address_is_no_server_error(running_site):
    assert running_site.client.get("/work/a%00b/").status_code in (400, 404)
    assert running_site.call("a%00b/status").status_code in (400, 404)


def test_the_web_process_loads_no_heavy_library(site):
    assert site.ok("notes/predict", {"texts": ["note 7"]})["predictions"]
    loaded = " ".join(mapping.path for mapping in psutil.Process(site.process.pid).memory_maps())
    assert "/numpy/" in loaded and not re.search("/(torch|faiss|sklearn|scipy|pandas|sqlalchemy)/", loaded)
