import os
from dataclasses import replace
from io import BytesIO
from uuid import uuid4

import pytest
from django.core.files.storage import default_storage

from plans import files
from plans.errors import Forbidden, NotFound
from plans.importing import import_plan
from plans.models import Namespace
from plans.review import approve_plan
from plans.tools import ToolError
from tests.conftest import SHARED


def test_a_run_reads_its_own_folder_first_and_leaves_uploads_alone(use, uploaded, tool_context, namespace):
    uploaded("notes.txt", "\ufeffone\r\ntwo\r\n")
    use("edit_file", path="./notes.txt", old="one\ntwo", new="one\nTHREE")
    use("write_file", path="out/data.json", content={"a": 1})
    assert use("read_file", path="notes.txt") == "one\r\nTHREE\r\n"
    assert use("read_file", path="notes.txt", context=replace(tool_context, run_id=uuid4())) == "one\r\ntwo\r\n"
    assert use("list_files") == [{"path": "notes.txt", "size": 12}, {"path": "out/data.json", "size": 8}]
    assert use("search_files", query="three") == [{"path": "notes.txt", "line": 2, "text": "THREE"}]


@pytest.mark.parametrize("path", ["../a", "/tmp/a", "a/../../b", "..\\a", "C:\\a"])
def test_a_path_outside_the_folder_is_refused_at_review_and_in_the_run(use, reviewed, path):
    assert "outside the folder" in reviewed("write_file", path=path, content="x")
    with pytest.raises(ToolError, match="outside the folder"):
        use("write_file", {"path": path}, path="{{ path }}", content="x")


def test_s7_another_namespaces_upload_does_not_exist(use, uploaded, tool_context):
    uploaded("report.txt", "ours")
    other = replace(tool_context, namespace_id=Namespace.objects.create(name="other").pk)
    with pytest.raises(ToolError, match=r"no file report\.txt\.$"):
        use("read_file", path="report.txt", context=other)
    with pytest.raises(ToolError, match=r"Did you mean report\.txt"):
        use("read_file", path="reprot.txt")


def test_another_encoding_is_asked_for_not_guessed(use, uploaded):
    uploaded("old.txt", "café".encode("cp1252"))
    with pytest.raises(ToolError, match="not UTF-8"):
        use("read_file", path="old.txt")
    assert use("read_file", path="old.txt", encoding="cp1252") == "café"


def test_an_edit_is_unambiguous_and_a_repeated_attempt_makes_it_once(use, tool_context):
    use("write_file", path="a.txt", content="x y x")
    with pytest.raises(ToolError, match="2 times"):
        use("edit_file", path="a.txt", old="x", new="z")
    for _ in range(2):
        use("edit_file", path="a.txt", old="y", new="y y", context=tool_context)
    assert use("read_file", path="a.txt") == "x y y x"


def test_parallel_edits_of_one_file_all_land(approved, finish):
    words = [f"w{n}." for n in range(12)]
    edit = {"path": "a", "old": "{{ item }}", "new": "!"}
    plan = approved(
        {"id": "write", "tool": "write_file", "args": {"path": "a", "content": "".join(words)}},
        {"id": "edit", "needs": ["write"], "for_each": words, "tool": "edit_file", "args": edit},
        {"id": "read", "needs": ["edit"], "tool": "read_file", "args": {"path": "a"}},
    )
    assert finish(plan).output == "!" * 12


def test_the_untrusted_mark_follows_a_file_into_a_copy_of_the_run(use, tool_context):
    use("write_file", path="page.txt", content="x", context=replace(tool_context, untrusted=True))
    use("edit_file", path="page.txt", old="x", new="y")
    rerun = replace(tool_context, run_id=uuid4())
    files.copy_run_files(tool_context.run_id, rerun.run_id)
    assert use("read_file", path="page.txt", context=rerun) == "y"
    assert rerun.untrusted


