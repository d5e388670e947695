from apps.launcher.processes.warming import warm_agents
from tests.support.small_model import SmallModel
from tests.support.use_cases import find_model


def test_a_visitors_first_prompts_start_as_those_that_were_read_ahead(chat, model_server, customer_api, settings):
    settings.MODEL_STRATEGY = "staged"
    model_server.describe(owned_by="llamacpp")
    small = SmallModel()
    model_server.otherwise = small.reply
    small.texts += ["x"] * 4
    warm_agents(find_model(1, ""))
    starts = [request["messages"][:-1] for request in model_server.requests]

    customer_api.answer("GET", "/weather", {"sky": "blue"})
    small.writes("get_weather", city="Oslo")
    small.texts.append("It is blue.")
    chat.send("weather in Oslo")
    asked = [request["messages"][:-1] for request in model_server.requests[len(starts) :]]
    assert len(asked) == 4
    assert [start for start in asked if start not in starts] == []
