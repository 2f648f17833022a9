"""One service account and one user, and the exchange of their credentials for tokens."""

import base64
import json
import secrets
import time
from functools import cache

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from fake_google.schema import ApiError

EMAIL = "runner@example.iam.gserviceaccount.com"
SCOPE = "https://www.googleapis.com/auth/"
# Google's own client names this audience wherever it sends the assertion.
DEFAULT_AUDIENCE = "https://oauth2.googleapis.com/token"


@cache
def get_private_key(name="registered"):
    """Returns the same key for the same `name`."""
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def to_pem(key):
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return key.private_bytes(*form).decode()


def _decode(part):
    return base64.urlsafe_b64decode(part + "=" * (-len(part) % 4))


def _require_grant(condition, description):
    if not condition:
        error = ApiError(400, description)
        error.body = {"error": "invalid_grant", "error_description": description}
        raise error


class Accounts:
    def __init__(self, token_url):
        self.service_account = {
            "type": "service_account",
            "client_email": EMAIL,
            "private_key_id": "key-1",
            "private_key": to_pem(get_private_key()),
            "token_uri": token_url,
        }
        # The format that gcloud saves, which has no token URL.
        self.user = {
            "type": "authorized_user",
            "client_id": "example-client",
            "client_secret": secrets.token_hex(12),
            "refresh_token": "1//" + secrets.token_hex(12),
            "quota_project_id": "example-project",
        }
        self.lifetime = 3599
        self.tokens = {}  # Maps each token to its scopes, its expiry and its required quota project.
        self.secrets = [self.user["client_secret"], self.user["refresh_token"]]
        self.secrets += self.service_account["private_key"].splitlines()[1:-2]

    def exchange(self, form):
        if form.get("grant_type") == "refresh_token":
            names = ["client_id", "client_secret", "refresh_token"]
            _require_grant(
                all(form.get(name) == self.user[name] for name in names), "Token has been revoked."
            )
            scopes, project = [SCOPE + "drive"], self.user["quota_project_id"]
        else:
            _require_grant(
                form.get("grant_type") == "urn:ietf:params:oauth:grant-type:jwt-bearer", "Bad grant type"
            )
            self.secrets.append(form["assertion"])
            scopes, project = self._verify(form["assertion"])["scope"].split(), None
        token = "ya29." + secrets.token_hex(16)
        self.secrets.append(token)
        self.tokens[token] = scopes, time.time() + self.lifetime, project
        return {"access_token": token, "expires_in": self.lifetime, "token_type": "Bearer"}

    def _verify(self, assertion):
        header, claims, signature = assertion.split(".")
        try:
            signed = f"{header}.{claims}".encode()
            get_private_key().public_key().verify(
                _decode(signature), signed, padding.PKCS1v15(), hashes.SHA256()
            )
        except InvalidSignature:
            _require_grant(False, "Invalid JWT Signature.")
        header, claims = json.loads(_decode(header)), json.loads(_decode(claims))
        _require_grant(
            header["alg"] == "RS256" and header.get("kid", "key-1") == "key-1", "Invalid JWT header"
        )
        _require_grant(claims["iss"] == EMAIL, "Account not found")
        _require_grant(
            claims["aud"] in (self.service_account["token_uri"], DEFAULT_AUDIENCE), "Failed audience check"
        )
        _require_grant(
            claims["iat"] - 5 <= time.time() < claims["exp"] <= claims["iat"] + 3600, "Invalid JWT time"
        )
        return claims

    def authorize(self, headers, method):
        token = headers.get("Authorization", "").removeprefix("Bearer ")
        scopes, expiry, project = self.tokens.get(token, ([], 0, None))
        if time.time() > expiry:
            raise ApiError(401, "Request had invalid authentication credentials.")
        if not set(scopes) & set(method["scopes"]):
            raise ApiError(403, "Request had insufficient authentication scopes.")
        if project and headers.get("X-Goog-User-Project") != project:
            raise ApiError(403, "The API requires a quota project.")
