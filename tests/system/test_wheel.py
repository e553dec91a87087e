"""The built wheel, installed outside the checkout."""

import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from urllib.request import urlopen

import pytest

from tests.installation import Installation, eventually

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.one_machine
def test_the_wheel_runs_outside_the_checkout(tmp_path, monkeypatch):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, CHECKOUT], check=True
    )
    place = tmp_path / "environment"
    venv.create(place)
    paths = sysconfig.get_paths("venv", vars={"base": place, "platbase": place})
    # The dependencies are borrowed from this environment, which spares a second copy of torch.
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "inference.py").write_text("raise SystemExit('A file of the operator was imported.')")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    (wheel,) = tmp_path.glob("*.whl")
    python = shutil.which("python", path=paths["scripts"])
    subprocess.run([python, "-m", "pip", "install", "--no-index", "--quiet", wheel], check=True)

    command = shutil.which("leadline", path=paths["scripts"])
    with Installation(tmp_path / "home", [command], LEADLINE_VECTOR_CACHE="cache").up() as site:
        with urlopen(site.link) as page:
            html = page.read().decode()
        assert "Welcome to Leadline" in html
        static = re.search(r"/static/\w+", html)[0]
        for asset in ("leadline.css", "admin/css/base.css"):
            with urlopen(f"{site.url}{static}/{asset}") as response:
                assert response.headers.get_content_type() == "text/css"
        for worker in site.workers().values():
            assert Path(worker.cwd()).is_relative_to(place)
            assert worker.environ()["LEADLINE_VECTOR_CACHE"] == str(tmp_path / "cache")
        count = "from jobs.models import Pulse; print(Pulse.objects.count())"
        eventually(lambda: site.manage("shell", "--no-imports", "-c", count).strip() == "3")