def test_bytes_are_synced_and_none_are_left_behind(use, tool_context, monkeypatch, django_capture_on_commit_callbacks):
    synced, fsync = set(), os.fsync
    monkeypatch.setattr(os, "fsync", lambda fd: (synced.add(os.fstat(fd).st_ino), fsync(fd)))
    with django_capture_on_commit_callbacks(execute=True):
        use("write_file", path="a", content="1")
        use("write_file", path="a", content="2")
    path = default_storage.path(files.run_files(tool_context.run_id).get().key)
    assert {os.stat(path).st_ino, os.stat(os.path.dirname(path)).st_ino} <= synced
    assert len(os.listdir(os.path.dirname(path))) == 1
    with django_capture_on_commit_callbacks(execute=True):
        files.delete_run_files(tool_context.run_id)
    assert not os.path.exists(os.path.dirname(path))


@pytest.fixture
def bucket(settings):
    """Keep files in an S3 server on loopback."""
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    options = {"bucket_name": "planner", "region_name": "us-east-1", "access_key": "test", "secret_key": "test"}
    options["endpoint_url"] = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    settings.STORAGES = settings.STORAGES | {
        "default": {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options}
    }
    default_storage.bucket.create()
    yield lambda: [each.key for each in default_storage.bucket.objects.all()]
    server.stop()


@pytest.mark.services
def test_files_and_long_outputs_work_on_s3(bucket, approved, approver, finish, uploaded, namespace, client):
    uploaded("notes.md", "The ferry leaves at noon. w0. w1. w2. w3.")
    edit = {"path": "notes.md", "old": "w{{ item }}.", "new": "!"}
    run = finish(
        approved(
            {"id": "edit", "for_each": [0, 1, 2, 3], "tool": "edit_file", "args": edit},
            {"id": "long", "tool": "execute_code", "args": {"code": "'n\\n' + '2\\n' * 100_000"}},
            {"id": "save", "tool": "write_file", "args": {"path": "t.csv", "content": "{{ long }}"}},
            {"id": "table", "tool": "summarize_table", "args": {"path": "{{ save.path }}"}},
            {"id": "found", "needs": ["edit"], "tool": "search_files", "args": {"query": "ferry"}},
            output=["{{ table.columns[0].sum }}", "{{ found[0].text }}"],
        )
    )
    assert run.output == [200_000, "The ferry leaves at noon. ! ! ! !"]
    client.force_login(approver.user)
    assert b"w3." in client.get("/files/view/", {"path": "notes.md", "raw": ""}).getvalue()
    files.copy_run_files(run.pk, copy := uuid4())
    assert len(bucket()) == 6
    for each in (run.pk, copy):
        files.delete_run_files(each)
    files.delete_upload(namespace, "notes.md", by=approver)
    assert [key.split("/")[0] for key in bucket()] == ["outputs"]


def test_uploading_takes_an_author(namespace, member, approver):
    with pytest.raises(Forbidden):
        files.upload(namespace, "a", BytesIO(b"1"), by=member("reader", "viewer"))
    files.upload(namespace, "a", BytesIO(b"1"), by=approver)
    files.delete_upload(namespace, "a", by=approver)
    with pytest.raises(NotFound):
        files.open_among(files.uploads(namespace), "a")


@pytest.mark.shared
def test_the_invoice_plan_runs_as_written(namespace, approver, finish):
    plan = import_plan(namespace, (SHARED / "plans/invoice_total.yaml").read_bytes(), by=approver)
    assert finish(approve_plan(plan, 1, by=approver)).output == "Net $242.5, with tax $291.0"


@pytest.mark.parametrize(
    ("name", "content", "cause"), [("a.txt", "café".encode("cp1252"), "not UTF-8"), ("a.docx", b"PK\x03\x04", "as PDF")]
)
def test_a_document_that_cannot_be_searched_is_kept_and_says_why(uploaded, namespace, name, content, cause):
    uploaded(name, content)
    assert cause in files.uploads(namespace).get().warning
    assert uploaded(name, "café").warning == ""


def test_search_finds_lines_as_an_old_mac_saves_them(use, uploaded):
    uploaded("a.txt", "Menu\rCafe\u0301 au lait\r")
    assert [each["line"] for each in use("search_files", query="café")] == [2]
