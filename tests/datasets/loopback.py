"""A mirror on this machine, and a catalog that points only there."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Mirror(ThreadingHTTPServer):
    """Serves `files` under /good/. The other folders misbehave as their names say."""

    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.requests, self.closing = files, [], threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def url(self, folder):
        return f"http://127.0.0.1:{self.server_port}/{folder}/"

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        _, folder, name = self.path.split("/")
        if folder == "forbidden":
            self.send_error(403)
            return
        content = {"portal": b"<html>Sign in</html>", "other": b"\0\1"}.get(folder) or self.server.files[name]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if folder in ("cut", "stalled") else content)
        if folder == "stalled":
            self.server.closing.wait(30)

    def log_message(self, *_):
        pass


def served_from(entry, urls, sums):
    parts = {
        split: part._replace(downloads={name: sums.get(name, "") for name in part.downloads})
        for split, part in entry.parts.items()
    }
    return entry._replace(mirrors=tuple(urls), parts=parts)


def sums_of(files):
    return {name: hashlib.md5(content).hexdigest() for name, content in files.items()}
