import pytest
import standardwebhooks

from tests.live import Server, eventually


@pytest.mark.services
def test_s5_a_failed_run_is_reported_and_a_500_is_retried_across_a_restart(tmp_path, receiver):
    receiver.replies = [(500, {}, "")]
    with Server(tmp_path) as server:
        webhook = server.post("webhooks/", url=receiver.url, secret="hush")["id"]
        run = server.run({"id": "look", "tool": "probe", "args": {"name": "look", "fail": 1}})
        refused = receiver.next()
        eventually(lambda: server.get(f"webhooks/{webhook}/deliveries/")["results"][0]["attempts"])
        server.kill()
        server.start()
        taken = receiver.next()
    event = standardwebhooks.Webhook(b"hush").verify(taken.body, taken.headers)
    assert (event["type"], event["run_id"]) == ("plan.failed", run)
    assert taken.headers["webhook-id"] == refused.headers["webhook-id"]
