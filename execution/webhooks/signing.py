"""The headers by which a receiver knows a delivery."""

import hmac
from base64 import b64decode
from datetime import datetime

import standardwebhooks

#: What a webhook's custom headers may not replace.
OWN_HEADERS = {
    "host",
    "connection",
    "content-length",
    "content-type",
    "transfer-encoding",
    "webhook-id",
    "webhook-timestamp",
    "webhook-signature",
    "x-signature-256",
}


def signing_key(secret: str) -> bytes:
    """The key for Standard Webhooks, which spell one as `whsec_` and base64. Any other secret is its own key."""
    return b64decode(secret.removeprefix("whsec_"), validate=True) if secret.startswith("whsec_") else secret.encode()


def signed_headers(message_id: str, body: str, secret: str, at: datetime) -> dict[str, str]:
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(at.timestamp())),
    }
    if secret:
        headers["webhook-signature"] = standardwebhooks.Webhook(signing_key(secret)).sign(message_id, at, body)
        headers["X-Signature-256"] = "sha256=" + hmac.new(secret.encode(), body.encode(), "sha256").hexdigest()
    return headers
