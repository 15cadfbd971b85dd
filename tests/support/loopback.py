"""HTTP servers on loopback, for the stand-ins of what cannot run here."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Request(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def respond(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.named = {name.lower(): value for name, value in self.headers.items()}
        with suppress(ConnectionError):  # the caller may have given up
            self.server.owner.respond(self)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def reply(self, status, headers, chunks=()):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in chunks:
            self.wfile.write(chunk)

    def log_message(self, *arguments):
        pass


class Server:
    """It serves within a `with` block. A subclass has `respond(request)`."""

    def __init__(self, tls=None):
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Request)
        self.server.owner = self
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.port = self.server.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.server.shutdown()
        self.server.server_close()


class JsonServer(Server):
    """A subclass has `reply_to(request, body)`, which gives a status and a reply."""

    def respond(self, request):
        status, reply = self.reply_to(request, json.loads(request.body or "{}"))
        request.reply(status, {"Content-Type": "application/json"}, [json.dumps(reply).encode()])


@contextmanager
def serve(answer):
    """`answer(method, target, headers, body)` gives a status, headers and chunks. Gives the URL."""
    server = Server()
    server.respond = lambda r: r.reply(*answer(r.command, r.path, r.named, r.body))
    with server:
        yield server.url
