"""An OpenID Connect provider on loopback, which signs in whoever `claims` describes."""

import json
import time
from base64 import urlsafe_b64encode
from hashlib import sha256
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt

from tests.fakes.loopback import Loopback

CLIENT, SECRET = "planner", "a secret that both sides share, long enough"
_KEY = jwt.PyJWK({"kty": "oct", "k": urlsafe_b64encode(SECRET.encode()).decode()}, "HS256")


class Provider(Loopback):
    def __init__(self):
        super().__init__(_Handler)
        self.claims, self.challenge = {}, None
        self.env = {
            "PLANNER_OIDC_ISSUER": self.url,
            "PLANNER_OIDC_CLIENT_ID": CLIENT,
            "PLANNER_OIDC_CLIENT_SECRET": SECRET,
        }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, address = self.server, urlsplit(self.path)
        if address.path == "/authorization":
            asked = dict(parse_qsl(address.query))
            provider.challenge = asked["code_challenge"]
            self._reply(
                302, {}, Location=f"{asked['redirect_uri']}?{urlencode({'code': 'c', 'state': asked['state']})}"
            )
        elif address.path == "/userinfo":
            self._reply(200, provider.claims)
        else:
            endpoints = {
                f"{name}_endpoint": f"{provider.url}/{name}" for name in ("authorization", "token", "userinfo")
            }
            self._reply(200, {"issuer": provider.url, "jwks_uri": f"{provider.url}/keys", **endpoints})

    def do_POST(self):
        provider, sent = self.server, dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        proof = urlsafe_b64encode(sha256(sent["code_verifier"].encode()).digest()).rstrip(b"=").decode()
        if (sent["client_secret"], proof) != (SECRET, provider.challenge):
            return self._reply(400, {"error": "invalid_grant"})
        claims = {"iss": provider.url, "aud": CLIENT, "exp": time.time() + 600} | provider.claims
        return self._reply(200, {"access_token": "t", "id_token": jwt.encode(claims, _KEY)})

    def _reply(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
