import pytest

from tests.support.shell import read_model_settings


@pytest.mark.parametrize(
    "server", [pytest.param("embedded", marks=pytest.mark.real_model), pytest.param("sglang", marks=pytest.mark.sglang)]
)
def test_the_api_is_called_and_the_answer_carries_its_value(request, server):
    has_url = bool(read_model_settings().get("CALLBOARD_MODEL_URL"))
    assert has_url == (server == "sglang"), "Set the URL for SGLang alone."
    demo = request.getfixturevalue("demo")

    turn = demo.start_chat()("What's the weather in New Jersey today?")

    weather = demo.read_weather("New Jersey")
    assert [(call["command"], call["arguments"], call["result"]) for call in turn["calls"]] == [
        ("get_local_weather", {"cityName": "New Jersey"}, weather)
    ], turn
    assert str(weather["temperature_c"]) in turn["answer"] or weather["conditions"] in turn["answer"].lower()
