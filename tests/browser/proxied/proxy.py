"""The app in this process, behind a proxy that can fail as real ones do. No worker runs unasked."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from tests.client import ADMIN, PASSWORD
from tests.in_process import opened
from theramark_backend.accounts.passwords import hash_password
from theramark_backend.accounts.users import add_user
from theramark_backend.settings import Settings

# nginx's default.
LONGEST_REQUEST_LINE = 8192
STOPPED = "stopped"


class Proxy(ThreadingHTTPServer):
    """`fault` is STOPPED, or the status and text of the page that answers every request.

    A browser keeps no page in its back-forward cache that says no-store, so `cacheable` drops that.
    """

    fault, cacheable = None, False

    def __init__(self, client):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.client, self.url = client, f"http://127.0.0.1:{self.server_port}"

    @contextmanager
    def failing(self, fault):
        self.fault = fault
        try:
            yield
        finally:
            self.fault = None


class _Relay(BaseHTTPRequestHandler):
    def relay(self):
        proxy, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = (414, "Too long") if len(self.requestline) > LONGEST_REQUEST_LINE else proxy.fault
        if fault == STOPPED:
            return
        if fault:
            answer = httpx.Response(fault[0], html=fault[1])
        else:
            headers = self.headers.items()
            request = httpx.Request(
                self.command, proxy.url + self.path, headers=headers, content=body
            )
            # The browser's cookies alone count, and the test's own client must not take them up.
            answer = proxy.client.http._transport.handle_request(request)
        with suppress(ConnectionError):
            self.send_response_only(answer.status_code)
            for name, value in answer.headers.multi_items():
                if not (proxy.cacheable and name == "cache-control"):
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.read())

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay


@contextmanager
def proxied_app(folder):
    """With accounts. The proxy's `client` is logged in as ADMIN."""
    with opened(Settings(data_dir=folder, broker_url=None)) as (services, client):
        with services.writing() as session:
            add_user(session, ADMIN, is_admin=True).password_hash = hash_password(PASSWORD)
        with Proxy(client.log_in(ADMIN)) as proxy:
            threading.Thread(target=proxy.serve_forever, daemon=True).start()
            yield proxy
            proxy.shutdown()
