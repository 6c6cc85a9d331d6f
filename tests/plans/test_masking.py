import json
from base64 import b64encode, encodebytes, urlsafe_b64encode
from html import escape
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plans.masking import hide

ENCODERS = {
    "plain": str,
    "url": quote,
    "url, lower case": lambda text: quote(text, safe="").lower(),
    "url, twice": lambda text: quote(quote_plus(text), safe=""),
    "json": json.dumps,
    "json in json": lambda text: json.dumps(json.dumps(text)),
    "json as Go and PHP write it": lambda text: json.dumps(text).replace(">", "\\u003e").replace("/", "\\/"),
    "python bytes": lambda text: repr(text.encode()),
    "html": escape,
    "one line": lambda text: " ".join(text.split()),
    "hex": lambda text: text.encode().hex(),
    "base64 for urls": lambda text: urlsafe_b64encode(text.encode()).decode(),
    "base64 in a url": lambda text: quote(b64encode(text.encode()), safe=""),
    "base64 in lines": lambda text: encodebytes(bytes(45) + text.encode()).decode().lstrip("A"),
    **{f"basic {n}": lambda text, n=n: b64encode(f"{'a' * n}:{text}!".encode()).decode() for n in (1, 2, 3)},
}


@settings(max_examples=25)
@given(st.text("aZ9/+=\"'\\<>&%_- \né😀", min_size=12, max_size=30).map(lambda text: f"s{text}k"))
def test_every_spelling_is_hidden(secret):
    for name, encode in ENCODERS.items():
        hidden = hide(f"<{encode(secret)}>", {"key": secret})
        assert "[secret key]" in hidden and len(hidden) < 26, name


def test_keys_numbers_and_bytes_are_searched_and_the_rest_is_untouched():
    value = {"pin 4711": [4711, 47.11, None, True, b"\xff4711"]}
    assert hide(value, {"n": "4711"}) == {"pin [secret n]": ["[secret n]", 47.11, None, True, b"\xff[secret n]"]}


@pytest.mark.parametrize("echo", ["/hooks/T01/51d0c7aa", "token=51d0c7aa51d0c7aa", "correct-horse-battery"])
def test_the_parts_of_a_secret_url_are_secret_too(echo):
    url = "https://me:correct-horse-battery@chat.example/hooks/T01/51d0c7aa?token=51d0c7aa51d0c7aa"
    assert hide(f"chat.example can't take {echo}", {"url": url}) == "chat.example can't take [secret url]"
