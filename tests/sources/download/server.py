"""A loopback server whose pages misbehave on request."""

import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


def tar(members, mode="w:gz"):
    """A value is a file's bytes, or a (type, target) pair for a link or a device."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                (info.type, info.linkname), content = content, b""
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def page(body, status=200, **headers):
    def respond(request):
        request.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            request.send_header(name.replace("_", "-"), str(value))
        request.end_headers()
        request.wfile.write(body)

    return respond


def file(data, ranges=True, cut_after=None, tag='"1"'):
    """`cut_after` bytes of each answer are sent before the connection drops."""

    def respond(request):
        asked = request.headers["Range"]
        resumes = ranges and asked and request.headers["If-Range"] in (None, tag)
        start = int(asked.removeprefix("bytes=").rstrip("-")) if resumes else 0
        headers = {"ETag": tag, "Content_Length": len(data) - start}
        if resumes:
            headers["Content_Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
        page(data[start:][:cut_after], 206 if resumes else 200, **headers)(request)

    return respond


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.routes, self.requests = {}, []
        self.address = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def serve(self, path, *answers):
        """Each answer is given once, and the last from then on."""
        self.routes[path] = list(answers)
        return self.address + path


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Range"]))
        answers = self.server.routes.get(urlsplit(self.path).path, [page(b"", 404)])
        (answers.pop(0) if len(answers) > 1 else answers[0])(self)

    def log_message(self, *arguments):
        pass
