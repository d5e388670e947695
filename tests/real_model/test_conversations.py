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


@pytest.mark.real_model
def test_a_missing_value_is_asked_for_a_follow_up_uses_the_history_and_thanks_call_nothing(demo):
    ask = demo.start_chat()
    turns = [ask(message) for message in ("What's the weather like?", "Lisbon", "And in Paris?", "Thanks!")]

    assert "?" in turns[0]["answer"]
    calls = [[call["arguments"] for call in turn["calls"]] for turn in turns]
    assert calls == [[], [{"cityName": "Lisbon"}], [{"cityName": "Paris"}], []], turns
