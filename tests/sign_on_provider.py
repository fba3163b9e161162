"""An OpenID Connect provider on loopback, which signs in whoever `claims` describes."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey

CLIENT_ID, SECRET = "crowdhub", "the-clients-secret"


def new_key():
    return ECKey.generate_key("P-256", {"kid": "only"})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        if url.path == "/authorize":
            return self.reply(302, {}, server.authorize(self.path))
        if url.path == "/keys":
            return self.reply(200, {"keys": [server.key.as_dict(private=False)]})
        paths = {"authorization_endpoint": "/authorize", "token_endpoint": "/token", "jwks_uri": "/keys"}
        endpoints = {name: server.issuer + path for name, path in paths.items()}
        return self.reply(
            200, {"issuer": server.issuer, "id_token_signing_alg_values_supported": ["ES256"], **endpoints}
        )

    def do_POST(self):
        server, given = self.server, dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked = server.codes.pop(given.get("code"), {})
        challenge = base64.urlsafe_b64encode(hashlib.sha256(given.get("code_verifier", "").encode()).digest())
        if not (
            self.headers["Authorization"] == f"Basic {base64.b64encode(f'{CLIENT_ID}:{SECRET}'.encode()).decode()}"
            and asked.get("code_challenge") == challenge.decode().rstrip("=")
            and asked["redirect_uri"] == given["redirect_uri"]
        ):
            return self.reply(400, {"error": "invalid_grant"})
        now = int(time.time())
        claims = {"iss": server.issuer, "aud": CLIENT_ID, "iat": now, "exp": now + 300, "nonce": asked["nonce"]}
        token = jwt.encode({"alg": "ES256", "kid": "only"}, claims | server.claims, server.signing_key)
        return self.reply(200, {"access_token": "unused", "token_type": "Bearer", "id_token": token})

    def reply(self, status, data, location=""):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(json.dumps(data).encode())

    def log_message(self, *_):
        pass


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.issuer, self.codes = f"http://127.0.0.1:{self.server_port}", {}
        self.key = self.signing_key = new_key()
        self.claims = {"sub": "1815", "email": "ada@lab.example", "email_verified": True}
        self.settings = {"OIDC_ISSUER": self.issuer, "OIDC_CLIENT_ID": CLIENT_ID, "OIDC_CLIENT_SECRET": SECRET}

    def authorize(self, url):
        """Where it sends the browser back to."""
        asked, code = dict(parse_qsl(urlsplit(url).query)), secrets.token_hex(8)
        assert (asked["response_type"], asked["code_challenge_method"]) == ("code", "S256")
        self.codes[code] = asked
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"


@contextmanager
def sign_on_provider():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield provider
        finally:
            provider.shutdown()
