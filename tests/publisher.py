import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from theramark.assembly import ccle


@contextmanager
def local_publisher():
    """A local stand-in: its address, and each path's body with the length that it claims."""
    pages = {f"/{file.address}": (file.heading.encode(), None) for file in ccle.FILES}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body, length = pages.get(self.path, (b"", None))
            self.send_response(200 if self.path in pages else 404)
            if length != "unstated":
                self.send_header("Content-Length", length or len(body))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}", pages
        server.shutdown()
