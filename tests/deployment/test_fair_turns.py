"""Users take turns on real Celery workers."""

import httpx

from tests.client import PASSWORD, Client, small_files
from tests.programs import wait_for


def test_on_celery_a_colleagues_run_passes_more_units_than_redis_holds(composed):
    heavy = composed.client
    link = heavy.call("POST", "/users", {"name": "light"})["url"]
    with httpx.Client(base_url=composed.url, timeout=60, trust_env=False) as http:
        light = Client(http, wait_for)
        light.call("POST", "/join", {"token": link.rpartition("/")[2], "password": PASSWORD})
        own = light.log_in("light").panel(small_files())
        panel = heavy.panel()
        try:
            while heavy.call("GET", "/status")["queue"]["waiting_units"] < 150:
                heavy.start(panel, model="paper", permutations=8192, early_stop=False)
            light.result(own, "associate")
            status = light.call("GET", "/status")
        finally:
            heavy.call("DELETE", f"/panels/{panel['id']}")
            light.call("DELETE", f"/panels/{own['id']}")
    # Redis holds 64 messages, and first come, first served would have left none.
    assert status["queue"]["waiting_units"] > 64
    assert status["broker_answers"]
    assert status["scheduler_alive"]
    assert len(status["workers"]) >= 2
