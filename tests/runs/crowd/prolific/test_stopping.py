from runs import stopping
from runs.crowd.recruiting import tending


def test_a_stop_lets_one_approval_end_and_leaves_the_next_for_the_next_start(world, prolific, monkeypatch):
    world.publish(votes=2)
    people = [world.worker(), world.worker()]
    answer = prolific.answer

    def stop_during_an_approval(method, path, *rest):
        if "/submissions/" in path and path.endswith("/transition/"):
            stopping.begin_to_stop()
        return answer(method, path, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(stopping, "_flag", bytearray(1))
        patch.setattr(prolific, "answer", stop_during_an_approval)
        world.wait()
        assert sorted(person.on_prolific for person in people) == ["APPROVED", "AWAITING REVIEW"]

    tending.work()
    assert list(prolific.paid("reward").values()) == [[101], [101]]
