import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from fastapi import HTTPException

from dst.corpora.dialogue_file import dialogue_record
from dst.serve import bodies
from dst.serve.limits import Limits
from dst.serve.store import Store
from tests.serving import serving


def converse(url, dialogue):
    kept = f"{url}/conversations/{requests.post(f'{url}/conversations').json()['id']}"
    return kept, [
        requests.post(f"{kept}/turns", json={"user": t.user, "system": t.system}).json() for t in dialogue.turns
    ]


def test_stateless_equals_stateful(serve, dialogues):
    url = serve()
    kept, states = converse(url, dialogues[0])
    whole = requests.post(f"{url}/track", json=dialogue_record(dialogues[0])).json()
    assert whole["values"] == dialogues[0].states[-1]
    assert whole | {"id": states[-1]["id"]} == states[-1] == requests.get(kept).json()
    assert bodies.State.model_validate(whole).model_dump() == whole
    chat = {"messages": [{"role": "user", "content": dialogues[0].turns[0].user}]}
    assert requests.post(f"{url}/track", json=chat).json()["values"] == states[0]["values"]


def test_set_undo_and_delete(serve, dialogues):
    kept, states = converse(serve(), dialogues[0])
    assert requests.put(f"{kept}/slots/taxi-people", json={"value": 6}).json()["values"]["taxi-people"] == "6"
    assert requests.post(f"{kept}/undo").json() == states[-2]
    assert [requests.delete(kept).status_code, requests.get(kept).status_code] == [204, 404]


def test_concurrent_clients_keep_their_own_states(serve, dialogues):
    url = serve()
    with ThreadPoolExecutor(12) as pool:
        results = list(pool.map(lambda dialogue: converse(url, dialogue), dialogues * 3))
    assert [[state["values"] for state in states] for _, states in results] == [d.states for d in dialogues * 3]
    assert len({kept for kept, _ in results}) == 12


def test_bad_input_gets_a_4xx_that_names_the_cause(serve, dialogues):
    url = serve(turns=2, conversations=1, body_bytes=3000, characters=1500)
    kept = f"{url}/conversations/{requests.post(f'{url}/conversations').json()['id']}"
    as_json = {"Content-Type": "application/json"}
    refusals = [
        (requests.post(f"{url}/track", json={}), 422, "'turns' or 'messages'"),
        (requests.post(f"{url}/track", json={"turns": [{"text": "hi"}]}), 422, "turn 1 has no 'user'"),
        (requests.post(f"{url}/track", json={"turns": [{"user": ""}] * 3}), 413, "at most 2 turns"),
        (requests.post(f"{url}/track", data=b"{", headers=as_json), 422, "JSON"),
        (requests.post(f"{url}/track", data=b"{}"), 422, "Content-Type"),
        (requests.post(f"{url}/track", data=iter([b" " * 2000] * 2), headers=as_json), 413, "3,000 bytes"),
        (requests.post(f"{url}/conversations"), 429, "1 conversations at most"),
        (requests.post(f"{url}/conversations/other/turns", json={"user": "hi"}), 404, "no such conversation"),
        (requests.post(f"{kept}/turns", json={"usr": "hi"}), 422, "body.user"),
        (requests.post(f"{kept}/turns", json={"user": "a " * 600}), 422, "512 tokens"),
        (requests.post(f"{kept}/turns", json={"user": "a" * 1501}), 413, "1,500 characters"),
        (requests.put(f"{kept}/slots/pizza-size", json={"value": "huge"}), 422, "small, medium, large"),
        (requests.post(f"{kept}/undo"), 422, "no turn to undo"),
    ]
    for response, status, cause in refusals:
        assert response.status_code == status and cause in response.json()["detail"], response.text
    assert requests.post(f"{url}/track", json={"turns": [{"user": "half an emoji \ud83d"}]}).status_code == 200


def test_an_idle_conversation_expires_and_makes_room():
    now = 0
    store = Store(Limits(conversations=2, idle_seconds=10), lambda: now)
    used, idle = store.add("used"), store.add("idle")
    now = 9
    store.get(used)
    now = 11
    assert len(store.add("new")) >= 32 and store.get(used) == "used"
    with pytest.raises(HTTPException, match="expires after 10 idle seconds"):
        store.get(idle)


def test_the_command_serves_on_loopback_with_health_and_openapi(trained):
    with serving("dst", "serve", "--ckpt_path", trained("event")[1]) as url:
        assert url.startswith("http://127.0.0.1:")
        assert requests.get(f"{url}/health").json() == {"status": "ok"}
        assert "/conversations/{id}/turns" in requests.get(f"{url}/openapi.json").json()["paths"]


def test_a_port_in_use_is_named(dst):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in dst("serve", "--port", taken.getsockname()[1], fails=True).err
