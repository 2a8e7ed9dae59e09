from types import SimpleNamespace

from theramark_worker import upkeep


def test_a_host_rests_long_only_after_two_slow_rounds(services, monkeypatch):
    clock, starts, seconds = SimpleNamespace(now=0), [], iter([5, 0, 5, 5, 0])
    monkeypatch.setattr(upkeep, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def tidy_in_part(_):
        starts.append(clock.now)
        clock.now += next(seconds)
        return False

    tidier = upkeep.Tidier(services, tidy_in_part)
    while len(starts) < 5:
        tidier()
        clock.now += 1
    assert starts == [0, 7, 9, 16, 66]
