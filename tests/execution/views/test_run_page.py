import pytest
from lxml import html

from execution.models import Run
from execution.views.axis import Axis
from execution.views.runs import STEPS_PER_PAGE
from plans.models import Event, Namespace
from tests.execution.engine.steps import asked, call, step
from tests.forms import signed_in, words

CONTROLS = ["pause/", "resume/", "cancel/", "retry/", "skip/", "replan/", "rerun/"]


@pytest.fixture
def bob(approver):
    return signed_in(approver)


@pytest.fixture
def run(approved, finish):
    saved = call("saved", "write_file", {"path": "secret.html", "content": "<b>classified</b>"})
    return finish(approved(saved, step("bad", fail=9), step("send", "post", approval=True), goal="Classified"))


def test_s7_a_stranger_opens_nothing_and_a_viewer_changes_nothing(run, member, client):
    stranger = signed_in(member("eve", "admin", Namespace.objects.create(name="other")))
    viewer, gate, events = signed_in(member("vic", "viewer")), asked(run)["send"], Event.objects.count()
    parts = ["", "step/?key=saved", "output/?key=saved", "file/?path=secret.html", "file/?path=secret.html&raw=1"]
    reads = [f"/runs/{id}/{part}" for part in parts for id in (run.pk, run.pk.hex[:8])]
    reads += [gate.get_absolute_url(), f"/approvals/?run={run.pk}", f"/runs/?plan={run.plan_id}"]
    for path in reads:
        assert [each.get(path).status_code for each in (viewer, stranger, client)] == [200, 404, 302], path
    sent = {"step": "bad", "decision": "approve", "chosen": gate.pk, "confirm": "on"}
    for path in [*(run.get_absolute_url() + verb for verb in CONTROLS), gate.get_absolute_url(), "/approvals/decide/"]:
        assert [each.post(path, sent).status_code for each in (viewer, stranger, client)] == [403, 404, 302], path
    assert Event.objects.count() == events
    lists = ["/", "/runs/", "/plans/", "/approvals/", "/audit/?kind=all", "/audit/export/", "/usage/", "/members/"]
    for path in [*lists, f"/runs/?q={run.pk}", f"/plans/?q={run.plan_id}", "/files/"]:
        shown = stranger.get(path).text
        assert [each for each in ("Classified", f"/{run.pk}/", f'"{run.pk}","', "approver@") if each in shown] == [], (
            path
        )
    for path in [*lists, "/pulse/", "/files/", "/usage/export/"]:
        assert stranger.get(path, {"namespace": "default"}).status_code == 404, path


def test_a6_following_a_link_controls_and_decides_nothing(run, bob):
    events = Event.objects.count()
    paths = [*(run.get_absolute_url() + verb for verb in CONTROLS), asked(run)["send"].get_absolute_url()]
    for path in [*paths, "/approvals/decide/"]:
        query = {"decision": "approve", "step": "bad", "confirm": "on", "chosen": asked(run)["send"].pk}
        assert {bob.get(path, query).status_code, bob.head(path, query).status_code} <= {200, 405}, path
    assert (Event.objects.count(), Run.objects.count()) == (events, 1)


def test_a_written_file_downloads_and_never_renders(run, bob):
    reply = bob.get(f"/runs/{run.pk}/file/", {"path": "secret.html", "raw": 1})
    assert (reply["Content-Type"], b"".join(reply)) == ("application/octet-stream", b"<b>classified</b>")
    assert reply["Content-Disposition"].startswith("attachment") and "sandbox" in reply["Content-Security-Policy"]
    assert "<b>classified</b>" in words(bob.get(f"/runs/{run.pk}/file/", {"path": "secret.html"}))


def test_nonsense_in_a_query_is_no_server_error(run, bob):
    paths = [f"/runs/{run.pk}/{part}" for part in ("", "step/", "output/", "file/", "rerun/")]
    for path in [*paths, "/runs/", "/plans/", "/approvals/", "/audit/", "/files/", "/files/view/", "/usage/export/"]:
        for junk in ("\x00", "-1[", "9" * 5000):
            query = dict.fromkeys(["step", "key", "page", "status", "have", "path", "q", "kind", "days", "show"], junk)
            assert bob.get(path, query).status_code in (200, 400, 404)


def test_steps_blocked_by_a_failure_do_not_count_as_completed(approved, finish, bob):
    run = finish(approved(step("a"), step("b", fail=9), step("c", needs=["b"])))
    assert "Steps completed1 of 3, 1 skipped" in words(bob.get(run.get_absolute_url()))


def test_a_long_run_is_paged_and_a_link_finds_its_step(approved, finish, bob, django_assert_max_num_queries):
    run = finish(approved(step("many", for_each=[0] * 2 * STEPS_PER_PAGE), step("last", needs=["many"])))
    with django_assert_max_num_queries(14):
        first = html.fromstring(bob.get(run.get_absolute_url()).content)
    assert len(first.find_class("step")) == STEPS_PER_PAGE
    assert 'id="step-last"' in bob.get(run.get_absolute_url(), {"step": "last"}).text


def test_a_large_output_is_cut_on_the_page_and_whole_in_its_download(approved, finish, bob):
    run = finish(approved(step("big", value="é" * 500_000), output="{{ big }}"))
    for part in ("", "step/?key=big"):
        reply = bob.get(f"/runs/{run.pk}/{part}")
        assert len(reply.text) < 150_000 and "(500,000 characters)" in reply.text
    assert bob.get(f"/runs/{run.pk}/output/?key=big").json() == "é" * 500_000


def test_the_timeline_shows_what_ran_together_and_folds_a_long_wait():
    axis = Axis(0, 7210, [(0, 4), (1, 2), (7204, 7210)])
    assert [round(axis.place(moment), 1) for moment in (0, 1, 4, 7204, 7210)] == [0, 9.4, 37.6, 43.6, 100]
    assert [seconds for _, _, seconds in axis.folds] == [7200]
    assert Axis(0, 10, [(0, 4), (7, 10)]).place(7) == 70
    assert Axis(5, 5, []).place(5) == 0
