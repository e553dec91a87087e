"""A small HTTP server on loopback, which remembers what it was sent."""

import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace


@contextmanager
def listening(answer=lambda request: 204):
    """`answer` gives a status, or that with headers and a body, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = SimpleNamespace(
                method=self.command, path=self.path, headers=dict(self.headers), body=body, out=self.wfile
            )
            server.requests.append(request)
            with suppress(ConnectionError):
                if (reply := server.answer(request)) is not None:
                    status, headers, content = reply if isinstance(reply, tuple) else (reply, {}, b"")
                    self.send_response(status)
                    for name, value in headers.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(content)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests, server.answer = f"http://127.0.0.1:{server.server_port}", [], answer
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def examples_in(page):
    text = (Path(__file__).parents[1] / "docs" / page).read_text()
    return re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
