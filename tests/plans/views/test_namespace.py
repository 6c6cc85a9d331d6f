"""Members, tokens and files."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from lxml import html

from plans.models import Event, Namespace, StoredFile, Token
from plans.tokens import actor_for_token
from tests.forms import signed_in, words


@pytest.fixture
def root(member):
    return signed_in(member("root", "admin"))


def roles(namespace):
    return dict(namespace.memberships.values_list("user__username", "role"))


def upload(client, *files):
    return client.post("/files/upload/", {"files": [SimpleUploadedFile(*file) for file in files]}, follow=True)


def test_an_admin_adds_changes_and_removes_members_but_never_the_last_admin(root, namespace, client):
    amy = {"username": "amy", "role": "author"}
    assert "Give a first password" in words(root.post("/members/", amy))
    assert "too short" in words(root.post("/members/", amy | {"password": "x1"}))
    root.post("/members/", amy | {"password": "correct horse battery"})
    assert "already a member" in words(root.post("/members/", amy | {"username": "AMY"}))
    root.post("/members/change/", amy | {"role": "approver"})
    for path in ("/members/change/", "/members/remove/"):
        assert root.post(path, {"username": "root", "role": "viewer"}).status_code == 409
    assert roles(namespace) == {"root": "admin", "amy": "approver"}
    assert client.login(username="amy", password="correct horse battery")
    root.post("/members/remove/", amy)
    assert "belong to no namespace" in client.get("/").text
    assert [event.type for event in Event.objects.order_by("pk")] == [
        "member.added",
        "member.changed",
        "member.removed",
    ]


def test_s7_members_and_files_are_closed_to_lesser_roles_and_to_strangers(root, member, namespace):
    upload(root, ("pay.csv", b"secret"))
    viewer = signed_in(member("vic", "viewer"))
    stranger = signed_in(member("eve", "admin", Namespace.objects.create(name="other")))
    sent = {"namespace": "default", "username": "vic", "role": "admin", "path": "pay.csv"}
    for path in ("/members/", "/members/change/", "/members/remove/", "/files/upload/", "/files/delete/"):
        assert (viewer.post(path, sent).status_code, stranger.post(path, sent).status_code) == (403, 404), path
    for query in ("path=pay.csv", "path=pay.csv&raw=1", "path=pay.csv&namespace=default"):
        assert [each.get(f"/files/view/?{query}").status_code for each in (viewer, stranger)] == [200, 404]
    assert (roles(namespace), StoredFile.objects.count()) == ({"root": "admin", "vic": "viewer"}, 1)


def test_a_token_is_shown_once_and_only_its_owner_revokes_it(root, member):
    ada = signed_in(member("ada", "author"))
    made = ada.post("/tokens/", {"label": "CI"})
    secret = html.fromstring(made.content).get_element_by_id("secret").text
    assert (actor_for_token(secret).can_approve, "no-store" in made["Cache-Control"]) == (False, True)
    assert secret not in ada.get("/tokens/").text and "CI" not in words(root.get("/tokens/"))
    revoke = f"/tokens/{Token.objects.get().pk}/revoke/"
    assert (root.post(revoke).status_code, ada.get(revoke).status_code) == (404, 405)
    ada.post(revoke)
    assert actor_for_token(secret) is None
    trail = words(root.get("/audit/?q=token"))
    assert f"Made the token {secret[:10]}" in trail and f"Revoked the token {secret[:10]}" in trail
    assert secret not in trail


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_text_file_is_previewed_with_or_without_a_bom(root, encoding):
    upload(root, ("menu.csv", "café,3 €\r\n".encode(encoding)))
    assert "café,3 €" in words(root.get("/files/view/?path=menu.csv"))


def test_a_refused_file_does_not_stop_the_others(root, monkeypatch):
    monkeypatch.setattr("plans.files.FILE_BYTES", 10)
    reply = upload(root, ("large.txt", b"x" * 11), ("a&b #1.bin", b"\0\1"))
    assert "over the limit" in reply.text
    [link] = html.fromstring(reply.content).xpath("//td/a/@href")
    assert "No preview" in words(root.get(link)) and b"".join(root.get(f"{link}&raw=1")) == b"\0\1"
    root.post("/files/delete/", {"path": "a&b #1.bin"})
    assert root.get(link).status_code == 404
